"""Which glasses in one view are which in the other, and which of them are on the rig."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from polarcore.glasses.filters import CROSSED, crossing, lens_levels, surroundings
from polarcore.glasses.fit import WIDE, best_fit, fit_pose
from polarcore.glasses.glass import find_glass, outlined_share
from polarcore.glasses.look import RimLook
from polarcore.glasses.rim import Rim, overlap, plain_pose, pose_from_outlines, size_of
from polarcore.glasses.wearers import LIKELY, Sighting

Pair = tuple[Sighting, Sighting]
Seen = tuple[list[list[Sighting]], list[list[Sighting]]]
"""For each view, the sightings in each frame looked at."""

MOST_TRIES, ENOUGH_TRIES = 14, 6
"""Pairs of sightings that are looked at closely, and how many of them may succeed before the best is taken."""
PLAIN_SIGHT = 0.83
"""The `clarity` that no other pair is tried against."""
SECOND_LIKENESS, SECOND_CLARITY = 0.6, 0.85
"""What any wearer but the clearest needs: a likeness to glasses, and a share of that one's clarity."""
LEAST_OUTLINED, LEAST_CLARITY = 0.27, 0.6
ALIKE = 0.6
"""The least `resemblance` of one wearer in the two views."""
LEAST_MERIT = 0.4
"""The least share of one view's rim that the other shows too."""


@dataclass(frozen=True, eq=False)
class Wearer:
    """One pair of glasses, outlined in a frame of each view."""

    pair: Pair
    rim: Rim
    poses: list[np.ndarray]
    see_through: tuple[int, int]
    crossed: float
    """The evidence of `crossing`."""
    outlined: float
    """Its `outlined_share`."""
    resemblance: float
    """How alike the `surroundings` are."""
    merit: float
    """How much of one view's rim the other shows."""

    @property
    def drawn_views(self) -> int:
        return _drawn_views(self.pair)

    @property
    def clarity(self) -> float:
        """From 0 to 1: over 0.8 for a sharp sight of the rig's glasses, and under 0.65 for what resembles them."""
        return (_likeness(self.pair) + self.outlined + (self.resemblance + self.merit) / 2) / 3

    @property
    def filtered(self) -> bool:
        """Whether each lens is dark in one view and clear in the other."""
        return self.crossed > CROSSED and self.outlined > LEAST_OUTLINED


def match_wearers(seen: Seen, *, trusting: bool) -> list[Wearer]:
    """The wearers in the two frames, one of each view, that show them best. `trusting` waives the filters' test."""
    pairs = [
        pair
        for frames in product(*seen)
        for pair in product(*frames)
        if _nearness(*pair) > 0
        and (_crossed(pair) > CROSSED / 2 or _drawn_views(pair) == 2 or (trusting and _likeness(pair) > LIKELY))
    ]
    pairs.sort(key=_promise, reverse=True)
    if not (first := _clearest(pairs, trusting)):
        return []
    found = [first]
    pairs = [pair for pair in pairs if _frames(pair) == _frames(first.pair) and _likeness(pair) > SECOND_LIKENESS]
    while other := _clearest([pair for pair in pairs if not any(_covers(one, pair) for one in found)], trusting):
        if other.clarity < SECOND_CLARITY * first.clarity:
            break
        found.append(other)
    return found


def _clearest(pairs: list[Pair], trusting: bool) -> Wearer | None:
    """The best of the first few pairs that prove to be on the rig. A drawing that does is never passed over."""
    found: list[Wearer] = []
    failed: list[Pair] = []
    # Sightings of one thing make many pairs, which must not use up the tries.
    fresh = (pair for pair in pairs if sum(_same_place(pair, other) for other in failed) < 2)
    for pair in islice(fresh, MOST_TRIES):
        if not _is_on_rig(wearer := _outline(pair), trusting):
            failed.append(pair)
        else:
            found.append(wearer)
            if wearer.drawn_views == 2 or wearer.clarity > PLAIN_SIGHT or len(found) == ENOUGH_TRIES:
                break
    return max(found, key=lambda wearer: (wearer.drawn_views, wearer.clarity), default=None)


