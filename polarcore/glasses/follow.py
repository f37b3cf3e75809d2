"""Follow known glasses through whole frames, coarsely and cheaply, and find them again when they are lost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from polarcore.glasses.fit import NEAR, WIDE, Fit, best_fit, fit_pose
from polarcore.glasses.look import RimLook
from polarcore.glasses.orientation import agreement_near, orientation_field
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, Rim, pose_from_centres, pose_from_outlines, pose_terms, size_of
from polarcore.glasses.wearers import locate

SIZE, REACH = 24, 8
"""The glasses' size in the picture that is followed, and how many of its pixels they may move in a frame."""
LEAST_AGREEMENT = 0.25
SHOWN, CLEARLY_SHOWN, WELL_FITTED = 0.58, 0.72, 0.85
"""Shares of a lens's usual support. Any busy picture gives nearly half of it."""
WINDOW = (3.6, 2.2)
"""The stored window, in sizes: room for the glasses half as large again, tilted, and the face around them."""


@dataclass(frozen=True, eq=False)
class Target:
    """The wearer to follow, as one frame of one view shows them."""

    frame: int
    pose: np.ndarray
    look: RimLook
    support: np.ndarray
    """How much of each lens's look is seen in a usual frame."""
    others: np.ndarray
    """The poses of other wearers, who must not be taken for this one."""

    def to_json(self) -> dict[str, Any]:
        plain = {name: np.asarray(value).tolist() for name, value in vars(self).items() if name != "look"}
        return plain | {"look": self.look.to_json()}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> Target:
        look, others = RimLook.from_json(saved["look"]), np.reshape(saved["others"], (-1, TERMS, 2))
        return Target(saved["frame"], np.array(saved["pose"]), look, np.array(saved["support"]), others)

    def shown(self, fit: Fit) -> np.ndarray:
        """For each lens, whether the fit has found it. One lens alone is easier to mistake, so it must show better."""
        both = fit.support > SHOWN * self.support
        return both if both.all() else fit.support > CLEARLY_SHOWN * self.support

    def could_be(self, pose: np.ndarray) -> bool:
        distances = np.linalg.norm(np.concatenate([[self.pose], self.others])[:, 0] - pose[0], axis=1)
        return bool(distances.argmin() == 0)


def window_for(size: float) -> tuple[int, int]:
    width, height = (16 * int(np.ceil(side * size / 16)) for side in WINDOW)
    return width, height


def find_all(rim: Rim, target: Target, shot: Shot) -> list[Fit]:
    """Search a whole frame for glasses like the target's. Both lenses must show, or one may be taken for the other."""
    fits = []
    for sketch in locate(shot, size_of(target.pose)):
        lenses = sketch.rim.outlines(sketch.pose) + shot.origin
        starts = pose_from_centres(rim, lenses), pose_from_outlines(rim, lenses)
        picture = shot.around(starts[0], 0.4)
        fits.append(best_fit(*(fit_pose(rim, target.look, picture, start, WIDE) for start in starts)))
    return [fit for fit in fits if (fit.support > CLEARLY_SHOWN * target.support).all()]


def find_target(rim: Rim, target: Target, shot: Shot) -> Fit | None:
    fits = (fit for fit in find_all(rim, target, shot) if target.could_be(fit.pose))
    return max(fits, key=lambda fit: fit.merit, default=None)


def refit(rim: Rim, target: Target, shot: Shot, pose: np.ndarray) -> Fit:
    """Fit from a rough pose, reaching further until the rim shows well."""
    picture = shot.around(pose, 0.35)
    fit = fit_pose(rim, target.look, picture, pose, NEAR)
    for start in (pose, pose_from_centres(rim, rim.outlines(pose))):
        if (fit.support < WELL_FITTED * target.support).any():
            fit = best_fit(fit, fit_pose(rim, target.look, picture, start, WIDE))
    return fit


class Follower:
    """Takes consecutive frames a few at a time. Each is followed by a shift; the last is checked against the rim."""

    def __init__(self, rim: Rim, target: Target) -> None:
        self.rim, self.target = rim, target
        self.pose = target.pose
        self.velocity = np.zeros(2)
        self.middle = pose_terms(rim.beyond(target.look.middle)[:, ::2])
        self.found = self.started = False

    def follow(self, shots: Sequence[Shot], seeds: Mapping[int, np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
        """Each shot's pose, and whether the glasses may be there. `seeds` are poses known by position in `shots`."""
        if not self.started:
            self.started, self.found = True, self._search(shots[0]) or bool(self._check(shots[0]).all())
        poses, present = [], np.full(len(shots), self.found)
        for k, shot in enumerate(shots):
            moved = self.shift(shot, self.pose, self.velocity)
            self.velocity = moved[0] - self.pose[0]
            self.pose = seeds.get(k, moved)
            poses.append(self.pose)
        shown = self._check(shots[-1])
        if not shown.all() and not seeds and self._search(shots[-1]):
            shown[:] = True
            self._follow_back(shots, poses, until_met=self.found)
        self.found = bool(shown.all() or (self.found and shown.any()) or seeds)
        poses[-1] = self.pose
        return poses, present | self.found

    def _follow_back(self, shots: Sequence[Shot], poses: list[np.ndarray], until_met: bool) -> None:
        """Cover the frames between the glasses' return and the search that noticed it."""
        pose, velocity = self.pose, np.zeros(2)
        for k in reversed(range(len(shots) - 1)):
            later, pose = pose, self.shift(shots[k], pose, velocity)
            velocity = pose[0] - later[0]
            if until_met and self.target.shown(self._fit(shots[k], poses[k])).all():
                return
            poses[k] = pose

    def shift(self, shot: Shot, pose: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """The pose moved onto the best match near where it is heading, or left alone if there is none."""
        size, lead = size_of(pose), 0.7 * velocity
        shrink = max(1, round(size / SIZE))
        part = shot.window(pose[0] + lead, (3 * size, 1.8 * size))
        field = orientation_field(part.coarse(shrink), adapting=True)
        middle = self.middle @ pose + lead
        scores = cv2.blur(agreement_near(field, (middle - part.origin + 0.5) / shrink - 0.5, REACH), (2, 2))
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        moved = pose.copy()
        if best > LEAST_AGREEMENT:
            near = np.maximum(scores[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] - 0.7 * best, 0)
            rows, columns = np.indices(near.shape)
            peak = np.array([(near * columns).sum(), (near * rows).sum()]) / near.sum() + (max(x - 1, 0), max(y - 1, 0))
            moved[0] += lead + (peak - REACH - 0.5) * shrink  # An even blur moves the peak by half a pixel.
        return moved

    def _fit(self, shot: Shot, pose: np.ndarray) -> Fit:
        return refit(self.rim, self.target, shot, pose)

    def _check(self, shot: Shot) -> np.ndarray:
        fit = self._fit(shot, self.pose)
        shown = self.target.shown(fit)
        if shown.all():
            self.pose = fit.pose
        return shown

    def _search(self, shot: Shot) -> bool:
        if fit := find_target(self.rim, self.target, shot):
            self.pose, self.velocity = fit.pose, np.zeros(2)
        return fit is not None
