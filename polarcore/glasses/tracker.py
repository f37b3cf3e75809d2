"""Outlines and their status for consecutive frames of one view."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from polarcore.glasses.cover import covered, hidden_rays, lost_edges
from polarcore.glasses.fit import FINE, NEAR, WIDE, Fit, fit_pose
from polarcore.glasses.follow import Target
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import RAYS, Outlines, Rim, pose_from_outlines, size_of
from polarcore.glasses.shape import learn_shape
from polarcore.glasses.steady import steady_poses

TURNED = 0.68
"""Foreshortening, across or down, past which the head counts as turned away: about 47 degrees."""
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


class Glimpse(NamedTuple):
    """A frame and what is known of it before tracking."""

    shot: Shot | None
    """None for a damaged frame."""
    guess: np.ndarray | None
    """The follower's pose, or None where it saw no glasses."""


@dataclass(frozen=True, eq=False)
class Glasses:
    """All that is known of the glasses in one view."""

    rim: Rim
    target: Target
    clear_lens: int
    ornaments: np.ndarray
    """(lens, ray): where markers, hinges or logos interrupt the rim's colour."""
    steady: np.ndarray
    """(ray,): where the clear lens nearly always shows an edge."""

    def to_json(self) -> dict[str, Any]:
        masks = {"ornaments": self.ornaments.tolist(), "steady": self.steady.tolist()}
        return {"rim": self.rim.to_json(), "target": self.target.to_json(), "clear_lens": self.clear_lens, **masks}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> Glasses:
        rim, target = Rim.from_json(saved["rim"]), Target.from_json(saved["target"])
        return Glasses(rim, target, saved["clear_lens"], np.array(saved["ornaments"]), np.array(saved["steady"]))


@dataclass(frozen=True, eq=False)
class _Measured:
    fit: Fit
    hidden: np.ndarray
    inside: np.ndarray
    """For each lens, whether all of it is in the window."""
    blur: float
    drawn: bool = False


def study_glasses(
    rim: Rim, targets: Sequence[Target], see_through: Sequence[int], samples: Sequence[Sequence[Glimpse]]
) -> list[Glasses]:
    """Refine the shape on sample frames of both views, and learn what its rim looks like when nothing hides it."""
    clear = [_clear_sights(rim, target, glimpses) for target, glimpses in zip(targets, samples, strict=True)]
    pictures, poses = [picture for view in clear for picture, _ in view], [pose for view in clear for _, pose in view]
    fits: list[Fit] = []
    if pictures:
        rim, fits = learn_shape(rim, pictures, poses, rough=False)
    hidden = [hidden_rays(rim, picture, fit) for picture, fit in zip(pictures, fits, strict=True)]
    ornaments = np.mean(hidden, axis=0) > 0.5 if hidden else np.zeros((2, RAYS), bool)
    studied = []
    for target, lens, own in zip(targets, see_through, (fits[: len(clear[0])], fits[len(clear[0]) :]), strict=True):
        steady = np.zeros(RAYS, bool)
        if own:
            target = replace(target, support=np.median([fit.support for fit in own], axis=0))
            steady = np.quantile([fit.weight[0, lens] for fit in own], 0.3, axis=0) > 0.5
        studied.append(Glasses(rim, target, lens, ornaments, steady))
    return studied


def _clear_sights(rim: Rim, target: Target, glimpses: Sequence[Glimpse]) -> list[tuple[Picture, np.ndarray]]:
    sights = []
    for shot, guess in glimpses:
        if shot and guess is not None:
            picture = shot.around(guess, 0.35)
            fit = fit_pose(rim, picture, guess, WIDE)
            if target.shown(fit).all() and _faces_camera(fit.pose):
                sights.append((fit.weight.mean(), picture, fit.pose))
    least = 0.85 * np.median([sight[0] for sight in sights]) if sights else 0
    return [(picture, pose) for weight, picture, pose in sights if weight >= least]


def track_frames(glasses: Glasses, glimpses: Iterable[Glimpse], corrections: Mapping[int, Outlines]) -> Tracks:
    """Track consecutive frames. `corrections` are drawn outlines, by position among the frames."""
    measured: list[_Measured | None] = []
    previous_guess = None
    for k, (shot, guess) in enumerate(glimpses):
        before = measured[-1] if measured else None
        if shot and k in corrections:
            measured.append(_measure_drawn(glasses, shot, corrections[k]))
        elif shot:
            motion = np.zeros(2) if guess is None or previous_guess is None else guess[0] - previous_guess[0]
            measured.append(_measure(glasses, shot, guess, before.fit if before else None, motion))
        else:
            measured.append(None)
        previous_guess = guess
    return _conclude(glasses, measured)


