"""Putting a recovered eye back behind its rim."""

import cv2
import numba
import numpy as np

from polarcore.glasses.grid import LensGrid
from polarcore.glasses.softness import SMEAR, glass_share
from polarcore.model.colour import LUMA, Curve, entry

ZERO, HALF, ONE, WHITE = np.float32(0), np.float32(0.5), np.float32(1), np.float32(255)
RIM_GAP = np.float32(0.6)  # pixels beyond the edge's blur at which the rim's own colour is read
WIDEST_BLUR = np.float32(3.4)  # pixels; a thin rim has no more to give
BLEED = np.float32(1.1)  # how strongly colour's bleeding across the edge is countered
BLEED_REACH = np.float32(3)  # pixels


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
    hidden: np.ndarray | None = None,
    rim_mixture: bool,
    subsampled: bool,
) -> None:
    """Replace the glass in a uint8 RGBA `patch` by `eye`, which is delivered light on the grid, moved by `shift`.

    A pixel on the edge is part rim and part glass, the more so at `speed` (pixels a frame). Feathering would keep
    some of its old glass, as a ring, so it is mixed anew from the rim beside it and the new eye. `subsampled` says
    that the source kept its colour at half size. Pixels of the grid that are `hidden` are left as they are.
    """
    curve = curve.delivered
    x, y, width, height = cv2.boundingRect(cv2.perspectiveTransform(grid.corners, homography))
    region = patch[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if min(region.shape[:2]) < 3:
        return
    to_region, size = _translation(-max(x, 0), -max(y, 0)) @ homography, region.shape[1::-1]
    moved, repeated = to_region @ _translation(*shift), cv2.BORDER_REPLICATE
    code = cv2.warpPerspective(curve.to_code(eye), moved, size, flags=cv2.INTER_CUBIC, borderMode=repeated)
    depth = cv2.warpPerspective(grid.depth, to_region, size, borderMode=repeated)
    before = region.copy()
    if rim_mixture:
        blur = np.array([grid.softness, *(SMEAR * speed)], np.float32)
        _mix_edge(code, before, depth, blur, BLEED * subsampled, (curve.lights, curve.codes))
        cover = (depth > -WIDEST_BLUR).astype(np.float32)
    else:
        cover = glass_share(depth - ONE)
    new = cv2.cvtColor(cv2.convertScaleAbs(cv2.max(code, 0.0), alpha=255), cv2.COLOR_RGB2RGBA)  # type: ignore[call-overload]
    cover *= strength
    if hidden is not None:
        cover *= cv2.warpPerspective((~hidden).astype(np.float32), to_region, size, borderMode=repeated)
    region[:] = cv2.blendLinear(new, before, cover, 1 - cover)
    region[..., 3][cover > 0] = 255


def _translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


@numba.njit(cache=True, inline="always")
def _read_between(picture: np.ndarray, x: np.float32, y: np.float32, out: np.ndarray) -> None:
    """The code values of a uint8 picture between its pixels."""
    x = min(max(x, ZERO), np.float32(picture.shape[1] - 1.01))
    y = min(max(y, ZERO), np.float32(picture.shape[0] - 1.01))
    j, i, one = np.uint32(x), np.uint32(y), np.uint32(1)
    u, v = x - np.float32(j), y - np.float32(i)
    for c in range(3):
        upper = (ONE - u) * np.float32(picture[i, j, c]) + u * np.float32(picture[i, j + one, c])
        lower = (ONE - u) * np.float32(picture[i + one, j, c]) + u * np.float32(picture[i + one, j + one, c])
        out[c] = (upper + v * (lower - upper)) * (ONE / WHITE)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _mix_edge(
    code: np.ndarray,
    before: np.ndarray,
    depth: np.ndarray,
    blur: np.ndarray,
    bleed: np.float32,
    curve: tuple[np.ndarray, np.ndarray],
) -> None:
    """Mix the rim of the picture `before` into the eye's `code` values, along the edge.

    Video keeps colour at half size, so the glass's colour has bled onto the rim, and will again in the output. That is
    countered by pushing the colours on the two sides apart.
    """
    lights, codes = curve
    rim, (rows, columns) = np.empty(3, np.float32), depth.shape
    for y in range(rows):
        for x in range(columns):
            inside = depth[y, x]
            if abs(inside) > WIDEST_BLUR:
                continue
            dx = HALF * (depth[y, min(x + 1, columns - 1)] - depth[y, max(x - 1, 0)])
            dy = HALF * (depth[min(y + 1, rows - 1), x] - depth[max(y - 1, 0), x])
            reach = min(np.sqrt(blur[0] ** 2 + (blur[1] * dx + blur[2] * dy) ** 2), WIDEST_BLUR)
            to_rim = min(-reach - RIM_GAP - inside, ZERO) / (dx * dx + dy * dy + np.float32(0.01))
            _read_between(before, np.float32(x) + to_rim * dx, np.float32(y) + to_rim * dy, rim)
            glass = glass_share(inside / reach)
            push = bleed * (glass - glass_share(inside / max(reach, BLEED_REACH)))
            grey = ZERO
            for c in range(3):
                grey += LUMA[c] * (code[y, x, c] - rim[c])
            for c in range(3):
                mixed = code[y, x, c] if glass > HALF else rim[c]
                if ZERO < glass < ONE:
                    light = lights[entry(rim[c])]
                    mixed = codes[entry(np.sqrt(light + glass * (lights[entry(code[y, x, c])] - light)))]
                code[y, x, c] = mixed + push * (code[y, x, c] - rim[c] - grey)
