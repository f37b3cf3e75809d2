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
LIKELY = 0.25
"""The least score of a sketch that may be glasses."""
CERTAIN = 0.68
"""The score above which a sketch is hardly anything else."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What may be glasses, in one frame of one view."""

    frame: int
    picture: Picture
    rim: Rim
    pose: np.ndarray
    score: float
    drawn: bool = False
    red: bool = False
    """Whether the rim shows better in the red channel than in luma."""

    @cached_property
    def levels(self) -> np.ndarray:
        return lens_levels(self.rim, self.picture, self.pose)

    @cached_property
    def surroundings(self) -> np.ndarray:
        return surroundings(self.rim, self.picture, self.pose)


def sight_wearers(shot: Shot, frame: int, drawn: Outlines | None = None) -> list[Sighting]:
    """Best first. The `drawn` outlines lead, and displace whatever else was seen in their place."""
    found = _sight(shot, frame, red=False)
    if not any(seen.score > CERTAIN for seen in found):
        found = _distinct(found + _sight(shot, frame, red=True))
    if drawn is None:
        return found
    rim, pose = rim_from_outlines(drawn)
    same = [seen for seen in found if overlap(seen.pose, pose)]
    own = Sighting(frame, shot.around(pose, 0.5), rim, pose, 1.0, drawn=True, red=bool(same) and same[0].red)
    return [own, *(seen for seen in found if seen not in same)]


def locate(shot: Shot, size: float, *, red: bool) -> list[Sketch]:
    """Where glasses of about this size may be."""
    return _sketches(shot.grey(red=red), (max(0.55 * size, LEAST_SIZE), 2.2 * size), 4)


def _sight(shot: Shot, frame: int, *, red: bool) -> list[Sighting]:
    longer = max(shot.shape)
    sketches = _sketches(shot.grey(red=red), (max(SMALLEST * longer, LEAST_SIZE), LARGEST * longer), 12)
    return _distinct(
        [Sighting(frame, shot.around(one.pose, 0.5), one.rim, one.pose, one.score, red=red) for one in sketches]
    )


def _sketches(grey: np.ndarray, sizes: tuple[float, float], tries: int) -> list[Sketch]:
    sketches = [sketch_rim(grey, candidate.pose) for candidate in search(grey, sizes, tries)]
    return [sketch for sketch in sketches if sketch.score > LIKELY]


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Best first, without repeats. A rim's inner and outer edge may both stay: either can be the better start."""
    kept: list[Sighting] = []
    for seen in sorted(sightings, key=lambda seen: -seen.score):
        if not any(np.abs(seen.pose[:2] - other.pose[:2]).max() < 0.04 * size_of(other.pose) for other in kept):
            kept.append(seen)
    return kept
