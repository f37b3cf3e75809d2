"""All that looks like glasses in one frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polarcore.glasses.filters import lens_levels, surroundings
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import Outlines, Rim, overlap, rim_from_outlines, size_of
from polarcore.glasses.search import search
from polarcore.glasses.sketch import Sketch, sketch_rim

SMALLEST, LARGEST = 1 / 36, 1 / 2
"""The sizes sought, as shares of the frame's longer side. A lens is about 0.9 of the size wide."""
LEAST_SIZE = 24
"""Pixels."""
POSSIBLE, LIKELY, CERTAIN = 0.25, 0.66, 0.8
"""Scores of a sketch. Glasses seldom score under the second, and little else, even a bookshelf, over the third."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What may be glasses, in one frame of one view."""

    frame: int
    picture: Picture
    rim: Rim
    pose: np.ndarray
    score: float
    drawn: bool = False

    @cached_property
    def levels(self) -> np.ndarray:
        return lens_levels(self.rim, self.picture, self.pose)

    @cached_property
    def surroundings(self) -> np.ndarray:
        return surroundings(self.rim, self.picture, self.pose)


def sight_wearers(shot: Shot, frame: int, drawn: Outlines | None = None) -> list[Sighting]:
    """Best first. The `drawn` outlines lead, and displace whatever else was seen in their place."""
    longer = max(shot.shape)
    sketches = _sketches(shot.coarse(), (max(SMALLEST * longer, LEAST_SIZE), LARGEST * longer), 14)
    found = _distinct([Sighting(frame, shot.around(one.pose, 0.5), one.rim, one.pose, one.score) for one in sketches])
    if drawn is None:
        return found
    rim, pose = rim_from_outlines(drawn)
    own = Sighting(frame, shot.around(pose, 0.5), rim, pose, 1.0, drawn=True)
    return [own, *(seen for seen in found if not overlap(seen.pose, pose))]


def locate(shot: Shot, size: float) -> list[Sketch]:
    """Where glasses of about this size may be."""
    return _sketches(shot.coarse(), (max(0.55 * size, LEAST_SIZE), 2.2 * size), 4)


def _sketches(coarse: np.ndarray, sizes: tuple[float, float], tries: int) -> list[Sketch]:
    sketches = [sketch_rim(coarse, candidate.pose) for candidate in search(coarse, sizes, tries)]
    return [sketch for sketch in sketches if sketch.score > POSSIBLE]


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Best first, without repeats. A rim's inner and outer edge may both stay: either can be the better start."""
    kept: list[Sighting] = []
    for seen in sorted(sightings, key=lambda seen: -seen.score):
        if not any(np.abs(seen.pose[:2] - other.pose[:2]).max() < 0.04 * size_of(other.pose) for other in kept):
            kept.append(seen)
    return kept
