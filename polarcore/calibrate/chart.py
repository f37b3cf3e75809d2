"""Finding a 24-patch colour chart in a picture, and reading its patches."""

from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.calibrate.grid import fit_grid, lies_on_patches, settle, squares
from polarcore.model.colour import LUMA

GREYS = np.s_[18:]  # the bottom row, from white to black
SEARCH_SIDES = (1600, 800)  # a large picture finds a small chart, and a small one sees through noise
CLIP_LOW, CLIP_HIGH = 1.5 / 255, 252.5 / 255
LEAST_LIKENESS = 0.8
MOST_MISFIT = 0.6  # of the patches' spread, for all but two of them
SAMPLES = 24  # along each side of a patch


@dataclass(frozen=True)
class Chart:
    """The patches in reading order, from dark skin to black."""

    corners: np.ndarray  # (24, 4, xy) of the squares that were read
    codes: np.ndarray  # (24, 3) code values
    clipped: np.ndarray  # (24,) bool: some channel is at an end of its range


def reference_codes() -> np.ndarray:
    """The chart's nominal sRGB colours, (24, 3)."""
    return np.asarray(_detector().getRefColors()).reshape(24, 3)[:, ::-1] / 255


def _detector() -> cv2.mcc.CCheckerDetector:
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)  # OpenCV 5.0 has no default
    return detector


def find_chart(image: np.ndarray) -> Chart | None:
    """The chart in an RGB picture of code values. It may be turned, or mirrored as webcams do."""
    for side in SEARCH_SIDES:
        for mirrored in (False, True):
            if (rough := _locate(image, side, mirrored)) is not None and (chart := read_chart(image, rough)):
                return chart
    return None


def read_chart(image: np.ndarray, rough: np.ndarray) -> Chart | None:
    """The patches under a grid that may be half a patch off, as the detector's can be; None if they are no chart."""
    grid = settle(image, rough)
    chart = _read_patches(image, squares(grid))
    return chart if lies_on_patches(image, grid) and _looks_right(chart) else None


def _locate(image: np.ndarray, side: int, mirrored: bool) -> np.ndarray | None:
    zoom = min(1.0, side / max(image.shape))
    small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    # The detector's thresholds are absolute, and the shot through two filters is dark.
    small = cv2.convertScaleAbs(
        small[:, :: -1 if mirrored else 1, ::-1], alpha=255 / max(np.percentile(small, 99.9), 0.05)
    )
    detector = _detector()
    cv2.setRNGSeed(0)
    try:
        if not detector.process(small):
            return None
    except cv2.error:  # it fails an assertion on some pictures that hold a part of a chart
        return None
    corners = np.array(detector.getBestColorChecker().getColorCharts()).reshape(24, 4, 2)
    if mirrored:
        corners[..., 0] = small.shape[1] - 1 - corners[..., 0]
    return fit_grid((corners.mean(axis=1) + 0.5) / zoom - 0.5)


def _read_patches(image: np.ndarray, corners: np.ndarray) -> Chart:
    square = (SAMPLES - 1) * np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    pixels = np.array(
        [
            cv2.warpPerspective(image, cv2.getPerspectiveTransform(quad.astype(np.float32), square), (SAMPLES, SAMPLES))
            for quad in corners
        ]
    ).reshape(24, -1, 3)
    # The mean of the middle half ignores dust and borders, and resolves less than one level, unlike a median.
    middle = np.sort(pixels, axis=1)[:, SAMPLES**2 // 4 : -(SAMPLES**2) // 4]
    clipped = (middle[:, 0] < CLIP_LOW) | (middle[:, -1] > CLIP_HIGH)
    return Chart(corners, middle.mean(axis=1), np.asarray(clipped.any(axis=1)))


def _looks_right(chart: Chart) -> bool:
    """The detector also reports grids that are a row off, and things that are not charts."""
    brightness = chart.codes @ LUMA
    falling = (np.diff(brightness[GREYS]) < 1 / 255).all() and np.ptp(brightness[GREYS]) > 0.02
    if not (falling and np.corrcoef(brightness, reference_codes() @ LUMA)[0, 1] > LEAST_LIKENESS):
        return False
    # Whatever the light and the camera, the colours are close to a mix of the nominal ones.
    nominal, codes = np.column_stack([reference_codes(), np.ones(24)])[~chart.clipped], chart.codes[~chart.clipped]
    misses = np.linalg.norm(nominal @ np.linalg.lstsq(nominal, codes)[0] - codes, axis=1)
    return bool((misses > MOST_MISFIT * np.linalg.norm(chart.codes.std(axis=0))).sum() <= 2)
