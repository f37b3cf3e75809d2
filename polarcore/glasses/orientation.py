"""Edge directions in small pictures, and how well a shape agrees with them.

A direction is kept as the cosine and sine of twice its angle. Both sides of a rim then agree, whether the rim is
darker or paler than the face, and texture with no direction cancels out.
"""

from __future__ import annotations

import cv2
import numba
import numpy as np

from polarcore.glasses.rim import outward_normals
from polarcore.model.stacks import REPEATABLE_FASTMATH

FAINT = 24.0
"""The Sobel slope that counts for half a clear edge."""


def orientation_field(coarse: np.ndarray, *, adapting: bool = False) -> np.ndarray:
    """(2, y, x): doubled edge directions in a `Shot.coarse`, of length near 1 at clear edges and 0 where it is flat.

    With `adapting`, what counts as clear follows the picture's own contrast: a dark face has only faint edges.
    """
    across, down = cv2.Sobel(coarse, cv2.CV_32F, 1, 0), cv2.Sobel(coarse, cv2.CV_32F, 0, 1)
    faint = 0.4 * (cv2.norm(across, cv2.NORM_L1) + cv2.norm(down, cv2.NORM_L1)) / across.size if adapting else FAINT
    return _doubled(across, down, 2 * min(max(faint, FAINT / 3), FAINT) ** 2)


def doubled_normals(loops: np.ndarray) -> np.ndarray:
    """(point, 2): what the field holds along an edge that follows these loops."""
    x, y = outward_normals(loops).reshape(-1, 2).T
    return np.stack([x * x - y * y, 2 * x * y], axis=-1).astype(np.float32)


def agreement(field: np.ndarray, loops: np.ndarray) -> np.ndarray:
    """(y, x): from -1 to 1, how well the loops follow edges when their origin is at each pixel."""
    return _correlate(field, np.rint(loops).astype(np.int64).reshape(-1, 2), doubled_normals(loops), 0)


def agreement_near(field: np.ndarray, loops: np.ndarray, reach: int) -> np.ndarray:
    """The same for loops already in place, shifted by up to `reach` pixels: a square with no shift in the middle."""
    corners = np.rint(loops).astype(np.int64).reshape(-1, 2) - reach
    return _correlate(field, corners, doubled_normals(loops), 2 * reach + 1)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _doubled(across: np.ndarray, down: np.ndarray, floor: float) -> np.ndarray:
    field = np.empty((2, across.shape[0], across.shape[1]), np.float32)
    for y in range(across.shape[0]):
        for x in range(across.shape[1]):
            a, b, c, d = across[y, x, 0], across[y, x, 1], down[y, x, 0], down[y, x, 1]
            xx, yy, xy = a * a + b * b, c * c + d * d, a * c + b * d
            scale = np.float32(1) / (xx + yy + np.float32(floor))
            field[0, y, x], field[1, y, x] = (xx - yy) * scale, (xy + xy) * scale
    return field


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _correlate(field: np.ndarray, points: np.ndarray, normals: np.ndarray, side: int) -> np.ndarray:
    """Sum the field over the points for each shift in a square of that side, or, given 0, in the whole field."""
    _, height, width = field.shape
    total = np.zeros((side or height, side or width), np.float32)
    share = np.float32(1 / len(points))
    for y in range(total.shape[0]):
        for k in range(len(points)):
            dx, row = points[k, 0], y + points[k, 1]
            start, stop = max(0, -dx), min(total.shape[1], width - dx)
            if 0 <= row < height and start < stop:
                cos, sin = field[0, row, start + dx : stop + dx], field[1, row, start + dx : stop + dx]
                out, a, b = total[y, start:stop], normals[k, 0] * share, normals[k, 1] * share
                for x in range(len(out)):
                    out[x] += a * cos[x] + b * sin[x]
    return total
