"""Outlines and their status for consecutive frames of one view."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from polarcore.glasses.cover import covered, hidden_rays, lost_edges
from polarcore.glasses.fit import FINE, NEAR, Fit, best_fit, fit_pose
from polarcore.glasses.follow import refit
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import RAYS, Outlines, faces_camera, pose_from_outlines, size_of
from polarcore.glasses.steady import steady_poses
from polarcore.glasses.stretches import stretches
from polarcore.glasses.study import Glasses, Glimpse

LOOK_BACK = 8
"""Frames that are tried again when the glasses are found after them."""
BETTER = 1.15
"""How many times better a fit must be to displace one that continues its neighbour."""
SHUTTER = 0.5
"""The share of a frame's motion that is taken to blur it."""
SNAP = 0.025
"""How far, as a share of the size, a drawn outline may move onto the rim. Any further, and it stands as drawn."""


class Status(IntEnum):
    USABLE = 0
    NOT_FOUND = 1
    COVERED = 2
    TURNED_AWAY = 3


class Tracks(NamedTuple):
    outline: np.ndarray
    confidence: np.ndarray
    status: np.ndarray


@dataclass(frozen=True, eq=False)
class _Measured:
    fit: Fit
    hidden: np.ndarray
    inside: np.ndarray
    """For each lens, whether all of it is in the window."""
    blur: float
    whole: bool
    """Whether both lenses were found."""
    drawn: bool = False


def track_frames(glasses: Glasses, glimpses: Iterable[Glimpse], corrections: Mapping[int, Outlines]) -> Tracks:
    """Track consecutive frames. `corrections` are drawn outlines, by position among the frames."""
    measured: list[_Measured | None] = []
    decoded: list[bool] = []
    recent: deque[Glimpse] = deque(maxlen=LOOK_BACK + 1)
    for k, glimpse in enumerate(glimpses):
        if glimpse.shot and k in corrections:
            measured.append(_measure_drawn(glasses, glimpse.shot, corrections[k]))
        else:
            measured.append(_measure(glasses, glimpse, *((recent[-1], measured[-1]) if k else (glimpse, None))))
        recent.append(glimpse)
        decoded.append(glimpse.shot is not None)
        _look_back(glasses, recent, measured)
    tracks = _conclude(glasses, measured)
    _widen_cover(tracks.status, np.array(decoded), [k for k in corrections if decoded[k]])
    return tracks


def _look_back(glasses: Glasses, recent: Sequence[Glimpse], measured: list[_Measured | None]) -> None:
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
    if shot is None or (guess is None and known is None):
        return None
    motion = np.zeros(2) if guess is None or beside.guess is None else guess[0] - beside.guess[0]
    blur, fits, colour = SHUTTER * float(np.hypot(*motion)), [], known.fit.colour if known else None
    if known:
        pose = np.vstack([known.fit.pose[0] + motion, known.fit.pose[1:]])
        picture = shot.around(pose, 0.15)
        fits.append(fit_pose(rim, picture, pose, NEAR, colour, blur))
        if (fits[0].support > np.maximum(0.93 * known.fit.support, 0.7 * target.support)).all():
            return _examine(glasses, shot, picture, fits[0], blur)
        # The follower may have slipped.
        fits[0] = best_fit(fits[0], fit_pose(rim, shot.around(known.fit.pose), known.fit.pose, NEAR, colour, blur))
        fits.append(refit(rim, target, shot, fits[0].pose, colour, blur))
    if guess is not None:
        fits.append(refit(rim, target, shot, guess, colour, blur, thorough=known is None or known.whole))
    fit = best_fit(*fits)
    if known and fit.merit < BETTER * fits[0].merit:
        fit = fits[0]
    return _examine(glasses, shot, shot.around(fit.pose), fit, blur) if target.shown(fit).any() else None


def _measure_drawn(glasses: Glasses, shot: Shot, drawn: Outlines) -> _Measured:
    rim, pose = glasses.rim, pose_from_outlines(glasses.rim, drawn)
    picture = shot.around(pose)
    fit = fit_pose(rim, picture, pose, NEAR)
    moved = np.linalg.norm(rim.outlines(fit.pose) - rim.outlines(pose), axis=-1).mean()
    if moved > SNAP * size_of(pose) or not glasses.target.shown(fit).all():
        fit = replace(fit_pose(rim, picture, pose, FINE), pose=pose, information=1e6 * np.eye(pose.size))
    return replace(_examine(glasses, shot, picture, fit, 0), drawn=True, whole=True)


def _examine(glasses: Glasses, shot: Shot, picture: Picture, fit: Fit, blur: float) -> _Measured:
    outlines = glasses.rim.outlines(fit.pose) - shot.origin
    inside = ((outlines >= 0) & (outlines <= np.subtract(shot.shape, 1))).all(axis=(1, 2))
    return _Measured(fit, hidden_rays(glasses.rim, picture, fit), inside, blur, bool(glasses.target.shown(fit).all()))


def _conclude(glasses: Glasses, measured: Sequence[_Measured | None]) -> Tracks:
    count = len(measured)
    outline = np.full((count, 2, RAYS // 2, 2), np.nan, np.float32)
    tracks = Tracks(outline, np.zeros((count, 2), np.float32), np.full((count, 2), Status.NOT_FOUND, np.uint8))
    for stretch in stretches(np.array([frame is not None for frame in measured], bool)):
        start, stop = stretch.start, stretch.stop
        run = [frame for frame in measured[start:stop] if frame]
        poses = steady_poses(np.array([f.fit.pose for f in run]), np.array([f.fit.information for f in run]))
        tracks.outline[start:stop] = [glasses.rim.outlines(pose) for pose in poses]
        tracks.confidence[start:stop] = np.minimum(
            [frame.fit.support / np.maximum(glasses.target.support, 0.2) for frame in run], 1
        )
        tracks.status[start:stop] = _statuses(glasses, run)
    return tracks


def _widen_cover(status: np.ndarray, decoded: np.ndarray, drawn: list[int]) -> None:
    """Just before and after it hides a lens, a hand may touch it by less than can be seen."""
    hidden = np.pad(np.isin(status, (Status.COVERED, Status.NOT_FOUND)) & decoded[:, None], ((1, 1), (0, 0)))
    beside = (hidden[:-2] | hidden[2:]) & (status == Status.USABLE)
    beside[drawn] = False
    status[beside] = Status.COVERED


def _statuses(glasses: Glasses, run: Sequence[_Measured]) -> np.ndarray:
    lens = glasses.clear_lens
    hidden = covered(np.array([frame.hidden for frame in run]), glasses.ornaments)
    sharp = [frame.blur < 0.5 * glasses.rim.usual_width * size_of(frame.fit.pose) for frame in run]
    hidden[:, lens] |= lost_edges(np.array([frame.fit.weight[:, lens] for frame in run]), glasses.steady) & sharp
    hidden |= ~np.array([glasses.target.shown(frame.fit) for frame in run])
    status = np.where(hidden, Status.COVERED, Status.USABLE)
    status[[not faces_camera(frame.fit.pose) for frame in run]] = Status.TURNED_AWAY
    status[[frame.drawn for frame in run]] = Status.USABLE
    status[~np.array([frame.inside for frame in run])] = Status.TURNED_AWAY
    return status
