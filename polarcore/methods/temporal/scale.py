"""The scale s between the two reflections, fitted where the eye cannot be mistaken for it.

How much a lens mirrors of each polarization depends on the reflected direction, so s is a smooth pattern that slides
over the lens with the reflection. Between frames the reflection slides while the face hardly moves, so their
differences measure s with no eye in the way. Edges within a frame add to that, and are all that a still has.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numba
import numpy as np

from polarcore.model.stacks import blurred, pixel_positions, read_at

LAGS = (2, 6, 14)
ROUNDS = 3
POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
TERMS = len(POWERS)
SPREAD = np.array([0.3, 0.45, 0.45, 0.2, 0.3, 0.2, 0.1, 0.1, 0.1, 0.1])  # of each term's weight
NEUTRAL = np.eye(TERMS)[0]
CHANGE_WEIGHT, EDGE_WEIGHT = 0.007, 0.05  # observations overlap, so each counts as this much of an independent one
FACE_CHANGE = 0.004  # share by which the face's brightness changes from one frame to the next
SLIP = 0.008  # cells by which the face's flow, or the warp, may be wrong
SMOOTH = 0.8  # blur that makes a pixel stand for its cell
CELL_NOISE = 0.4  # share of a pixel's noise that is left then
EDGE_FLOOR = 0.003  # variance of the scale from even the clearest edge, since the views blur and compress differently
OUTLIER = 1.5  # squared misfit, in variances, at which an observation counts half


@dataclass(frozen=True)
class CellMoments:
    """Statistics (frame, cell) of a composite c and a warped reflection w; NaN where a cell is not wholly seen."""

    texture: np.ndarray  # variance of w
    shared: np.ndarray  # covariance of c and w
    total: np.ndarray  # variance of c


def measure_cells(composite: np.ndarray, warped: np.ndarray, cells: tuple[int, ...]) -> CellMoments:
    return CellMoments(*_measure_cells(composite, warped, cells[0], cells[1]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _measure_cells(composite: np.ndarray, warped: np.ndarray, rows: int, columns: int) -> np.ndarray:
    side = composite.shape[2] // columns
    out = np.empty((3, len(composite), rows * columns), np.float32)
    for t in range(len(composite)):
        for cell in range(rows * columns):
            c = w = ww = cw = cc = 0.0
            top, left = cell // columns * side, cell % columns * side
            for y in range(top, top + side):
                for x in range(left, left + side):
                    one, other = composite[t, y, x], warped[t, y, x]
                    c, w, ww, cw, cc = c + one, w + other, ww + other * other, cw + one * other, cc + one * one
            n = side * side
            c, w = c / n, w / n
            out[0, t, cell], out[1, t, cell], out[2, t, cell] = ww / n - w * w, cw / n - c * w, cc / n - c * c
    return out


def scale_terms(cells: tuple[int, ...], moved: np.ndarray | float = 0) -> np.ndarray:
    """The pattern's terms (..., cell, term) over a lens that spans -1..1 across, at each cell's centre plus `moved`."""
    place = (pixel_positions(cells).reshape(-1, 2) + moved - (np.array(cells[::-1], np.float32) - 1) / 2) / np.float32(
        cells[1] / 2
    )
    x, y = ([1, axis, axis * axis, axis * axis * axis] for axis in np.moveaxis(place, -1, 0))
    return np.stack(np.broadcast_arrays(*(np.float32(x[i] * y[j]) for i, j in POWERS)), -1)


def _slid(shifts: np.ndarray) -> np.ndarray:
    """Matrices M with terms(p - shift) = terms(p) @ M, for shifts (..., xy): the binomial theorem."""
    out = np.zeros((*shifts.shape[:-1], TERMS, TERMS))
    for column, (i, j) in enumerate(POWERS):
        for row, (k, m) in enumerate(POWERS):
            if k <= i and m <= j:
                out[..., row, column] = (
                    comb(i, k) * comb(j, m) * (-shifts[..., 0]) ** (i - k) * (-shifts[..., 1]) ** (j - m)
                )
    return out


@dataclass(frozen=True)
class Change:
    """The same bits of face seen twice, `lag` frames apart, as arrays (earlier frame, cell)."""

    lag: int
    composite: np.ndarray  # by how much c changed
    before: np.ndarray  # w
    after: np.ndarray
    moved: np.ndarray  # (frame, cell, xy): by how many cells the face moved
    variance: np.ndarray


def measure_changes(
    composite: np.ndarray, warped: np.ndarray, eye: np.ndarray, flow: np.ndarray, noise: np.ndarray
) -> list[Change]:
    """Follow the centre of each cell along the face's `flow`, for each of `LAGS`."""
    frames, *cells = noise.shape
    side = composite.shape[2] // cells[1]
    smooth = [blurred(stack, SMOOTH) for stack in (composite, warped, eye)]
    slopes = [sum(np.square(side * part) for part in np.gradient(stack, axis=(1, 2))) for stack in smooth[1:]]
    layers = np.stack([smooth[0], smooth[1], np.square(FACE_CHANGE * smooth[2]) + SLIP**2 * slopes[1], slopes[0]], -1)
    start = layers[:, side // 2 :: side, side // 2 :: side].reshape(frames, -1, 4)
    path, noise, changes = flow.cumsum(0), noise.reshape(frames, -1), []
    for lag in (lag for lag in LAGS if lag < frames):
        moved = path[lag:] - path[:-lag]
        where = (pixel_positions(tuple(cells)) + moved) * side + side // 2
        then = start[:-lag]
        now = np.array([read_at(*pair) for pair in zip(layers[lag:], where, strict=True)]).reshape(then.shape)
        variance = CELL_NOISE * noise[lag:] + lag * then[..., 2] + SLIP**2 * (now[..., 3] + then[..., 3])
        changes.append(
            Change(
                lag, now[..., 0] - then[..., 0], then[..., 1], now[..., 1], moved.reshape(len(then), -1, 2), variance
            )
        )
    return changes


def fit_scale(
    moments: CellMoments,
    changes: list[Change],
    noise: np.ndarray,
    slide: np.ndarray,
    prior: np.ndarray,
    window: np.ndarray,
) -> np.ndarray:
    """The weights (frame, term) of each frame's pattern, around the lens's usual `prior`.

    Evidence is pooled over each frame's `window` in the room's coordinates, in which the pattern stands still, and
    solved in the frame's own.
    """
    frames, cells = len(noise), noise.shape[1:]
    slide = (slide - slide.mean(0))[:, None]
    to_room = _slid(-slide[:, 0] / (cells[1] / 2))
    terms = scale_terms(cells, -slide)
    equations = [_edge_equations(moments, noise.reshape(frames, -1), terms)]
    for change in changes:
        later = scale_terms(cells, change.moved - slide[change.lag :])
        rows = later * change.after[..., None] - terms[: -change.lag] * change.before[..., None]
        equations.append(_Equations(rows, change.composite, change.variance, CHANGE_WEIGHT))
    weights = np.tile(prior, (frames, 1))
    for _ in range(ROUNDS):
        normal = sum(part.normal((to_room @ weights[..., None]).astype(np.float32)) for part in equations)
        normal = to_room.mT @ np.tensordot(window, normal, 1)
        precision = SPREAD**-2
        weights = np.linalg.solve(
            normal[..., :-1] @ to_room + np.diag(precision), normal[..., -1:] + (prior * precision)[:, None]
        )[..., 0]
    return weights


class _Equations:
    """Robust linear equations `rows` @ weights = `values`, for each cell of the frames in the middle of a clip."""

    def __init__(self, rows: np.ndarray, values: np.ndarray, variance: np.ndarray, weight: float) -> None:
        seen = np.isfinite(rows[..., 0] + values + variance)
        self._both = np.where(seen[..., None], np.concatenate([rows, values[..., None]], -1), 0)
        self._variance, self._weight = np.where(seen, variance, 1), weight

    def normal(self, weights: np.ndarray) -> np.ndarray:
        """[A'WA | A'Wb] for each frame, with W lowered where the current `weights` (frame, term, 1) fit badly."""
        rows, margin = self._both[..., :-1], (len(weights) - len(self._both)) // 2
        misfit = (rows @ weights[margin : margin + len(rows)])[..., 0] - self._both[..., -1]
        weight = self._weight / (self._variance + misfit**2 / OUTLIER)
        return np.pad((rows * weight[..., None]).mT @ self._both, ((margin, margin), (0, 0), (0, 0))).astype(float)


def _edge_equations(moments: CellMoments, noise: np.ndarray, terms: np.ndarray) -> _Equations:
    """Within a cell, c varies as s times w. Noise in w would drag s down, so faint texture is left out."""
    texture = np.abs(moments.texture) + 1e-12
    slope = moments.shared / texture
    unexplained = (moments.total - slope * moments.shared).clip(0)
    clear = (texture - 2 * noise).clip(1e-12)
    return _Equations(terms, slope, (unexplained + noise) / clear + EDGE_FLOOR, EDGE_WEIGHT)
