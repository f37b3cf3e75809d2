"""Which glasses in one view are which in the other, and which of them are on the rig."""

from __future__ import annotations

from itertools import permutations, product

import numpy as np

from polarcore.glasses.filters import CROSSED, crossing
from polarcore.glasses.rim import size_of
from polarcore.glasses.wearers import CERTAIN, Sighting

Pair = tuple[Sighting, Sighting]
Seen = tuple[list[list[Sighting]], list[list[Sighting]]]
"""For each view, the glasses in each frame looked at."""

MOST_WEARERS = 4


def match_wearers(seen: Seen, *, trusting: bool) -> list[Pair]:
    """The wearers in the two frames, one of each view, that show them best. `trusting` waives the filters' test."""
    options = [_wearers(_match(*frames), trusting) for frames in product(*seen)]
    return max(options, key=_merit, default=[])


def drawn_views(pair: Pair) -> int:
    return pair[0].drawn + pair[1].drawn


def likeness(pair: Pair) -> float:
    """How much the two sightings look like glasses."""
    return (pair[0].score + pair[1].score) / 2


def _wearers(pairs: list[Pair], trusting: bool) -> list[Pair]:
    """Window panes and shelves can pass for glasses, but they are alike in both views."""
    rimmed = [pair for pair in pairs if (trusting and drawn_views(pair)) or (pair[0].rimmed and pair[1].rimmed)]
    crossed = [pair for pair in rimmed if (trusting and drawn_views(pair)) or crossing(pair)[1] > CROSSED]
    return crossed or [pair for pair in rimmed if trusting and likeness(pair) > CERTAIN]


def _merit(wearers: list[Pair]) -> tuple[int, float]:
    clarity = sum(likeness(pair) + 0.3 * min(crossing(pair)[1], 0.5) for pair in wearers)
    return max(map(drawn_views, wearers), default=0), clarity


def _match(left: list[Sighting], right: list[Sighting]) -> list[Pair]:
    """Pair the glasses of two frames by size and place."""
    options = [
        [(own, right[k]) for own, k in zip(left, order, strict=False) if k < len(right) and _fit(own, right[k]) > 0]
        for order in permutations(range(min(max(len(left), len(right)), MOST_WEARERS)))
    ]
    return max(options, key=lambda pairs: sum(likeness(pair) * (1 + _fit(*pair)) + drawn_views(pair) for pair in pairs))


def _fit(left: Sighting, right: Sighting) -> float:
    """Above 0 for what may be the same glasses, even seconds apart. Squared distances keep wearers in their order."""
    if left.drawn and right.drawn:
        return 1.0
    size = size_of(left.pose)
    apart = np.hypot(*((left.pose[0] - right.pose[0]) / (size * np.array([8, 4]))))
    return float(1 - 0.6 * min(apart, 1) ** 2 - (np.log(size_of(right.pose) / size) / 0.6) ** 2)
