"""A photo or clip of the chart: its patches and its exposure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags

from polarcore.calibrate.chart import Chart, find_chart
from polarcore.errors import InputError
from polarcore.media.images import open_header
from polarcore.media.kinds import is_image
from polarcore.media.pixels import to_rgb
from polarcore.media.view import open_view

FRAMES_READ = 5
STEADY = 3 / 255
EXPOSURE_POWERS = {ExifTags.Base.ExposureTime: 1, ExifTags.Base.ISOSpeedRatings: 1, ExifTags.Base.FNumber: -2}


@dataclass(frozen=True)
class ChartShot:
    path: Path
    image: np.ndarray  # RGB code values of a frame that shows the chart
    chart: Chart
    transfer: str  # the curve that the file is tagged with
    exposure: dict[int, float]  # by EXIF tag: what that setting multiplies the light by
    warnings: tuple[str, ...]


def read_shot(path: Path) -> ChartShot:
    """Read the chart in a photo, or the median over a few frames of a clip."""
    view = open_view(path)
    charts = []
    for index in np.unique(((np.arange(FRAMES_READ) + 0.5) / FRAMES_READ * len(view.timestamps)).astype(int)):
        for frame in view.frames(index, index + 1):
            if chart := find_chart(image := to_rgb(frame.planes, view.format).clip(0, 1)):
                charts.append(chart)
                shown = image
    if not charts:
        raise InputError(path, "no 24-patch colour chart found; it must be whole, sharp and not nearly black")
    codes = np.array([chart.codes for chart in charts])
    chart = replace(charts[-1], codes=np.median(codes, axis=0), clipped=np.mean([c.clipped for c in charts], 0) >= 0.5)
    exif = _read_exif(path)
    warnings = []
    if np.ptp(codes.mean(axis=(1, 2))) > STEADY:
        warnings.append(f"{path.name}: the chart's brightness changes during the clip. Lock the exposure.")
    if exif.get(ExifTags.Base.WhiteBalance) == 0:
        warnings.append(f"{path.name}: white balance was automatic, which hides the filters' tint. Lock it.")
    return ChartShot(path, shown, chart, view.format.transfer, _exposure_factors(exif), tuple(warnings))


def relative_exposures(shots: Sequence[ChartShot]) -> tuple[np.ndarray, list[str]]:
    """Each shot's exposure over the first one's, from the EXIF settings that all of them state, and any warning."""
    shared = set(EXPOSURE_POWERS).intersection(*(shot.exposure for shot in shots))
    exposures = np.array([np.prod([shot.exposure[tag] for tag in shared]) for shot in shots])
    stated = set().union(*(shot.exposure for shot in shots))
    warnings = [
        f"{shot.path.name}: its EXIF lacks an exposure setting that another shot has, so that is taken as unchanged."
        for shot in shots
        if stated - set(shot.exposure)
    ]
    return exposures / exposures[0], warnings


def _read_exif(path: Path) -> dict[int, object]:
    if path.is_dir() or not is_image(path):
        return {}
    with open_header(path) as photo:
        exif = photo.getexif()
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}


def _exposure_factors(exif: dict[int, object]) -> dict[int, float]:
    factors: dict[int, float] = {}
    for tag, power in EXPOSURE_POWERS.items():
        try:
            value = float(np.ravel(np.array(exif.get(tag), object))[0])  # ISO may be a list
        except (TypeError, ValueError, IndexError):
            continue
        if 0 < value < np.inf:  # a manual lens reports an aperture of 0
            factors[tag] = value**power
    return factors
