"""Keeping hold of the glasses in both views, frame by frame, with the batch's follower and tracker."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polarcore.glasses.follow import Follower, window_for
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, size_of
from polarcore.glasses.study import Glasses, Glimpse
from polarcore.glasses.tracker import COVER_REACH, Status, Tracker, paintable

MEMORY = 8  # frames that steady a pose


@dataclass(frozen=True)
class Sight:
    """The glasses in one pair of frames."""

    shots: list[Shot]  # a window of each view
    poses: list[np.ndarray]  # where they are or, if they are not found, were
    outlines: np.ndarray  # (view, lens, point, xy); NaN where they are not found
    status: np.ndarray  # (view, lens)
    paintable: np.ndarray  # (lens,): usable, or only in part and only lately covered
    borrowed: np.ndarray  # (view,): as in `Footage`

    @property
    def found(self) -> bool:
        return bool((self.status != Status.NOT_FOUND).all())

    @property
    def usable(self) -> np.ndarray:
        """For each lens."""
        return (self.status == Status.USABLE).all(0)

    def glimpse(self, view: int) -> Glimpse:
        return Glimpse(self.shots[view], self.poses[view])


class Pursuit:
    """Never searches a whole frame, which would stall the picture: it looks where the glasses were last."""

    def __init__(self, glasses: Sequence[Glasses], poses: Sequence[np.ndarray]) -> None:
        self.glasses, self.poses = glasses, list(poses)
        self._followers = [Follower(one.rim, one.target) for one in glasses]
        self._trackers = [Tracker(one, MEMORY) for one in glasses]
        self._velocities = np.zeros((2, 2))
        self._lately = [deque[tuple[np.ndarray, np.ndarray]](maxlen=COVER_REACH + 1) for _ in glasses]
        self._to_pose = np.linalg.pinv(glasses[0].rim.outlines(np.eye(TERMS)).reshape(-1, TERMS))

    def see(self, shots: Sequence[Shot], borrowed: np.ndarray) -> Sight:
        windows, outlines, status = zip(*(self._track(view, shot) for view, shot in enumerate(shots)), strict=True)
        left, right = (paintable(*map(np.array, zip(*lately, strict=True)))[-1] for lately in self._lately)
        return Sight(list(windows), list(self.poses), np.array(outlines), np.array(status), left & right, borrowed)

    def _track(self, view: int, shot: Shot) -> tuple[Shot, np.ndarray, np.ndarray]:
        before, tracker = self.poses[view], self._trackers[view]
        guess = self._followers[view].shift(shot, before, self._velocities[view])
        part = shot.window(guess[0], window_for(size_of(guess)))
        window = Shot(tuple(plane.copy() for plane in part.planes), part.format, part.origin)
        tracker.add(Glimpse(window, guess))
        tracks = tracker.tracks()
        outlines, status = tracks.outline[-1], tracks.status[-1]
        self._lately[view].append((status, tracks.confidence[-1]))
        if (status != Status.NOT_FOUND).all():
            self.poses[view] = self._to_pose @ outlines.reshape(-1, 2)
        self._velocities[view] = self.poses[view][0] - before[0]
        return window, outlines, status
