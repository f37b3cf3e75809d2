"""What the whole clip says about the glasses: their exact shape, and how their rim looks when nothing hides it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polarcore.glasses.cover import rim_tones
from polarcore.glasses.fit import FINE, NEAR, Fit, fit_pose
from polarcore.glasses.follow import Target, refit
from polarcore.glasses.glass import find_glass
from polarcore.glasses.look import RimLook
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import TERMS, Rim, faces_camera, plain_pose, pose_terms, size_of
from polarcore.model.stacks import pixel_positions

SAMPLES = 24
"""Frames of each view that are worth studying."""
DARK_SHARE = 0.35
"""The quantile over time that is taken of the glasses held still. Glare only adds light, and moves."""
LARGEST_STILL = 170
"""The glasses' greatest size, in pixels, when they are held still."""
_HALF = np.array([1.35, 0.85])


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
    tones: np.ndarray
    """The usual `rim_tones`."""

    def to_json(self) -> dict[str, Any]:
        tones = self.tones.astype(float).round(3).tolist()
        return {"rim": self.rim.to_json(), "target": self.target.to_json(), "tones": tones}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> Glasses:
        tones = np.array(saved["tones"], np.float32)
        return Glasses(Rim.from_json(saved["rim"]), Target.from_json(saved["target"]), tones)


class _Sights(NamedTuple):
    pictures: list[Picture]
    poses: list[np.ndarray]


def study_glasses(
    rim: Rim, targets: Sequence[Target], see_through: Sequence[int], samples: Sequence[Sequence[Glimpse]]
) -> list[Glasses]:
    """Hold the glasses still in sample frames of both views, find the glass there, and learn the rim's look."""
    views = [_clear_sights(rim, target, glimpses) for target, glimpses in zip(targets, samples, strict=True)]
    if all(view.pictures for view in views):
        for rough in (True, False):
            rim, views = _reshape(rim, [_settle(rim, view) for view in views], see_through, rough)
    return [_describe(rim, target, view) for target, view in zip(targets, views, strict=True)]


def _clear_sights(rim: Rim, target: Target, glimpses: Sequence[Glimpse]) -> _Sights:
    """The samples that show both lenses. The survey's look comes from one frame, so a better one is tried too."""
    seen = [(shot, guess) for shot, guess in glimpses if shot and guess is not None]
    pictures, sights = [shot.around(guess, 0.45) for shot, guess in seen], _Sights([], [])
    for _ in range(2):
        fits = [refit(rim, target, shot, guess) for shot, guess in seen]
        if not (clear := _clearest(fits)):
            break
        sights = _Sights([pictures[k] for k in clear], [fits[k].pose for k in clear])
        target = replace(target, look=RimLook.learn(rim, *sights), support=np.full(2, 0.85))
    return sights


def _clearest(fits: Sequence[Fit]) -> list[int]:
    worst = [fit.support.min() * faces_camera(fit.pose) for fit in fits]
    return [k for k, support in enumerate(worst) if support > 0.8 * np.quantile(worst, 0.75)]


def _settle(rim: Rim, view: _Sights) -> _Sights:
    look = RimLook.learn(rim, *view)
    return _Sights(view.pictures, [fit_pose(rim, look, *sight, NEAR).pose for sight in zip(*view, strict=True)])


def _reshape(rim: Rim, views: list[_Sights], see_through: Sequence[int], rough: bool) -> tuple[Rim, list[_Sights]]:
    size = min(1.2 * np.median([size_of(pose) for pose in views[0].poses]), LARGEST_STILL)
    upright = plain_pose(_HALF * size, size, 0)
    terms = pose_terms(pixel_positions(tuple(np.rint(2 * _HALF[::-1] * size).astype(int))) / size - _HALF)
    stills = [_hold_still(terms, view) for view in views]
    rim, poses = find_glass(rim, stills, [upright] * 2, see_through, rough=rough)
    # Two loops leave some of a pose's terms open, so points beside them are carried over too.
    points = pose_terms(rim.beyond(np.array([0, 0.1]).reshape(2, 1, 1))).reshape(-1, TERMS)
    changes = [np.linalg.lstsq(points, pose_terms(points @ pose / size - _HALF))[0] for pose in poses]
    return rim, [
        _Sights(view.pictures, [change @ pose for pose in view.poses])
        for view, change in zip(views, changes, strict=True)
    ]


def _hold_still(terms: np.ndarray, view: _Sights) -> Picture:
    flat = terms.astype(np.float32).reshape(-1, TERMS)
    places = ((flat @ pose.astype(np.float32)).reshape(*terms.shape[:2], 2) for pose in view.poses)
    held = np.stack([picture.light_at(where) for picture, where in zip(view.pictures, places, strict=True)], axis=-1)
    held.sort(axis=-1)
    middle = DARK_SHARE * len(view.poses)
    return Picture(held[..., int(0.4 * middle) : int(1.6 * middle) + 1].mean(axis=-1))


def _describe(rim: Rim, target: Target, view: _Sights) -> Glasses:
    if not view.pictures:
        return Glasses(rim, target, np.zeros(0, np.float32))
    look = RimLook.learn(rim, *view)
    support = np.median([fit_pose(rim, look, *sight, FINE).support for sight in zip(*view, strict=True)], axis=0)
    tones = np.median([rim_tones(rim, look, *sight) for sight in zip(*view, strict=True)], axis=0)
    # A look fits the frames that it was learnt from a little better than others.
    return Glasses(rim, replace(target, look=look, support=np.minimum(support, 0.9)), tones)
