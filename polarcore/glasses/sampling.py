"""Which frames the survey looks at: few at first, more only if those show nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from polarcore.glasses.picture import Shot
from polarcore.media.view import View

CHEAP_SEEK = 24
"""Frames that are worth decoding to reach a sample of the second round."""
LATER_ROUNDS = (5, 17)
"""How many frames each later round spreads over the clip."""


def sample_rounds(view: View, start: int, stop: int) -> list[list[int]]:
    """Frame numbers for each round. None comes twice."""
    middle = (start + stop) // 2
    rounds = [{start}, {min(middle, max(_keyframe_before(view, middle), start) + CHEAP_SEEK)} - {start}]
    for count in LATER_ROUNDS:
        spread = np.linspace(start, stop - 1, count + 1)[1:].astype(int).tolist()
        slack = (stop - start) / count / 2
        snapped = {key if frame - (key := _keyframe_before(view, frame)) < slack else frame for frame in spread}
        rounds.append(snapped.difference(*rounds))
    return [sorted(frames) for frames in rounds]


def read_frames(view: View, wanted: Iterable[int]) -> Iterator[tuple[int, Shot]]:
    """Decode the frames, in one pass for all that follow one keyframe. Damaged ones are left out."""
    groups: dict[int, list[int]] = {}
    for frame in sorted(set(wanted)):
        groups.setdefault(_keyframe_before(view, frame), []).append(frame)
    for frames in groups.values():
        for index, planes in view.frames(frames[0], frames[-1] + 1):
            if index in frames:
                yield index, Shot(planes, view.format)


def _keyframe_before(view: View, frame: int) -> int:
    earlier = view.keyframes[view.keyframes <= frame]
    return int(earlier[-1]) if len(earlier) else 0
