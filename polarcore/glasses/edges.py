"""Where the rim's edges are, measured along short rays that cross them."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np

from polarcore.glasses.picture import SHADOW, Picture
from polarcore.glasses.rim import Rim, outward_normals, size_of
from polarcore.model.stacks import REPEATABLE_FASTMATH

_AWAY_FROM_RIM = np.array([-1.0, 1.0]).reshape(2, 1, 1)


@dataclass(frozen=True, eq=False)
class RimColour:
    tone: np.ndarray
    contrast: float
    """How far in tone the face is from the rim, which sets what counts as a clear edge."""

    @staticmethod
    def measure(picture: Picture, edges: np.ndarray) -> RimColour:
        inner, outer = edges.reshape(2, -1, 2)
        rim, face = picture.tone_at(np.stack([(inner + outer) / 2, outer + (outer - inner) * 0.7]))
        middle = len(rim) // 2
        tone = np.partition(rim, middle, axis=0)[middle]
        contrast = np.partition(np.abs(face - tone).sum(axis=1), middle)[middle] / 3
        return RimColour(tone, float(min(max(contrast, 0.03), 0.15)))


@dataclass(frozen=True, eq=False)
class Edges:
    """Arrays over (inner or outer, lens, ray)."""

    normal: np.ndarray
    """(..., xy): the outward direction of the ray."""
    offset: np.ndarray
    """Pixels along it from the placed edge to the one seen."""
    weight: np.ndarray
    """1 for a clear edge, 0 for none."""


def measure_edges(
    rim: Rim, picture: Picture, pose: np.ndarray, colour: RimColour, reach: float, blur: float = 0
) -> Edges:
    """Look for both edges of the placed rim, up to `reach` pixels to each side.

    An edge counts when it has the rim's colour on one side, which tells it from glare, lashes and brows and works
    for rims of any shade. It is located in linear light, where a blurred edge is symmetric.
    """
    size, sites = size_of(pose), rim.terms @ pose
    step = max(0.5, size / 300, reach / 8)
    # A long baseline suits soft or noisy edges, but is pulled by whatever lies beside them.
    baseline = max(2 * max(1, size / 150), blur, 0.15 / colour.contrast)
    lag = max(1, round(min(baseline, 0.6 * rim.usual_width * size) / (2 * step)))
    half = int(np.ceil(reach / step)) + lag + 1
    normal = outward_normals(sites)
    away = normal * (_AWAY_FROM_RIM * step)[..., None]
    profiles = picture.light_at(_rays(sites.reshape(-1, 2), away.reshape(-1, 2), half, 0.012 * size / step))
    offset, weight = _best_edges(profiles, colour.tone, colour.contrast, lag, reach / step)
    shape = sites.shape[:-1]
    return Edges(normal, offset.reshape(shape) * (_AWAY_FROM_RIM * step), weight.reshape(shape) * picture.holds(sites))


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _rays(sites: np.ndarray, away: np.ndarray, half: int, spacing: float) -> np.ndarray:
    """(strand, ray, sample, xy): each ray is three strands side by side, whose mean has less noise."""
    points = np.empty((3, len(sites), 2 * half + 1, 2), np.float32)
    for strand in range(3):
        aside = (strand - 1) * spacing
        for ray in range(len(sites)):
            dx, dy = away[ray, 0], away[ray, 1]
            x, y = sites[ray, 0] - dy * aside, sites[ray, 1] + dx * aside
            for i in range(2 * half + 1):
                points[strand, ray, i, 0], points[strand, ray, i, 1] = x + dx * (i - half), y + dy * (i - half)
    return points


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _best_edges(
    strands: np.ndarray, tone: np.ndarray, contrast: float, lag: int, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Of the peaks of slope on each ray, the clearest and nearest: its offset in samples, and its weight."""
    _, rays, count, _ = strands.shape
    offset, weight, slope, line = np.zeros(rays), np.zeros(rays), np.zeros(count), np.zeros((count, 3))
    for ray in range(rays):
        for i in range(count):
            for c in range(3):
                line[i, c] = (strands[0, ray, i, c] + strands[1, ray, i, c] + strands[2, ray, i, c]) / 3
        for i in range(lag, count - lag):
            a, b = i - lag, i + lag
            slope[i] = _length(line[b, 0] - line[a, 0], line[b, 1] - line[a, 1], line[b, 2] - line[a, 2])
        best = 0.0
        for i in range(lag + 1, count - lag - 1):
            if slope[i] > slope[i - 1] and slope[i] >= slope[i + 1]:
                bend = slope[i - 1] - 2 * slope[i] + slope[i + 1]
                at = i - count // 2 + 0.5 * (slope[i - 1] - slope[i + 1]) / bend
                merit = _merit(_from_rim(line, i - lag - 1, tone), _from_rim(line, i + lag + 1, tone), contrast)
                score = merit / (1 + (at / reach) ** 2)
                if score > best:
                    best, offset[ray], weight[ray] = score, at, merit
    return offset, weight


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH)
def _merit(near: float, far: float, contrast: float) -> float:
    """Near 1 for a clear step away from the rim's colour, given how far from it the two sides are."""
    rise = max(far - near, 0.0)
    stray = near / (0.25 * contrast + 0.6 * rise)
    return rise**2 / (rise**2 + (0.3 * contrast) ** 2) / (1 + stray**4)


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH)
def _from_rim(line: np.ndarray, i: int, tone: np.ndarray) -> float:
    red, green, blue = np.sqrt(line[i, 0] + SHADOW), np.sqrt(line[i, 1] + SHADOW), np.sqrt(line[i, 2] + SHADOW)
    return _length(red - tone[0], green - tone[1], blue - tone[2])


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH)
def _length(red: float, green: float, blue: float) -> float:
    """The size of a colour difference. Chroma counts for less, because video stores it blurred."""
    luma = 0.25 * red + 0.65 * green + 0.1 * blue
    return np.sqrt(luma**2 + 0.1 * ((red - luma) ** 2 + 0.3 * (blue - luma) ** 2))
