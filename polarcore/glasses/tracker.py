"""Outlines and their status for consecutive frames of one view."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from polarcore.glasses.cover import covered, crossed_rays, may_be_crossed, rim_tones
from polarcore.glasses.fit import FINE, NEAR, Fit, best_fit, fit_pose
from polarcore.glasses.follow import WELL_FITTED, refit
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import RAYS, Outlines, faces_camera, pose_from_outlines, size_of
from polarcore.glasses.steady import steady_poses
from polarcore.glasses.stretches import stretches
from polarcore.glasses.strips import STEP
from polarcore.glasses.study import Glasses, Glimpse

LOOK_BACK = 8
"""Frames that are tried again when the glasses are found after them."""
BETTER = 1.15
"""How many times better a fit must be to displace one that continues its neighbour."""
LONGEST_DOUBT = 4
"""Frames in a row in which a lens may show poorly, with no sign of a cover, and still be used."""
FAINT = 0.35
"""The share of their usual support below which glasses are not there at all."""
BLURRING = 0.08
"""The movement in a frame, as a share of the size, that can wipe out a rim as a cover does."""
MOSTLY_SHOWN = 0.7
COVER_REACH = 20
"""Frames from a clear sight of a lens within which a cover's own pixels can be told. No more than a block's halo."""
SNAP = 0.025
"""How far, as a share of the size, a drawn outline may move onto the rim. Any further, and it stands as drawn."""


class Status(IntEnum):
    USABLE = 0
    NOT_FOUND = 1
    COVERED = 2
    TURNED_AWAY = 3


def paintable(status: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """(frame, lens): usable, or covered in so small a part, and so lately clear, that the rest can be enhanced."""
    clear = status == Status.USABLE
    in_part = (status == Status.COVERED) & (confidence > MOSTLY_SHOWN)
    return binary_dilation(clear, np.ones((3, 1)), iterations=COVER_REACH, mask=in_part)


class Tracks(NamedTuple):
    outline: np.ndarray
    confidence: np.ndarray
    status: np.ndarray


@dataclass(frozen=True, eq=False)
class _Measured:
    fit: Fit
    crossed: np.ndarray
    inside: np.ndarray
    """For each lens, whether all of it is in the window."""
    shown: np.ndarray
    """For each lens, whether it was found."""
    drawn: bool = False
    motion: np.ndarray | float = 0
    """Pixels (xy) since the frame before, if that is known."""

    @property
    def whole(self) -> bool:
        return bool(self.shown.all())


class Tracker:
    """Takes one view's frames in order. With a `memory`, only so many of the latest are kept."""

    def __init__(self, glasses: Glasses, memory: int | None = None) -> None:
        self.glasses = glasses
        self._measured: deque[_Measured | None] = deque(maxlen=memory)
        self._decoded: deque[bool] = deque(maxlen=memory)
        self._recent: deque[Glimpse] = deque(maxlen=min(LOOK_BACK + 1, memory or LOOK_BACK + 1))

    def add(self, glimpse: Glimpse, drawn: Outlines | None = None) -> None:
        if glimpse.shot and drawn is not None:
            self._measured.append(_measure_drawn(self.glasses, glimpse.shot, drawn))
        else:
            before = (self._recent[-1], self._measured[-1]) if self._recent else (glimpse, None)
            self._measured.append(_measure(self.glasses, glimpse, *before))
        self._recent.append(glimpse)
        self._decoded.append(glimpse.shot is not None)
        _look_back(self.glasses, self._recent, self._measured)

    def tracks(self) -> Tracks:
        """Of the frames that are kept. Those of the last few may still change as more are added."""
        tracks = _conclude(self.glasses, list(self._measured))
        drawn = [k for k, frame in enumerate(self._measured) if frame and frame.drawn]
        _widen_cover(tracks.status, np.array(self._decoded), drawn)
        return tracks


def track_frames(glasses: Glasses, glimpses: Iterable[Glimpse], corrections: Mapping[int, Outlines]) -> Tracks:
    """Track consecutive frames. `corrections` are drawn outlines, by position among the frames."""
    tracker = Tracker(glasses)
    for k, glimpse in enumerate(glimpses):
        tracker.add(glimpse, corrections.get(k))
    return tracker.tracks()


def _look_back(glasses: Glasses, recent: Sequence[Glimpse], measured: deque[_Measured | None]) -> None:
    """A frame that fits much better than the one before can often be followed back through those that failed."""
    for back in range(2, len(recent) + 1):
        later, earlier = measured[1 - back], measured[-back]
        if not (later and later.whole) or (earlier and (earlier.drawn or BETTER * earlier.fit.merit > later.fit.merit)):
            return
        again = _measure(glasses, recent[-back], recent[1 - back], later)
        if not again or (earlier and again.fit.merit < BETTER * earlier.fit.merit):
            return
        measured[-back] = again


