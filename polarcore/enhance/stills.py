"""Enhancing one pair of pictures held as arrays, with no store or server."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from polarcore.enhance.footage import Footage, cut_to_glasses, patch_size_for
from polarcore.enhance.frames import enhance
from polarcore.enhance.rig import Rig, describe_optics, measure_lens, optics_from_json, pool_rig
from polarcore.errors import PolarcoreError
from polarcore.glasses.find import find_in_pair
from polarcore.glasses.picture import Shot
from polarcore.media.finish import Finisher
from polarcore.media.pixels import to_rgb
from polarcore.model.colour import Curve
from polarcore.session.calibration import CameraCalibration
from polarcore.settings import parse_settings


def enhance_pair(
    left: np.ndarray,
    right: np.ndarray,
    *,
    method: str = "temporal",
    t_g: ArrayLike | None = None,
    t_b: ArrayLike | None = None,
    outlines: Sequence[Any] | np.ndarray | None = None,
    settings: Mapping[str, object] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Enhance two sRGB pictures (y, x, rgb), uint8 or floats from 0 to 1, and return them as uint8.

    `outlines` are [view][lens] lists of (x, y). They, and the 3x3 matrices, are found if left out. `settings` takes
    the keys of `--set`.
    """
    chosen = parse_settings(method, [f"{key}={value}" for key, value in (settings or {}).items()])
    shots, camera = [_shot(left, "left"), _shot(right, "right")], _calibration(t_g, t_b)
    found = find_in_pair(left, right, outlines=outlines)
    size = patch_size_for(found.outlines, np.min([shot.shape for shot in shots], 0))
    cut = [cut_to_glasses(shot, lenses, size) for shot, lenses in zip(shots, found.outlines, strict=True)]
    footage = Footage([cut], found.outlines[None], np.ones((1, 2), bool), np.zeros((1, 2), int))
    optics = describe_optics(found.outlines, [Curve.named("srgb")] * 2, found.see_through)
    measured = [measure_lens(footage, optics_from_json(optics), lens, range(1)) for lens in (0, 1)]
    rig = Rig.from_json(pool_rig(optics, measured, [camera] * 2))
    result = enhance(footage, rig, chosen, range(1), size)
    pictures = []
    for view, shot in enumerate(shots):
        delivered = Finisher(shot.format, rig.deliver[view], rig.optics.curves[view]).apply(
            to_rgb(shot.planes, shot.format)
        )
        pictures.append(np.rint(255 * delivered).astype(np.uint8))
        x, y = result.patch_origin[0, view]
        pictures[view][y : y + size[1], x : x + size[0]] = result.patch[0, view, ..., :3]
    return pictures[0], pictures[1]


def _shot(picture: np.ndarray, name: str) -> Shot:
    if picture.ndim != 3 or picture.shape[2] != 3:
        raise PolarcoreError(f"the {name} picture has shape {picture.shape}; expected (height, width, 3)")
    if picture.dtype != np.uint8 and (picture.dtype.kind != "f" or not picture.max() < 1.5):
        raise PolarcoreError(f"the {name} picture must be uint8, or floats from 0 to 1")
    return Shot.from_rgb(picture)


def _calibration(t_g: ArrayLike | None, t_b: ArrayLike | None) -> CameraCalibration:
    given = {name: np.asarray(matrix).tolist() for name, matrix in (("t_g", t_g), ("t_b", t_b)) if matrix is not None}
    try:
        return CameraCalibration.model_validate(given)
    except ValidationError as error:
        raise PolarcoreError(
            "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        ) from None
