"""Evidence, cell by cell, on how one stack of grey pictures is displaced and scaled against another.

A lens is cut into 18 by about 13 cells whatever its size in pixels, and displacements are counted in cells. NaN marks
a pixel that must stay out of every data term: the rim, a clipped highlight.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numba
import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2

from polarcore.methods.temporal.planes import blur_by
from polarcore.methods.temporal.smoother import solve_chain
from polarcore.model.stacks import pixel_positions

Chain = Callable[[np.ndarray, np.ndarray, float], np.ndarray]  # as `solve_chain`

CELLS_ACROSS = 18
FINE, COARSE = 6, 3  # pixels along a cell's side
SHIFT = ((1.0, 1e4),)  # the bends of a field that only shifts
FASTEST = 4  # cells by which a reflection may move in a frame
INDEPENDENT_SHARE = 0.15  # of a cell's pixels, since blur and the codec tie neighbours together


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return max(4, round(CELLS_ACROSS * shape[0] / shape[1])), CELLS_ACROSS


def sampling_map(field: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """p + d(p) for each pixel of a picture, from the displacement of each cell."""
    pixels_per_cell = np.array([shape[1] / field.shape[1], shape[0] / field.shape[0]], np.float32)
    return cv2.resize(field * pixels_per_cell, (shape[1], shape[0])) + pixel_positions(shape[:2])


def displaced(stack: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Each picture (frame, y, x) or (frame, y, x, channel) read at p + d(p)."""
    size = stack.shape[2], stack.shape[1]
    positions, out = pixel_positions(stack.shape[1:3]), np.empty(stack.shape, np.float32)
    in_pixels = fields * np.divide(size, fields.shape[2:0:-1]).astype(np.float32)
    for picture, field, result in zip(stack, in_pixels, out, strict=True):
        where = cv2.resize(field, size)
        where += positions
        cv2.remap(picture, where, None, cv2.INTER_LINEAR, result, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return out


def inverted(fields: np.ndarray) -> np.ndarray:
    """The smooth displacements that undo `fields`."""
    return -displaced(fields, -fields)


@dataclass(frozen=True)
class Evidence:
    """A Gaussian likelihood for each cell's displacement d: the cost is d'Ad - 2b'd."""

    a: np.ndarray  # (frame, row, column, 3): xx, xy, yy
    b: np.ndarray  # (frame, row, column, 2)

    def beyond(self, known: np.ndarray) -> Evidence:
        """The same evidence, on d - `known`."""
        return Evidence(self.a, self.b - self.a[..., :2] * known[..., :1] - self.a[..., 1:] * known[..., 1:])


def match_cells(target: np.ndarray, moved: np.ndarray, fields: np.ndarray, noise: np.ndarray) -> Evidence:
    """Linearise target = moved around `fields`, by which `moved` was displaced. `noise` is each cell's variance.

    Every cell has an offset of its own, so only detail counts, as in Eq. 13. A cell that matches badly (an eyelash,
    a blink) counts for less.
    """
    return Evidence(*_match_cells(target, moved, fields, noise))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _match_cells(
    target: np.ndarray, moved: np.ndarray, fields: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    frames, rows, columns = noise.shape
    height, width = target.shape[1:]
    side = width // columns
    a = np.zeros((frames, rows, columns, 3), np.float32)
    b = np.zeros((frames, rows, columns, 2), np.float32)
    for t in range(frames):
        for row in range(rows):
            for column in range(columns):
                n = sx = sy = se = xx = xy = yy = xe = ye = ee = 0.0
                for y in range(max(row * side, 1), min(row * side + side, height - 1)):
                    for x in range(max(column * side, 1), min(column * side + side, width - 1)):
                        i, j, one = np.uint32(y), np.uint32(x), np.uint32(1)
                        gx = (moved[t, i, j + one] - moved[t, i, j - one]) * (0.5 * side)
                        gy = (moved[t, i + one, j] - moved[t, i - one, j]) * (0.5 * side)
                        error = target[t, i, j] - moved[t, i, j]
                        if not np.isnan(gx + gy + error):
                            n, sx, sy, se = n + 1, sx + gx, sy + gy, se + error
                            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
                            xe, ye, ee = xe + gx * error, ye + gy * error, ee + error * error
                if n < side:
                    continue
                weight = INDEPENDENT_SHARE * (FINE / side) / (noise[t, row, column] + (ee - se * se / n) / n)
                xx, xy, yy = weight * (xx - sx * sx / n), weight * (xy - sx * sy / n), weight * (yy - sy * sy / n)
                dx, dy = fields[t, row, column, 0], fields[t, row, column, 1]
                a[t, row, column, 0], a[t, row, column, 1], a[t, row, column, 2] = xx, xy, yy
                b[t, row, column, 0] = weight * (xe - sx * se / n) + xx * dx + xy * dy
                b[t, row, column, 1] = weight * (ye - sy * se / n) + xy * dx + yy * dy
    return a, b


@cache
def smooth_basis(shape: tuple[int, int], bends: tuple[tuple[float, float], ...], count: int) -> np.ndarray:
    """The `count` main modes (cell, mode) of a smooth random field, scaled so that their weights are N(0, 1).

    Each bend is a size and the distance over which it varies, both in cells.
    """
    cells = np.indices(shape).reshape(2, -1).T
    apart = ((cells[:, None] - cells) ** 2).sum(-1)
    variances, modes = np.linalg.eigh(sum(size**2 * np.exp(-apart / (2 * reach**2)) for size, reach in bends))
    return (modes[:, -count:] * np.sqrt(variances[-count:].clip(0))).astype(np.float32)


def solve_fields(
    evidence: Evidence, basis: np.ndarray, persistence: float = 0, chain: Chain | None = None
) -> np.ndarray:
    """The most probable displacement fields (frame, row, column, xy) that `basis` can make.

    Each mode's weight is a first-order autoregression, with a correlation of `persistence` between frames.
    """
    frames, count = len(evidence.a), basis.shape[1]
    a = evidence.a.reshape(frames, -1, 3)
    pull = (evidence.b.reshape(frames, -1, 2).transpose(0, 2, 1) @ basis).reshape(frames, -1, 1)
    if frames == 1:  # The products of all pairs of modes pay only when frames share them.
        xx, xy, yy = (a.transpose(2, 0, 1)[:, :, None] * basis.T) @ basis
    else:
        pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        xx, xy, yy = ((a[..., k] @ pairs).reshape(frames, count, count) for k in range(3))
    normal = np.concatenate([np.concatenate(row, 2) for row in ((xx, xy), (xy, yy))], 1) + np.eye(2 * count)
    weights = (chain or solve_chain)(normal, pull, persistence)
    change = (weights.reshape(frames, 2, count).astype(np.float32) @ basis.T).transpose(0, 2, 1)
    return np.ascontiguousarray(change.reshape(evidence.b.shape), np.float32)


def follow(stack: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """By how many cells (frame, xy) the content of coarse pictures has moved as a whole since the first frame."""
    flow, shift = np.zeros((*noise.shape, 2), np.float32), smooth_basis(noise.shape[1:], SHIFT, 1)
    if len(stack) > 1:
        flow[1:] = _whole_steps(stack, noise.mean())[:, None, None] / COARSE
        for _ in range(2):
            moved = displaced(stack[1:], flow[1:])
            evidence = match_cells(stack[:-1], moved, flow[1:], noise[1:])
            flow[1:] += solve_fields(evidence.beyond(flow[1:]), shift)
    return flow[:, 0, 0].cumsum(0)


def _whole_steps(stack: np.ndarray, noise: float) -> np.ndarray:
    """The shift (xy) in whole pixels from each frame to the next, by the correlation of their detail."""
    seen, reach = np.isfinite(stack), FASTEST * COARSE
    light = np.where(seen, stack, 0)
    detail = seen * (light - blur_by(light, 2.5) / (blur_by(seen.astype(np.float32), 2.5) + 1e-6))
    size = [next_fast_len(length + reach, True) for length in stack.shape[1:]]
    spectra = rfft2(detail / np.sqrt(np.abs(detail) + np.sqrt(noise)), size)
    steps = np.arange(-reach, reach + 1)
    likeness = irfft2(spectra[:-1].conj() * spectra[1:], size)[:, steps[:, None], steps] + 1e-9
    likeness *= 1 - 0.2 * np.hypot(steps[:, None], steps) / reach  # in doubt, the smaller step
    y, x = np.unravel_index(likeness.reshape(len(likeness), -1).argmax(1), likeness.shape[1:])
    return np.stack([steps[x], steps[y]], -1)