def _measure(glasses: Glasses, glimpse: Glimpse, beside: Glimpse, known: _Measured | None) -> _Measured | None:
    """Start from the pose `known` for the frame `beside`. Only if that fits worse than it did, try harder."""
    (shot, guess), rim, target = glimpse, glasses.rim, glasses.target
    if shot is None or (guess is None and not (known and known.shown.any())):
        return None
    fits = []
    if known:
        motion = np.zeros(2) if guess is None or beside.guess is None else guess[0] - beside.guess[0]
        followed, coasting = (np.vstack([known.fit.pose[0] + by, known.fit.pose[1:]]) for by in (motion, known.motion))
        picture = shot.around(followed)
        enough = np.maximum(0.93 * known.fit.support, WELL_FITTED * target.support)
        # A calm head is just where it was heading, and needs no search.
        for pose, reaches, limit in ((coasting, FINE, 0.7 * FINE[0] * STEP), (followed, NEAR, np.inf)):
            fit = fit_pose(rim, target.look, picture, pose, reaches)
            if (fit.support > enough).all() and np.abs(rim.terms @ (fit.pose - pose)).max() < limit * size_of(pose):
                return replace(_examine(glasses, shot, picture, fit), motion=fit.pose[0] - known.fit.pose[0])
        # The follower may have slipped.
        fits.append(best_fit(fit, refit(rim, target, shot, known.fit.pose)))
    if guess is not None:
        fits.append(refit(rim, target, shot, guess))
    fit = best_fit(*fits)
    if known and known.whole and fit.merit < BETTER * fits[0].merit:
        fit = fits[0]
    return _examine(glasses, shot, shot.around(fit.pose), fit) if fit.merit > FAINT * target.support.mean() else None


def _measure_drawn(glasses: Glasses, shot: Shot, drawn: Outlines) -> _Measured:
    rim, look, pose = glasses.rim, glasses.target.look, pose_from_outlines(glasses.rim, drawn)
    picture = shot.around(pose)
    fit = fit_pose(rim, look, picture, pose, NEAR)
    moved = np.linalg.norm(rim.outlines(fit.pose) - rim.outlines(pose), axis=-1).mean()
    if moved > SNAP * size_of(pose) or not glasses.target.shown(fit).all():
        fit = replace(fit_pose(rim, look, picture, pose, FINE), pose=pose, information=1e6 * np.eye(pose.size))
    return replace(_examine(glasses, shot, picture, fit), drawn=True, shown=np.ones(2, bool))


def _examine(glasses: Glasses, shot: Shot, picture: Picture, fit: Fit) -> _Measured:
    outlines = glasses.rim.outlines(fit.pose) - shot.origin
    inside = ((outlines >= 0) & (outlines <= np.subtract(shot.shape, 1))).all(axis=(1, 2))
    crossed = np.zeros((2, RAYS), bool)
    if glasses.tones.size and may_be_crossed(fit):
        crossed = crossed_rays(rim_tones(glasses.rim, glasses.target.look, picture, fit.pose), glasses.tones, fit)
    return _Measured(fit, crossed, inside, glasses.target.shown(fit))


def _conclude(glasses: Glasses, measured: Sequence[_Measured | None]) -> Tracks:
    count = len(measured)
    outline = np.full((count, 2, RAYS // 2, 2), np.nan, np.float32)
    tracks = Tracks(outline, np.zeros((count, 2), np.float32), np.full((count, 2), Status.NOT_FOUND, np.uint8))
    seen = np.array([frame is not None for frame in measured], bool)
    found = seen & _bridged(np.array([frame is not None and frame.shown.any() for frame in measured], bool))
    for stretch in stretches(found):
        start, stop = stretch.start, stretch.stop
        run = [frame for frame in measured[start:stop] if frame]
        # A frame in doubt takes its pose from its neighbours.
        information = np.array([frame.fit.information * (1 if frame.shown.any() else 1e-3) for frame in run])
        poses = steady_poses(np.array([frame.fit.pose for frame in run]), information)
        tracks.outline[start:stop] = [glasses.rim.outlines(pose) for pose in poses]
        tracks.confidence[start:stop] = np.minimum([frame.fit.support / glasses.target.support for frame in run], 1)
        tracks.status[start:stop] = _statuses(run)
    return tracks


def _bridged(sure: np.ndarray) -> np.ndarray:
    """`sure` (frame,), with its short gaps closed. One that is open at an end may be half as long."""
    closed = sure.copy()
    for gap in stretches(~sure):
        sides = (gap.start > 0) + (gap.stop < len(sure))
        closed[gap] = 2 * len(gap) <= sides * LONGEST_DOUBT
    return closed


def _widen_cover(status: np.ndarray, decoded: np.ndarray, drawn: list[int]) -> None:
    """Just before and after it hides a lens, a hand may touch it by less than can be seen."""
    hidden = np.pad(np.isin(status, (Status.COVERED, Status.NOT_FOUND)) & decoded[:, None], ((1, 1), (0, 0)))
    beside = (hidden[:-2] | hidden[2:]) & (status == Status.USABLE)
    beside[drawn] = False
    status[beside] = Status.COVERED


def _statuses(run: Sequence[_Measured]) -> np.ndarray:
    shown = np.array([frame.shown for frame in run])
    places = np.array([frame.fit.pose[0] / size_of(run[0].fit.pose) for frame in run])
    sharp = np.hypot(*np.gradient(places, axis=0).T) < BLURRING if len(run) > 1 else np.ones(1, bool)
    hidden = covered(np.array([frame.crossed for frame in run]) & sharp[:, None, None]) | ~np.apply_along_axis(
        _bridged, 0, shown
    )
    status = np.where(hidden, Status.COVERED, Status.USABLE)
    status[[not faces_camera(frame.fit.pose) for frame in run]] = Status.TURNED_AWAY
    status[[frame.drawn for frame in run]] = Status.USABLE
    status[~np.array([frame.inside for frame in run])] = Status.TURNED_AWAY
    return status
