"""Every pair of glasses in one frame."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from polarcore.glasses.fit import NEAR, Fit, fit_pose
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import Outlines, Rim, plain_pose, pose_from_outlines, rim_from_outlines, size_of
from polarcore.glasses.search import search
from polarcore.glasses.shape import learn_shape
from polarcore.glasses.sketch import Sketch, sketch_rim

SMALLEST, LARGEST = 1 / 36, 1 / 2
"""The sizes sought, as shares of the frame's longer side. A lens is about 0.9 of the size wide."""
LEAST_SIZE = 24
"""Pixels."""
LIKELY = 0.52
"""The least score of a sketch that may be glasses."""
CERTAIN = 0.62
"""The score above which a sketch is hardly anything else."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """Glasses in one frame of one view."""

    frame: int
    picture: Picture
    rim: Rim
    fit: Fit
    score: float
    drawn: bool = False
    red: bool = False
    """Whether the rim shows better in the red channel than in luma."""

    @property
    def pose(self) -> np.ndarray:
        return self.fit.pose

    @property
    def rimmed(self) -> bool:
        """Whether the edges have one colour on the rim's side, as few things but glasses have."""
        return bool(self.fit.support.mean() > 0.35)


def sight_wearers(shot: Shot, frame: int, drawn: Outlines | None = None) -> list[Sighting]:
    """All that looks like glasses, with the `drawn` outlines among them."""
    found = _sight(shot, frame, red=False)
    if not any(seen.score > CERTAIN and seen.rimmed for seen in found):
        both = sorted(found + _sight(shot, frame, red=True), key=lambda seen: -seen.score)
        found = [seen for k, seen in enumerate(both) if not any(overlap(seen.pose, other.pose) for other in both[:k])]
    if drawn is None:
        return found
    own = _sight_drawn(shot, frame, drawn)
    same = [seen for seen in found if overlap(seen.pose, own.pose)]
    better = [seen for seen in same if seen.fit.merit > own.fit.merit + 0.1]
    own = replace(better[0], drawn=True) if better else replace(own, red=any(seen.red for seen in same))
    return [own, *(seen for seen in found if seen not in same)]


def _sight(shot: Shot, frame: int, *, red: bool) -> list[Sighting]:
    longer, found = max(shot.shape), []
    for sketch in _sketches(shot.grey(red=red), (max(SMALLEST * longer, LEAST_SIZE), LARGEST * longer), 14):
        picture = shot.around(sketch.pose, 0.4)
        fit = fit_pose(sketch.rim, picture, sketch.pose, NEAR)
        found.append(Sighting(frame, picture, sketch.rim, fit, sketch.score, red=red))
    return found


def locate(rim: Rim, shot: Shot, size: float, *, red: bool) -> list[Fit]:
    """Where known glasses, of about this size, may be."""
    sketches = _sketches(shot.grey(red=red), (max(0.55 * size, LEAST_SIZE), 2.2 * size), 4)
    poses = [pose_from_outlines(rim, sketch.rim.outlines(sketch.pose)) for sketch in sketches]
    return [fit_pose(rim, shot.around(pose), pose, (0.04, *NEAR)) for pose in poses]


def overlap(pose: np.ndarray, other: np.ndarray) -> bool:
    across, down = np.abs(pose[0] - other[0]) / (size_of(pose) + size_of(other))
    return bool(across < 0.9 and down < 0.45)


def _sketches(grey: np.ndarray, sizes: tuple[float, float], tries: int) -> list[Sketch]:
    """Best first, one for each place."""
    kept: list[Sketch] = []
    first = [sketch_rim(grey, candidate.pose) for candidate in search(grey, sizes, tries)]
    for sketch in sorted(first, key=lambda sketch: -sketch.score):
        if sketch.score > 0.85 * LIKELY and not any(overlap(sketch.pose, better.pose) for better in kept):
            kept.append(_restart(grey, sketch))
    return [sketch for sketch in kept if sketch.score > LIKELY]


def _restart(grey: np.ndarray, sketch: Sketch) -> Sketch:
    """A sketch can settle on a reflection short of a faint rim, or beyond it on the temples. Try other spans."""
    for wider, aside in ((1, 0), (1.15, 0), (1.08, 0.06), (1.08, -0.06), (0.9, 0)):
        if sketch.score > 0.85:
            break
        centre, axis = sketch.pose[:2]
        pose = plain_pose(centre + aside * axis, wider * size_of(sketch.pose), np.arctan2(axis[1], axis[0]))
        sketch = max(sketch, sketch_rim(grey, pose), key=lambda sketch: sketch.score)
    return sketch


def _sight_drawn(shot: Shot, frame: int, drawn: Outlines) -> Sighting:
    """Outlines do not say how wide the rim is, so try thin, usual and heavy."""
    starts = [rim_from_outlines(drawn, width) for width in (0.025, 0.06, 0.11)]
    picture = shot.around(starts[0][1], 0.4)
    tried = [learn_shape(rim, [picture], [pose]) for rim, pose in starts]
    rim, (fit,) = max(tried, key=lambda result: result[1][0].merit)
    return Sighting(frame, picture, rim, fit, float(fit.support.mean()), drawn=True)
