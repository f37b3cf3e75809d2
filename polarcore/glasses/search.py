"""Places in a whole frame that may hold glasses: two rings of one size, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.glasses.orientation import agreement, orientation_field
from polarcore.glasses.rim import LENS_OFFSET, plain_pose, size_of

SIZE = 22.0
"""Each level of the search is scaled so that the glasses sought have this size, in pixels."""
SIZE_STEP = 1.13


@dataclass(frozen=True, eq=False)
class Candidate:
    score: float
    pose: np.ndarray


def oval(half_width: float, half_height: float, squareness: float, count: int) -> np.ndarray:
    """A superellipse, clockwise from its right end. Squareness 2 is an ellipse."""
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    cos, sin = np.cos(angle), np.sin(angle)
    radius = (np.abs(cos) ** squareness + np.abs(sin) ** squareness) ** (-1 / squareness)
    return np.stack([half_width * radius * cos, half_height * radius * sin], axis=-1)


USUAL_LENSES = (oval(0.46, 0.29, 3.2, 28), oval(0.46, 0.36, 2.8, 28), oval(0.45, 0.43, 2.3, 28))


def search(coarse: np.ndarray, sizes: tuple[float, float], count: int) -> list[Candidate]:
    """The best few places, best first, for glasses between two sizes."""
    found = []
    for level, zoom in _levels(coarse, *sizes):
        field = orientation_field(level)
        for plane in field:
            # Forgives a shape that is a pixel off.
            cv2.GaussianBlur(plane, (3, 3), 0.7, dst=plane)
        rings = agreement(field, USUAL_LENSES[0] * SIZE)
        for lens in USUAL_LENSES[1:]:
            np.maximum(rings, agreement(field, lens * SIZE), out=rings)
        for score, centre, roll in _best_pairs(rings, LENS_OFFSET * SIZE, count):
            found.append(Candidate(score, plain_pose((centre + 0.5) * zoom - 0.5, SIZE * zoom[0], roll)))
    return _distinct(found)[:count]


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first, without those that repeat a better one."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if not any(_alike(candidate.pose, better.pose) for better in kept):
            kept.append(candidate)
    return kept


def _alike(pose: np.ndarray, other: np.ndarray) -> bool:
    size = size_of(other)
    return bool(np.hypot(*(pose[0] - other[0])) < 0.2 * size and 0.8 < size_of(pose) / size < 1.25)


def _levels(coarse: np.ndarray, smallest: float, largest: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shrunken copies, each with the frame pixels (xy) that one of its pixels spans."""
    full, source = np.array(coarse.shape[1::-1]), coarse
    for size in np.exp(np.arange(np.log(smallest), np.log(largest), np.log(SIZE_STEP))):
        shape = np.rint(full * SIZE / size).astype(int)
        if shape.min() < SIZE:
            return
        while source.shape[1] >= 3 * shape[0]:
            source = cv2.resize(source, (source.shape[1] // 2, source.shape[0] // 2), interpolation=cv2.INTER_AREA)
        yield cv2.resize(source, tuple(shape), interpolation=cv2.INTER_AREA), full / shape


def _best_pairs(rings: np.ndarray, offset: float, count: int) -> Iterator[tuple[float, np.ndarray, float]]:
    """Pair the strongest rings. A pair's score leans on its weaker ring, since single rings are common."""
    peaks = np.flatnonzero((rings >= cv2.dilate(rings, np.ones((3, 3), np.uint8))) & (rings > 0.12))
    peaks = peaks[np.argsort(-rings.ravel()[peaks], kind="stable")[:300]]
    strength = rings.ravel()[peaks]
    place = peaks % rings.shape[1] + 1j * (peaks // rings.shape[1])
    span = place[None] - place[:, None]
    first, second = np.nonzero((np.abs(np.abs(span) / (2 * offset) - 1) < 0.14) & (span.real > 1.6 * np.abs(span.imag)))
    score = (strength[first] + strength[second] + 2 * np.minimum(strength[first], strength[second])) / 4
    for k in np.argsort(-score, kind="stable")[:count]:
        centre = (place[first[k]] + place[second[k]]) / 2
        yield float(score[k]), np.array([centre.real, centre.imag]), float(np.angle(span[first[k], second[k]]))