def _same_place(pair: Pair, other: Pair) -> bool:
    return all(np.abs(a.pose - b.pose).max() < 0.25 * size_of(a.pose) for a, b in zip(pair, other, strict=True))


def _covers(wearer: Wearer, pair: Pair) -> bool:
    views = zip(pair, wearer.pair, wearer.poses, strict=True)
    return any(seen is own or overlap(seen.pose, pose) for seen, own, pose in views)


def _is_on_rig(wearer: Wearer, trusting: bool) -> bool:
    """Window panes and shelves can pass for glasses, but they are alike in both views, or else unlike all round."""
    if wearer.drawn_views == 2:
        return trusting or wearer.filtered
    same = wearer.resemblance > ALIKE and wearer.merit > LEAST_MERIT and (trusting or wearer.clarity > LEAST_CLARITY)
    return same and (wearer.filtered or (trusting and _likeness(wearer.pair) > LIKELY))


def _outline(pair: Pair) -> Wearer:
    """Lay the clearer sighting's shape on the other view, then move it onto the glass."""
    lead = int(pair[1].score > pair[0].score)
    own, other, pictures = pair[lead], pair[1 - lead], [seen.picture for seen in pair]
    start = pose_from_outlines(own.rim, other.rim.outlines(other.pose))
    if not other.drawn:
        # The other sketch may lie on another edge of the rim, and have the wrong size for it.
        turn = np.arctan2(*start[1, ::-1]) - np.arctan2(*own.pose[1, ::-1])
        moved = own.pose @ plain_pose(0, 1, turn)[1:3]
        moved[0] = start[0]
        look = RimLook.learn(own.rim, [own.picture], [own.pose])
        start = best_fit(*(fit_pose(own.rim, look, other.picture, pose, WIDE) for pose in (start, moved))).pose
    poses = [start, own.pose] if lead else [own.pose, start]
    see_through, _ = crossing(pair[0].levels, pair[1].levels)
    rim, poses = find_glass(own.rim, pictures, poses, see_through, rough=not own.drawn)
    levels = [lens_levels(rim, picture, pose) for picture, pose in zip(pictures, poses, strict=True)]
    merit = fit_pose(rim, RimLook.learn(rim, pictures[:1], poses[:1]), pictures[1], poses[1], (2,)).merit
    left, right = (surroundings(rim, picture, pose) for picture, pose in zip(pictures, poses, strict=True))
    outlined = outlined_share(rim, pictures, poses, see_through)
    return Wearer(pair, rim, poses, *crossing(*levels), outlined, float(left @ right), merit)


def _promise(pair: Pair) -> tuple[int, float]:
    resemblance = float(pair[0].surroundings @ pair[1].surroundings)
    return _drawn_views(pair), _likeness(pair) + 0.5 * resemblance + min(_crossed(pair), 0.2) + 0.3 * _nearness(*pair)


def _frames(pair: Pair) -> tuple[int, int]:
    return pair[0].frame, pair[1].frame


def _crossed(pair: Pair) -> float:
    return crossing(pair[0].levels, pair[1].levels)[1]


def _drawn_views(pair: Pair) -> int:
    return pair[0].drawn + pair[1].drawn


def _likeness(pair: Pair) -> float:
    """How much the two sightings look like glasses."""
    return (pair[0].score + pair[1].score) / 2


def _nearness(left: Sighting, right: Sighting) -> float:
    """Above 0 for what may be the same glasses, even seconds apart. Squared distances keep wearers in their order."""
    if left.drawn and right.drawn:
        return 1.0
    size = size_of(left.pose)
    apart = np.hypot(*((left.pose[0] - right.pose[0]) / (size * np.array([8, 4]))))
    return float(1 - 0.6 * min(apart, 1) ** 2 - (np.log(size_of(right.pose) / size) / 0.6) ** 2)
