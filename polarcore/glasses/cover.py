"""Whether something, such as a hand, lies over a lens.

Whatever reaches a lens from outside must cross its rim. A blink or a moving reflection does not, so the rim is
examined and the lens itself is not.
"""

from __future__ import annotations

import numpy as np

from polarcore.glasses.fit import Fit
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import Rim, size_of

HIDDEN_RUN = 3
"""Neighbouring rays that must have lost the rim's colour. A finger spans about six."""
EDGELESS_RUN = 6
"""Neighbouring rays that must have lost their edges, for something of the rim's own colour."""


def hidden_rays(rim: Rim, picture: Picture, fit: Fit) -> np.ndarray:
    """(lens, ray): where the rim's place has another colour, which goes on into the lens, as a glint's does not."""
    inner, outer = rim.terms @ fit.pose
    across = outer - inner
    beside = 1 + 0.03 * size_of(fit.pose) / np.linalg.norm(across, axis=-1, keepdims=True)
    places = np.stack([outer - beside * across, inner + beside * across, inner + 0.35 * across, inner + 0.65 * across])
    tones = picture.tone_at(places)
    distance = np.abs(tones - fit.colour.tone).sum(axis=-1) / 3
    sides, middle = np.maximum(distance[0], distance[1]), np.minimum(distance[2], distance[3])
    # A thin or blurred rim is mixed with its sides, but stays nearer to its own colour than they are.
    mixed = middle < np.where(fit.weight.max(axis=0) < 0.4, 0.45, 0.7) * sides
    goes_on = np.abs(tones[2] - tones[0]).sum(axis=-1) / 3 < 0.6 * middle
    return (middle > 0.45 * fit.colour.contrast) & ~mixed & goes_on


def covered(hidden: np.ndarray, ornaments: np.ndarray) -> np.ndarray:
    """(frame, lens), from hidden rays (frame, lens, ray) and those (lens, ray) that never have the rim's colour."""
    return np.stack([_has_run(hidden[:, lens, ~ornaments[lens]], HIDDEN_RUN) for lens in (0, 1)], axis=1)


def lost_edges(weight: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """(frame,): whether the clear lens has lost both edges (frame, edge, ray) along part of its `steady` rays."""
    lost = np.pad(_has_run((weight.max(axis=1) < 0.1) & steady, EDGELESS_RUN), 1)
    # In one frame alone it is more likely a poor fit.
    return lost[1:-1] & (lost[:-2] | lost[2:])


def _has_run(flags: np.ndarray, length: int) -> np.ndarray:
    return np.logical_and.reduce([np.roll(flags, k, axis=-1) for k in range(length)]).any(axis=-1)
