"""Which lens each camera sees through, and whether the cameras wear crossed filters at all."""

from __future__ import annotations

import numpy as np

from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import MIRRORED, RAYS, Rim, pose_terms
from polarcore.model.colour import LUMA

CROSSED = 0.08
"""The least light, as a share of the skin's, that a lens gains on average in the view that sees through it."""
_INWARD = np.abs(np.arange(RAYS) - RAYS // 2) < 0.38 * RAYS
_FACING_FACE = np.stack([_INWARD[MIRRORED], _INWARD])
"""(lens, ray). Beyond the temples, each view has its own part of the room."""


def crossing(left: np.ndarray, right: np.ndarray) -> tuple[tuple[int, int], float]:
    """From each view's `lens_levels`: the lens that it sees through, and evidence of about 0.3 on the rig, else 0.

    Both views see a lens mirror much the same room, and one of them sees the face as well. Both lenses must show it.
    """
    gains = (left - right) * (1, -1)
    see_through, gains = ((0, 1), gains) if gains.sum() >= 0 else ((1, 0), -gains)
    return see_through, float(min(gains.mean(), 2 * gains.min()))


def lens_levels(rim: Rim, picture: Picture, pose: np.ndarray) -> np.ndarray:
    """The darker half of each lens, since glare can outshine the face, against the cheeks, which cancels exposure."""
    lenses = picture.light_at(pose_terms(within_glass(rim)) @ pose) @ LUMA
    skin = picture.light_at(pose_terms(rim.beyond(0.16)[:, 6:27]) @ pose) @ LUMA
    return np.quantile(lenses, np.linspace(0.05, 0.5, 10), axis=1).mean(axis=0) / (np.median(skin) + 1e-3)


def within_glass(rim: Rim) -> np.ndarray:
    """(lens, point, xy): points spread evenly over the glass, clear of its edge."""
    centres = rim.glass.mean(axis=1, keepdims=True)
    return np.concatenate([centres + (rim.glass - centres) * share for share in np.linspace(0.03, 0.7, 10) ** 0.5], 1)


def surroundings(rim: Rim, picture: Picture, pose: np.ndarray) -> np.ndarray:
    """The rim and the face around it as a unit vector. Its product with another view's is near 1 for one wearer."""
    around = rim.beyond(np.linspace(0.02, 0.32, 12).reshape(-1, 1, 1))
    tones = (picture.tone_at(pose_terms(around) @ pose) @ LUMA)[:, _FACING_FACE]
    tones = tones.reshape(4, 3, -1).mean(axis=1).ravel() - tones.mean()
    return tones / (np.linalg.norm(tones) + 1e-9)
