"""Which lens each camera sees through, and whether the cameras wear crossed filters at all."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from polarcore.glasses.rim import pose_terms
from polarcore.glasses.wearers import Sighting
from polarcore.model.colour import LUMA

CROSSED = 0.12
"""The least light, as a share of the skin's, that a lens gains on average in the view that sees through it."""


def crossing(pair: Sequence[Sighting]) -> tuple[tuple[int, int], float]:
    """The lens that each view sees through, and the evidence: about 0.5 on the rig, and 0 with no filters.

    Both views see a lens mirror much the same room, and one of them sees the face as well. Glare can outshine the
    face, so the views are compared where each lens is darkest. Both lenses must show the face.
    """
    left, right = (_lens_levels(sighting) for sighting in pair)
    gains = (left - right) * (1, -1)
    see_through, gains = ((0, 1), gains) if gains.sum() >= 0 else ((1, 0), -gains)
    return see_through, float(min(gains.mean(), 2 * gains.min()))


def _lens_levels(sighting: Sighting) -> np.ndarray:
    """The darker half of each lens, against the skin of the cheeks and nose, which cancels the exposure."""
    glass, outer = sighting.rim.edges
    centres = glass.mean(axis=1, keepdims=True)
    inside = np.concatenate([centres + (glass - centres) * share for share in np.linspace(0.35, 0.9, 8)], axis=1)
    cheeks = outer[:, 6:27] + (0, 0.12)
    lenses, skin = (sighting.picture.light_at(pose_terms(part) @ sighting.pose) @ LUMA for part in (inside, cheeks))
    return np.quantile(lenses, np.linspace(0.05, 0.5, 10), axis=1).mean(axis=0) / (np.median(skin) + 1e-3)
