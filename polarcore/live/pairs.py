"""Pairing the two views' frames by their times, as they arrive."""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from polarcore.glasses.picture import Shot

TOLERANCE = 0.6  # frame times. Over a half, so that shutters half a frame apart keep to the partners that they have
PATIENCE = 2.5  # frame times that a frame waits for its partner
STALE = 1.7  # frame times after which a pair gives way to a newer one
LONGEST_QUEUE = 4  # frames of a view, unpaced
MOST_WAITING = 2.0  # seconds of a view's frames, paced


@dataclass(frozen=True)
class Arrival:
    shot: Shot
    time: float  # when it was shot, in seconds on a clock that both views share
    arrived: float  # by `time.monotonic`


@dataclass(frozen=True)
class Pair:
    """A frame of each view. Where one has no frame of this moment, its nearest stands in."""

    frames: tuple[Arrival, Arrival]
    own: tuple[bool, bool]
    borrowed: np.ndarray  # as in `Footage`

    @property
    def shots(self) -> list[Shot]:
        return [frame.shot for frame in self.frames]

    @property
    def time(self) -> float:
        return self.frames[self.own.index(True)].time

    @property
    def arrived(self) -> float:
        """When the first of its own frames did."""
        return min(frame.arrived for frame, own in zip(self.frames, self.own, strict=True) if own)


class Pairer:
    """Sources `put` and one thread `take`s. Paced, nothing waits long: what is late is dropped. Unpaced, nothing is.

    `offset` is the seconds by which one view's frames may arrive before their partners.
    """

    def __init__(self, fps: float, *, paced: bool, offset: float = 0) -> None:
        self._period, self._paced, self._early = 1 / fps, paced, abs(offset)
        self._queues: tuple[deque[Arrival], ...] = deque(), deque()
        self._last: list[Arrival | None] = [None, None]
        self._ended, self._closed, self._time = [False, False], False, -np.inf
        self._changed = threading.Condition()
        self.received = self.dropped = 0  # frames, of both views

    def put(self, view: int, frame: Arrival) -> None:
        with self._changed:
            queue = self._queues[view]
            self._changed.wait_for(lambda: self._paced or self._closed or len(queue) < LONGEST_QUEUE)
            queue.append(frame)
            self.received += 1
            if len(queue) > max(MOST_WAITING / self._period, LONGEST_QUEUE):
                queue.popleft()
                self.dropped += 1
            self._changed.notify_all()

    def end(self, view: int) -> None:
        with self._changed:
            self._ended[view] = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def take(self) -> Pair | None:
        """The next pair, or None when there will be no more."""
        with self._changed:
            while not self._closed and (any(self._queues) or not all(self._ended)):
                if not any(own := self._next()):
                    self._changed.wait(self._period / 4 if any(self._queues) else None)
                    continue
                pair = self._pop(own)
                self._changed.notify_all()
                if pair and not (self._paced and self._is_late(pair)):
                    self._time = pair.time
                    return pair
                self.dropped += sum(own)
        return None

    def _next(self) -> tuple[bool, bool]:
        """Which views' oldest frames make the next pair; neither, if it is too soon to say."""
        left, right = self._queues
        if left and right:
            apart = (right[0].time - left[0].time) / self._period
            return apart > -TOLERANCE, apart < TOLERANCE
        for view, queue in enumerate(self._queues):
            if queue and (self._ended[1 - view] or (self._paced and self._has_waited(queue[0]))):
                return view == 0, view == 1
        return False, False

    def _has_waited(self, frame: Arrival) -> bool:
        return time.monotonic() - frame.arrived > PATIENCE * self._period + self._early

    def _pop(self, own: tuple[bool, bool]) -> Pair | None:
        for view in np.flatnonzero(own):
            self._last[view] = self._queues[view].popleft()
        left, right = (
            last or (queue[0] if queue else None) for last, queue in zip(self._last, self._queues, strict=True)
        )
        if not (left and right):
            return None
        now = (left if own[0] else right).time
        return Pair(
            (left, right),
            own,
            np.rint((np.array([left.time, right.time]) - now) / self._period * np.logical_not(own)).astype(int),
        )

    def _is_late(self, pair: Pair) -> bool:
        """Whether its moment has been shown without it, or it is old and a newer pair is ready."""
        if not all(pair.own) and abs(pair.time - self._time) < TOLERANCE * self._period / 2:
            return True
        ready = max(frame.arrived for frame in pair.frames)
        return time.monotonic() - ready > STALE * self._period and any(self._next())
