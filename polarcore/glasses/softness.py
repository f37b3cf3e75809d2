"""How softly glass turns into rim in a camera's pictures. The camera's own blur decides it, and movement adds to it."""

from typing import Any

import cv2
import numba
import numpy as np

from polarcore.glasses.grid import LensGrid
from polarcore.model.stacks import read_at

SMEAR = 0.25  # how far glass is smeared over the rim, as a share of its movement in a frame
TRIED = np.geomspace(0.5, 3, 24).astype(np.float32)  # pixels on each side of the edge
OWN_SHARE = 0.93  # of the best of them that is the camera's; the rest is gloss on the rim, and the outline's error
CLEAR_OF_EDGE = 2.4  # pixels from the edge at which rim and glass are read


@numba.njit(cache=True)
def glass_share(depth: Any) -> Any:
    """Rises smoothly from 0 at -1 to 1 at 1, for one number or an array."""
    at = np.minimum(np.maximum(depth, np.float32(-1)), np.float32(1))
    return np.float32(0.5) + at * (np.float32(0.75) - np.float32(0.25) * at * at)


def softness_misfits(light: np.ndarray, grid: LensGrid, homography: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """How badly each of `TRIED` explains the pixels along a lens's edge, in a grey picture of linear light."""
    depth = cv2.warpPerspective(grid.depth, homography, light.shape[::-1], borderValue=[-99])
    y, x = np.nonzero(np.abs(depth) < CLEAR_OF_EDGE)
    if not len(x):
        return np.zeros(len(TRIED))
    inward = np.stack([slope[y, x] for slope in np.gradient(depth)[::-1]], -1)
    steps = inward / (np.square(inward).sum(-1, keepdims=True) + 0.01)
    moves = np.array([[-CLEAR_OF_EDGE], [CLEAR_OF_EDGE]]) - depth[y, x]
    rim, glass = read_at(light, (np.column_stack([x, y]) + moves[..., None] * steps).astype(np.float32))
    reach = np.hypot(TRIED[:, None], inward @ (SMEAR * speed).astype(np.float32))
    return np.abs(np.sqrt(rim + (glass - rim) * glass_share(depth[y, x] / reach)) - np.sqrt(light[y, x])).sum(1)
