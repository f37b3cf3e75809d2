"""Evidence, cell by cell, on how one stack of grey pictures is displaced and scaled against another.

A lens is cut into 18 by about 13 cells whatever its size in pixels, and displacements are counted in cells. NaN marks
a pixel that must stay out of every data term: the rim, a clipped highlight.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numba
import numpy as np

from polarcore.model.stacks import pixel_positions, read_at

CELLS_ACROSS = 18
FINE, COARSE = 6, 3  # pixels along a cell's side
INDEPENDENT_SHARE = 0.15  # of a cell's pixels, since blur and the codec tie neighbours together


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return max(4, round(CELLS_ACROSS * shape[0] / shape[1])), CELLS_ACROSS


def sampling_map(field: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """p + d(p) for each pixel of a picture, from the displacement of each cell."""
    pixels_per_cell = np.array([shape[1] / field.shape[1], shape[0] / field.shape[0]], np.float32)
    return cv2.resize(field * pixels_per_cell, (shape[1], shape[0])) + pixel_positions(shape[:2])


def displaced(stack: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Each picture read at p + d(p)."""
    pairs = zip(stack, fields, strict=True)
    return np.array([read_at(picture, sampling_map(field, picture.shape)) for picture, field in pairs])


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


def solve_fields(evidence: Evidence, basis: np.ndarray) -> np.ndarray:
    """The most probable displacement fields (frame, row, column, xy) that `basis` can make."""
    frames, count = len(evidence.a), basis.shape[1]
    a = evidence.a.reshape(frames, -1, 3)
    pull = evidence.b.reshape(frames, -1, 2)
    pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    xx, xy, yy = ((a[..., k] @ pairs).reshape(frames, count, count) for k in range(3))
    normal = np.block([[xx, xy], [xy, yy]]) + np.eye(2 * count)
    weights = np.linalg.solve(normal, (pull.transpose(0, 2, 1) @ basis).reshape(frames, -1, 1))
    change = (weights.reshape(frames, 2, count).astype(np.float32) @ basis.T).transpose(0, 2, 1)
    return np.ascontiguousarray(change.reshape(evidence.b.shape), np.float32)


def follow(stack: np.ndarray, noise: np.ndarray, basis: np.ndarray, steps: int) -> np.ndarray:
    """The flow of a stack's content: what is at p in frame t - 1 is at p + flow[t] in frame t."""
    flow = np.zeros((*noise.shape, 2), np.float32)
    for step in range(steps if len(stack) > 1 else 0):
        moved = displaced(stack[1:], flow[1:]) if step else stack[1:]
        flow[1:] = solve_fields(match_cells(stack[:-1], moved, flow[1:], noise[1:]), basis)
    return flow