def _measure(
    glasses: Glasses, shot: Shot, guess: np.ndarray | None, before: Fit | None, motion: np.ndarray
) -> _Measured | None:
    """Start from the last frame's pose. Only if that fits worse than it did, start again from the follower's."""
    rim, best, blur = glasses.rim, None, SHUTTER * float(np.hypot(*motion))
    if before:
        pose = np.vstack([before.pose[0] + motion, before.pose[1:]])
        picture = shot.around(pose, 0.15)
        best = fit_pose(rim, picture, pose, NEAR, before.colour, blur), picture
    if not (best and before and _holds_up(best[0], before, glasses.target)):
        starts = [] if guess is None else [(guess, WIDE)]
        for pose, reaches in [*starts, *([(best[0].pose, WIDE)] if best else [])]:
            picture = shot.around(pose)
            fit = fit_pose(rim, picture, pose, reaches, before.colour if before else None, blur)
            if not best or fit.weight.mean() > best[0].weight.mean():
                best = fit, picture
    if not best or not glasses.target.shown(best[0]).any():
        return None
    return _examine(rim, shot, best[1], best[0], blur)


def _holds_up(fit: Fit, before: Fit, target: Target) -> bool:
    return bool((fit.support > 0.9 * before.support).all() and (fit.support > 0.75 * target.support).all())


def _measure_drawn(glasses: Glasses, shot: Shot, drawn: Outlines) -> _Measured:
    rim, pose = glasses.rim, pose_from_outlines(glasses.rim, drawn)
    picture = shot.around(pose)
    fit = fit_pose(rim, picture, pose, NEAR)
    moved = np.linalg.norm(rim.outlines(fit.pose) - rim.outlines(pose), axis=-1).mean()
    if moved > SNAP * size_of(pose) or not glasses.target.shown(fit).all():
        fit = replace(fit_pose(rim, picture, pose, FINE), pose=pose, information=1e6 * np.eye(pose.size))
    return replace(_examine(rim, shot, picture, fit, 0), drawn=True)


def _examine(rim: Rim, shot: Shot, picture: Picture, fit: Fit, blur: float) -> _Measured:
    outlines = rim.outlines(fit.pose) - shot.origin
    inside = ((outlines >= 0) & (outlines <= np.subtract(shot.shape, 1))).all(axis=(1, 2))
    return _Measured(fit, hidden_rays(rim, picture, fit), inside, blur)


def _conclude(glasses: Glasses, measured: Sequence[_Measured | None]) -> Tracks:
    count = len(measured)
    outline = np.full((count, 2, RAYS // 2, 2), np.nan, np.float32)
    tracks = Tracks(outline, np.zeros((count, 2), np.float32), np.full((count, 2), Status.NOT_FOUND, np.uint8))
    changes = np.flatnonzero(np.diff([False, *(frame is not None for frame in measured), False]))
    for start, stop in changes.reshape(-1, 2):
        run = [frame for frame in measured[start:stop] if frame]
        poses = steady_poses(np.array([f.fit.pose for f in run]), np.array([f.fit.information for f in run]))
        tracks.outline[start:stop] = [glasses.rim.outlines(pose) for pose in poses]
        tracks.confidence[start:stop] = np.minimum(
            [frame.fit.support / np.maximum(glasses.target.support, 0.2) for frame in run], 1
        )
        tracks.status[start:stop] = _statuses(glasses, run)
    return tracks


def _statuses(glasses: Glasses, run: Sequence[_Measured]) -> np.ndarray:
    lens = glasses.clear_lens
    hidden = covered(np.array([frame.hidden for frame in run]), glasses.ornaments)
    sharp = [frame.blur < 0.5 * glasses.rim.usual_width * size_of(frame.fit.pose) for frame in run]
    hidden[:, lens] |= lost_edges(np.array([frame.fit.weight[:, lens] for frame in run]), glasses.steady) & sharp
    hidden |= ~np.array([glasses.target.shown(frame.fit) for frame in run])
    status = np.where(hidden, Status.COVERED, Status.USABLE)
    status[[not _faces_camera(frame.fit.pose) for frame in run]] = Status.TURNED_AWAY
    status[[frame.drawn for frame in run]] = Status.USABLE
    status[~np.array([frame.inside for frame in run])] = Status.TURNED_AWAY
    return status


def _faces_camera(pose: np.ndarray) -> bool:
    across, down = np.hypot(*pose[1]), np.hypot(*pose[2])
    return bool(TURNED < across / down < 1 / TURNED)
