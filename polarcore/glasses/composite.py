"""Putting a recovered eye back behind its rim."""

import cv2
import numba
import numpy as np

from polarcore.glasses.grid import LensGrid
from polarcore.glasses.softness import SMEAR, glass_share
from polarcore.model.colour import Curve, interpolate

RIM_GAP = 0.6  # pixels beyond the edge's blur at which the rim's own colour is read
WIDEST_BLUR = 3.5  # pixels; a thin rim has no more to give
ONE, HALF = np.float32(1), np.float32(0.5)


def paint_lens(
    patch: np.ndarray,
    eye: np.ndarray,
    grid: LensGrid,
    homography: np.ndarray,
    curve: Curve,
    *,
    shift: np.ndarray,
    speed: np.ndarray,
    strength: float,
    rim_mixture: bool,
) -> None:
    """Replace the glass in a uint8 RGBA `patch` by `eye`, which is delivered light on the grid, moved by `shift`.

    A pixel on the edge is part rim and part glass, the more so at `speed` (pixels a frame). Feathering would keep
    some of its old glass, as a ring, so it is mixed anew from the rim beside it and the new eye.
    """
    x, y, width, height = cv2.boundingRect(cv2.perspectiveTransform(grid.corners, homography))
    region = patch[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if min(region.shape[:2]) < 3:
        return
    to_region, size = _translation(-max(x, 0), -max(y, 0)) @ homography, region.shape[1::-1]
    moved = to_region @ _translation(*shift)
    _mix(
        region,
        cv2.warpPerspective(eye, moved, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpPerspective(grid.depth, to_region, size, borderMode=cv2.BORDER_REPLICATE),
        (curve.samples, curve.codes),
        np.array([grid.softness, *(SMEAR * speed)], np.float32),
        np.float32(strength),
        rim_mixture,
    )


def _translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


@numba.njit(cache=True, inline="always")
def _between_pixels(picture: np.ndarray, x: np.float32, y: np.float32, channel: int) -> np.float32:
    x, y = (
        min(max(x, np.float32(0)), np.float32(picture.shape[1] - 1.01)),
        min(max(y, np.float32(0)), np.float32(len(picture) - 1.01)),
    )
    j, i = int(x), int(y)
    u, v = x - np.float32(j), y - np.float32(i)
    upper = (ONE - u) * np.float32(picture[i, j, channel]) + u * np.float32(picture[i, j + 1, channel])
    lower = (ONE - u) * np.float32(picture[i + 1, j, channel]) + u * np.float32(picture[i + 1, j + 1, channel])
    return upper + v * (lower - upper)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _mix(
    region: np.ndarray,
    eye: np.ndarray,
    depth: np.ndarray,
    curve: tuple[np.ndarray, np.ndarray],
    blur: np.ndarray,
    strength: np.float32,
    rim_mixture: bool,
) -> None:
    lights, codes = curve
    before = region.copy()
    for y in range(1, depth.shape[0] - 1):
        for x in range(1, depth.shape[1] - 1):
            inside, glass, new = depth[y, x], ONE, ONE
            if inside < -WIDEST_BLUR - RIM_GAP:
                continue
            rim_x = rim_y = np.float32(0)
            if inside < WIDEST_BLUR:
                dx, dy = HALF * (depth[y, x + 1] - depth[y, x - 1]), HALF * (depth[y + 1, x] - depth[y - 1, x])
                reach = min(np.hypot(blur[0], blur[1] * dx + blur[2] * dy), np.float32(WIDEST_BLUR))
                to_rim = min(-reach - np.float32(RIM_GAP) - inside, np.float32(0))
                rim_x, rim_y = (
                    np.float32(x) + to_rim * dx / (dx * dx + dy * dy + np.float32(0.01)),
                    np.float32(y) + to_rim * dy / (dx * dx + dy * dy + np.float32(0.01)),
                )
                glass, new = (
                    (glass_share(inside / reach), min(-2 * to_rim, ONE))
                    if rim_mixture
                    else (ONE, glass_share(inside - ONE))
                )
            for channel in range(3):
                light = eye[y, x, channel]
                if glass < 1:
                    rim = interpolate(lights, _between_pixels(before, rim_x, rim_y, channel) / np.float32(255))
                    light = rim + glass * (light - rim)
                code = np.float32(255) * interpolate(codes, np.sqrt(max(light, np.float32(0))))
                old = np.float32(before[y, x, channel])
                region[y, x, channel] = np.int32(old + strength * np.float32(new) * (code - old) + HALF)
            region[y, x, 3] = 255
