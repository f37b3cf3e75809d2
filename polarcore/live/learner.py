"""Deciding what to find or learn next, while the glasses are tracked with what is known by now."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from polarcore.glasses.meters import Meters, pool_meters, read_meters
from polarcore.glasses.picture import Shot
from polarcore.glasses.study import SAMPLES
from polarcore.live import lessons
from polarcore.live.helper import Inline
from polarcore.live.lessons import Knowledge
from polarcore.live.pursuit import Pursuit, Sight
from polarcore.session.calibration import CameraCalibration

RECENT = 48  # frames that a lesson measures
STUDIES = (12, 36, 72, 120, 240)  # frames of the wearer before each lesson that also studies the glasses
LATER = 20.0  # seconds between the lessons after those
LOOK_AGAIN, LOOK_ANEW = 0.15, 1.0  # seconds between searches for a lost wearer, and for any wearer
LONG_UNCLEAR = 3.0  # seconds without a clear sight, after which what is tracked may not be the glasses
METER_SECONDS, METER_READINGS = 0.3, 6
UNCROSSED = 0.35  # a leak at which a filter has been turned away. With none at all, it can read as low as 0.4


class Learner:
    """Time is counted in frames, so with an `Inline` helper the same frames always give the same results."""

    def __init__(self, fps: float, cameras: Sequence[CameraCalibration], helper: Inline) -> None:
        self._fps, self._cameras, self._helper = fps, cameras, helper
        self._work: tuple[Future, Callable[[Any], None]] | None = None
        self._frame, self._metered_at = 0, -np.inf
        self._looked_again = self._looked_anew = -np.inf
        self._meet(None)

    def see(self, shots: Sequence[Shot], borrowed: np.ndarray) -> Sight | None:
        """The glasses in the next pair of frames. None until a wearer has been found."""
        self._frame += 1
        if self._work and self._work[0].done():
            (future, take), self._work = self._work, None
            take(future.result())
        sight = self._pursuit.see(shots, borrowed) if self._pursuit else None
        if sight:
            self._remember(sight)
            self._meter(sight)
        if not self._work:
            self._plan(shots)
        return sight

    def _meet(self, known: Knowledge | None) -> None:
        """Start afresh."""
        self.known, self._found_at, self._clear_at = known, self._frame, self._frame
        self.meters: Meters | None = None
        self._pursuit = Pursuit(known.glasses, [one.target.pose for one in known.glasses]) if known else None
        self._recent: deque[Sight] = deque(maxlen=RECENT)
        self._readings: deque[Meters] = deque(maxlen=METER_READINGS)
        self._samples: list[Sight] = []
        self._stride, self._seen, self._lessons, self._due = 1, 0, 0, STUDIES[0]

    def _remember(self, sight: Sight) -> None:
        self._recent.append(sight)
        if sight.found:
            self._found_at = self._frame
        if sight.usable.all():
            self._clear_at = self._frame
            if self._lessons < len(STUDIES) and self._seen % self._stride == 0:
                self._samples.append(sight)
            if len(self._samples) > 1.5 * SAMPLES:
                self._samples, self._stride = self._samples[::2], 2 * self._stride
            self._seen += 1

    def _meter(self, sight: Sight) -> None:
        assert self.known
        if sight.usable.all() and self._since(self._metered_at) >= METER_SECONDS:
            rim, self._metered_at = self.known.glasses[0].rim, self._frame
            self._readings.append(read_meters(rim, sight.shots, sight.poses, self.known.see_through))
            # Glare that passes over the eye can only raise the leak's reading, so a low one is nearer the truth.
            leak = np.quantile([reading.leak for reading in self._readings], 0.2, axis=0)
            self.meters = pool_meters(list(self._readings)[-METER_READINGS // 2 :])._replace(leak=leak)
            if self.known.crossed and len(self._readings) == METER_READINGS and self.meters.leak.max() > UNCROSSED:
                self.known, self._work = replace(self.known, crossed=False, rig=None), None
        elif self._since(self._metered_at) > METER_READINGS * METER_SECONDS:
            self._readings.clear()
            self.meters = None

    def _plan(self, shots: Sequence[Shot]) -> None:
        known, unclear = self.known, self._since(self._clear_at)
        # One lens taken for the other looks like a cover, so the search goes on until both show clearly.
        lost = known.glasses if known and unclear >= LOOK_AGAIN / 2 else None
        anew = (self._is_gone() or not (known and known.crossed)) and self._since(self._looked_anew) >= LOOK_ANEW
        if anew or (lost and self._since(self._looked_again) >= LOOK_AGAIN):
            self._start(partial(self._take_search, anew), lessons.search, lost, anew, _copies(shots))
        elif known and known.crossed and self._seen >= self._due and not unclear:
            samples = list(self._samples) if self._lessons < len(STUDIES) else []
            given = replace(known, rig=None), list(self._recent), samples, self._cameras, self._fps
            self._start(self._take_lesson, lessons.learn, *given)

    def _is_gone(self) -> bool:
        return self._since(self._found_at) > LOOK_ANEW or self._since(self._clear_at) > LONG_UNCLEAR

    def _start(self, take: Callable[[Any], None], function: Callable[..., Any], *arguments: Any) -> None:
        self._work = self._helper.submit(function, *arguments), take

    def _take_search(self, anew: bool, found: Knowledge | list[np.ndarray] | None) -> None:
        self._looked_again = self._frame
        if anew:
            self._looked_anew = self._frame
        if isinstance(found, Knowledge):
            if self._is_better(found):
                self._meet(found)
        elif found and self.known and self._since(self._clear_at) >= LOOK_AGAIN / 2:
            self._pursuit = Pursuit(self.known.glasses, found)

    def _is_better(self, found: Knowledge) -> bool:
        if not self.known or self._is_gone():
            return True
        still_leaks = self.meters and self.meters.leak.max() > UNCROSSED and found.see_through == self.known.see_through
        return found.crossed and not self.known.crossed and not still_leaks

    def _take_lesson(self, known: Knowledge | None) -> None:
        assert self._pursuit
        if known is None:
            self._due = self._seen + STUDIES[0]
            return
        if self._lessons < len(STUDIES):
            self._pursuit = Pursuit(known.glasses, self._pursuit.poses)
            self._recent.clear()  # Their outlines are those of the old shape.
        self.known, self._lessons = known, self._lessons + 1
        self._due = self._seen + (STUDIES[self._lessons] if self._lessons < len(STUDIES) else round(LATER * self._fps))
        if self._lessons == len(STUDIES):
            self._samples.clear()

    def _since(self, frame: float) -> float:
        return (self._frame - frame) / self._fps


def _copies(shots: Sequence[Shot]) -> list[Shot]:
    """The caller may reuse its arrays before the helper has been sent them."""
    return [Shot(tuple(plane.copy() for plane in shot.planes), shot.format) for shot in shots]
