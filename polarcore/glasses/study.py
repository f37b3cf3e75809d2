"""What the whole clip says about the glasses: their exact shape, and how their rim looks when nothing hides it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polarcore.glasses.cover import hidden_rays
from polarcore.glasses.fit import Fit
from polarcore.glasses.follow import Target, refit
from polarcore.glasses.picture import Picture, Shot
from polarcore.glasses.rim import RAYS, Rim, faces_camera
from polarcore.glasses.shape import learn_shape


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


def study_glasses(
    rim: Rim, targets: Sequence[Target], see_through: Sequence[int], samples: Sequence[Sequence[Glimpse]]
) -> list[Glasses]:
    """Refine the shape on sample frames of both views, and learn what its rim looks like when nothing hides it."""
    clear = [_clear_sights(rim, target, glimpses) for target, glimpses in zip(targets, samples, strict=True)]
    pictures, poses = [picture for view in clear for picture, _ in view], [pose for view in clear for _, pose in view]
    fits: list[Fit] = []
    if pictures:
        rim, fits = learn_shape(rim, pictures, poses)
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
            fit = refit(rim, target, shot, guess, thorough=True)
            if target.shown(fit).all() and faces_camera(fit.pose):
                sights.append((fit.merit, picture, fit.pose))
    least = 0.85 * np.median([sight[0] for sight in sights]) if sights else 0
    return [(picture, pose) for weight, picture, pose in sights if weight >= least]
