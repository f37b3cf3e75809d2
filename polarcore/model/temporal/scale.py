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

REACH = 32  # frames on each side that inform a frame's scale
LAGS = (2, 6, 14)
ROUNDS = 3
POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
TERMS = len(POWERS)
SPREAD = np.array([0.15, 0.15, 0.15, 0.06, 0.06, 0.06, 0.02, 0.02, 0.02, 0.02])  # of each term's weight
NEUTRAL = np.eye(TERMS)[0]
CHANGE_WEIGHT, EDGE_WEIGHT = 0.004, 0.04  # observations overlap, so each counts as this much of an independent one
FACE_CHANGE = 0.004  # share by which the face's brightness changes from one frame to the next
SLIP = 0.02  # cells by which the face's shift and the warp may be wrong
OUTLIER = 4.0


@dataclass(frozen=True)
class CellMoments:
    """Statistics (frame, cell) of a composite c and a warped reflection w; NaN where a cell is not wholly seen."""

    composite: np.ndarray  # mean of c
    warped: np.ndarray  # mean of w
    texture: np.ndarray  # variance of w
    shared: np.ndarray  # covariance of c and w
    total: np.ndarray  # variance of c


def measure_cells(composite: np.ndarray, warped: np.ndarray, cells: tuple[int, ...]) -> CellMoments:
    return CellMoments(*_measure_cells(composite, warped, cells[0], cells[1]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _measure_cells(composite: np.ndarray, warped: np.ndarray, rows: int, columns: int) -> np.ndarray:
    side = composite.shape[2] // columns
    out = np.empty((5, len(composite), rows * columns), np.float32)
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
            out[0, t, cell], out[1, t, cell] = c, w
            out[2, t, cell], out[3, t, cell], out[4, t, cell] = ww / n - w * w, cw / n - c * w, cc / n - c * c
    return out


def scale_terms(cells: tuple[int, ...]) -> np.ndarray:
    """The pattern's terms (cell, term) over a lens that spans -1..1 across."""
    y, x = (np.indices(cells).reshape(2, -1) - (np.array(cells)[:, None] - 1) / 2) / (cells[1] / 2)
    return np.stack([x**i * y**j for i, j in POWERS], -1)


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
class Motion:
    """How the two layers move over the lens, in cells."""

    slide: np.ndarray  # (frame, xy): where the reflection has got to
    face_path: np.ndarray  # (frame, cell, xy): the same for the face
    face_slope: np.ndarray  # (frame, cell, xy): the face's brightness gradient


def fit_scale(
    moments: CellMoments, noise: np.ndarray, motion: Motion, prior: np.ndarray, *, pooled: bool = True
) -> np.ndarray:
    """The weights (frame, term) of each frame's pattern, around the lens's usual `prior`."""
    frames, *cells = noise.shape
    noise, terms = noise.reshape(frames, -1), scale_terms(tuple(cells))
    place = (motion.slide - motion.slide.mean(0)) / (cells[1] / 2)
    # Evidence is pooled in the room's coordinates, and solved in each frame's own.
    sliding, to_frame = (terms @ _slid(place)).astype(np.float32), _slid(-place)
    apart = np.abs(np.arange(frames)[:, None] - np.arange(frames))
    window = np.clip(2 - 2 * apart / REACH, 0, 1) if pooled else np.eye(frames)
    weights = np.tile(prior, (frames, 1))
    for _ in range(ROUNDS):
        scale = (weights @ terms.T).astype(np.float32)
        equations = _edge_equations(moments, noise, sliding, scale)
        for lag in (lag for lag in LAGS if pooled and lag < frames):
            middle = slice(lag // 2, frames - lag // 2)
            equations[middle] += _change_equations(moments, noise, sliding, scale, motion, lag)
        equations = to_frame.mT @ np.tensordot(window, equations, 1)
        normal = equations[..., :-1] @ to_frame + np.diag(SPREAD**-2)
        weights = np.linalg.solve(normal, equations[..., -1:] + (prior * SPREAD**-2)[:, None])[..., 0]
    return weights


def _edge_equations(moments: CellMoments, noise: np.ndarray, sliding: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Within a cell, c varies as s times w. Noise in w would drag s down, so faint texture is left out."""
    misfit = moments.total - 2 * scale * moments.shared + scale**2 * moments.texture
    clear = (moments.texture - 2 * noise).clip(0)
    weight = EDGE_WEIGHT * clear / (misfit.clip(0) + noise + 0.003 * moments.texture)
    return _normal_equations(sliding, 0, 1, moments.shared / (np.abs(moments.texture) + 1e-12), weight)


def _change_equations(
    moments: CellMoments, noise: np.ndarray, sliding: np.ndarray, scale: np.ndarray, motion: Motion, lag: int
) -> np.ndarray:
    """Over `lag` frames, a cell's mean of c changes as s times w does, once the face's shift is allowed for."""
    now, before = slice(lag, None), slice(None, -lag)
    slope = (motion.face_slope[now] + motion.face_slope[before]) / 2
    moved = motion.face_path[now] - motion.face_path[before]
    change = moments.composite[now] - moments.composite[before] + np.einsum("tck,tck->tc", slope, moved)
    glare = scale * moments.warped
    variance = 0.2 * (noise[now] + noise[before]) + 12 * SLIP**2 * (moments.texture[now] + moments.texture[before])
    variance += lag * (FACE_CHANGE * (moments.composite - glare)[now]) ** 2
    variance += lag * SLIP**2 * np.einsum("tck,tck->tc", slope, slope)
    weight = CHANGE_WEIGHT / (variance + (change - glare[now] + glare[before]) ** 2 / OUTLIER)
    return _normal_equations(sliding, lag, moments.warped, change, weight)


def _normal_equations(
    sliding: np.ndarray, lag: int, level: np.ndarray | int, values: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """[A'WA | A'Wb] for each frame, where a row of A is `level` times the terms, less the same `lag` frames before."""
    unseen = np.isnan(weight + values)
    rows = sliding * np.nan_to_num(np.float32(level))[..., None]
    rows = rows[lag:] - rows[:-lag] if lag else rows
    weighted = (rows * np.where(unseen, 0, weight)[..., None]).mT
    return np.concatenate([weighted @ rows, weighted @ np.where(unseen, 0, values)[..., None]], -1, dtype=float)
