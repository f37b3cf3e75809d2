"""A first shape for unknown glasses: the member of a family of mirrored rims that best follows the edges.

It may lie on either edge of a heavy rim, or between them. `glass.py` then finds where the glass ends.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from polarcore.glasses.orientation import orientation_field
from polarcore.glasses.rim import RAYS, Rim, pose_terms, rim_from_outlines, size_of

POPULATION, ELITE = 120, 16
ROUNDS = ((22, 1.0, 6), (34, 0.45, 6))
"""The glasses' size in each round's picture, in which a rim's edges merge; its spread of shapes; its generations."""
_HALF = np.array([1.5, 0.9])


def _family(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The usual rim's middle line as (lens, point) complex numbers, and the ways it varies, one spread each."""
    angle, side = np.broadcast_arrays(np.linspace(0, 2 * np.pi, count, endpoint=False), np.array([[-1.0], [1.0]]))
    cos, sin, square = np.cos(angle), np.sin(angle), -np.exp(-3j * angle)
    lens = 0.5 * cos + 0.39j * sin + 0.035 * square
    usual = 0.56 * side + lens
    ways = [
        *(0.04 * side**2, 0.04j * side**2, 0.04j * usual, 0.05 * usual),  # place, roll and size
        *(0.025 * side, 0.025 * cos, 0.055j * sin, 0.018 * square),  # bridge, width, height and squareness
        *(0.012j * np.cos(2 * angle), 0.012 * np.sin(2 * angle)),  # flatter or wider at the top
        *(0.012j * side * np.sin(2 * angle), 0.015j * side * cos, 0.012 * side * sin),  # taller outside; slanted
        *(0.012 * side * lens, 0.01 * sin),  # seen from one side
    ]
    return usual, np.array(ways)


_USUAL, _WAYS = _family(RAYS // 2)


@dataclass(frozen=True, eq=False)
class Sketch:
    score: float
    """From 0 to 1: how well edges follow it."""
    rim: Rim
    pose: np.ndarray


def sketch_rim(coarse: np.ndarray, pose: np.ndarray) -> Sketch:
    """Fit the family to a `Shot.coarse`, from a pose that may be a tenth of the size off."""
    random, genes = np.random.default_rng(0), np.zeros(len(_WAYS))
    for size, spread, generations in ROUNDS:
        planes = orientation_field(_level(coarse, pose, size), adapting=True)
        field = cv2.GaussianBlur(cv2.merge(list(planes)), (3, 3), 0.6)
        genes, score = _climb(partial(_line_score, field, size), genes, spread, generations, random)
    line = _outline(genes[None])[0][0]
    return Sketch(score, *rim_from_outlines(pose_terms(np.stack([line.real, line.imag], axis=-1))[..., :3] @ pose[:3]))


def _climb(
    score: Callable[[np.ndarray], np.ndarray],
    mean: np.ndarray,
    spread: float | np.ndarray,
    rounds: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """The cross-entropy method: draw around the best so far. Unusual shapes pay a little."""
    for _ in range(rounds):
        genes = (mean + spread * random.standard_normal((POPULATION, len(mean)))).astype(np.float32)
        elite = genes[np.argsort(0.002 * (genes[:, 4:] ** 2).sum(axis=1) - score(genes))[:ELITE]]
        mean, spread = elite.mean(axis=0), 0.5 * spread + 0.4 * elite.std(axis=0)
    return mean, float(score(mean[None])[0])


def _outline(genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of genes, the line and its outward normals (row, lens, point)."""
    line = (_USUAL + np.tensordot(genes, _WAYS, 1)).astype(np.complex64)
    along = np.roll(line, -1, axis=-1) - np.roll(line, 1, axis=-1)
    return line, -1j * along / np.abs(along)


def _line_score(field: np.ndarray, size: int, genes: np.ndarray) -> np.ndarray:
    line, normal = _outline(genes)
    return (_read(field, line, size) * normal.conj() ** 2).real.mean(axis=(1, 2))


def _read(field: np.ndarray, points: np.ndarray, size: int) -> np.ndarray:
    where = ((points + complex(*_HALF)) * size).astype(np.complex64).view(np.float32).reshape(len(points), -1, 2)
    return cv2.remap(field, where, None, cv2.INTER_LINEAR).view(np.complex64).reshape(points.shape)  # type: ignore[call-overload]


def _level(coarse: np.ndarray, pose: np.ndarray, size: int) -> np.ndarray:
    """The picture around the pose, level, with the glasses at this size."""
    extra = int(np.ceil(size_of(pose) / size))  # Sampled finely and then averaged, against aliasing.
    axes = pose[1:3].T / (size * extra)
    matrix = np.column_stack([axes, pose[0] - _HALF @ pose[1:3] - axes.sum(axis=1) * (extra - 1) / 2])
    shape = np.rint(2 * _HALF * size).astype(int)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(coarse, matrix, tuple(shape * extra), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(fine, tuple(shape), interpolation=cv2.INTER_AREA)
