"""The picture along short rays that cross the glass's edge, and the edges that each ray meets."""

from __future__ import annotations

import numba
import numpy as np

from polarcore.glasses.picture import SHADOW, Picture
from polarcore.glasses.rim import Rim, size_of
from polarcore.model.stacks import REPEATABLE_FASTMATH

STEP = 0.006
"""Between a ray's samples, as a share of the glasses' size."""
STRAND_GAP = 2.0
"""Steps between the three strands that a ray averages, against noise."""
FAINT_STEP = 0.025
"""The change of tone across an edge that counts for half a clear one."""


def read_strips(rim: Rim, picture: Picture, pose: np.ndarray, first: int, last: int) -> np.ndarray:
    """Light (lens, ray, sample, rgb) from `first` to `last` steps outside the glass, both included."""
    sites, steps = (rim.terms @ pose).reshape(-1, 2), (rim.outward_terms @ pose).reshape(-1, 2) * STEP
    strands = picture.light_at(_strands(sites, steps, first, last - first + 1))
    return ((strands[0] + strands[1] + strands[2]) / np.float32(3)).reshape(*rim.glass.shape[:2], -1, 3)


def read_slopes(rim: Rim, picture: Picture, pose: np.ndarray, first: int, last: int) -> np.ndarray:
    """`slopes_of` the same samples."""
    lag = lag_for(pose)
    return slopes_of(read_strips(rim, picture, pose, first - lag, last + lag), lag)


def lag_for(pose: np.ndarray) -> int:
    """Steps to each side over which a slope is taken: about a pixel."""
    return max(1, round(1 / (STEP * size_of(pose))))


def slopes_of(strips: np.ndarray, lag: int) -> np.ndarray:
    """The outward slopes (..., sample, 3) of luma and two colour differences, for all but `lag` samples at each end.

    They are near 1 long at any clear edge and near 0 in noise, so a glint counts for no more than a dull rim. They
    are taken in linear light, where a blurred edge is symmetric.
    """
    flat = np.ascontiguousarray(strips, np.float32).reshape(-1, *strips.shape[-2:])
    return _slopes(flat, lag).reshape(*strips.shape[:-2], -1, 3)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _strands(sites: np.ndarray, steps: np.ndarray, first: int, count: int) -> np.ndarray:
    points = np.empty((3, len(sites), count, 2), np.float32)
    for strand in range(3):
        aside = (strand - 1) * STRAND_GAP
        for ray in range(len(sites)):
            dx, dy = steps[ray, 0], steps[ray, 1]
            x, y = sites[ray, 0] - dy * aside, sites[ray, 1] + dx * aside
            for i in range(count):
                points[strand, ray, i, 0], points[strand, ray, i, 1] = x + dx * (first + i), y + dy * (first + i)
    return points


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _slopes(strips: np.ndarray, lag: int) -> np.ndarray:
    count, reach = strips.shape[1] - 2 * lag, lag + 1
    slopes, power = np.empty((len(strips), count, 3), np.float32), np.empty(count)
    for ray in range(len(strips)):
        for i in range(count):
            near, far = strips[ray, i], strips[ray, i + 2 * lag]
            red, green, blue = far[0] - near[0], far[1] - near[1], far[2] - near[2]
            luma = 0.25 * red + 0.65 * green + 0.1 * blue
            # Colour counts for less, because video stores it blurred.
            red, blue = 0.35 * (red - luma), 0.2 * (blue - luma)
            slopes[ray, i, 0], slopes[ray, i, 1], slopes[ray, i, 2] = luma, red, blue
            power[i] = luma**2 + red**2 + blue**2 + 2 * FAINT_STEP**2 * (near[1] + far[1] + 2 * SHADOW)
        for i in range(count):
            total = 0.0
            for k in range(-reach, reach + 1):
                total += power[min(max(i + k, 0), count - 1)]
            scale = np.sqrt((2 * reach + 1) / total)
            for c in range(3):
                slopes[ray, i, c] *= scale
    return slopes
