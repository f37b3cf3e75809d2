"""Whether something, such as a hand, lies over a lens.

Whatever reaches a lens from outside must cross its rim, and there it puts one surface in place of the rim's edges. A
blink or a reflection stops at the glass's edge, and a glint or a pattern at the rim's.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import minimum_filter1d

from polarcore.glasses.fit import Fit
from polarcore.glasses.look import RimLook
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import Rim

INSIDE, OUTSIDE, SPOTS = 0.045, 0.035, 7
"""A ray's tones are read at so many spots, from this far inside the glass to this far beyond the rim."""
BEYOND = 3
"""The first spot that is clear of the glass."""
LOST_MATCH = 0.5
NARROWEST, SURE = 4, 8
"""Neighbouring rays that a cover must cross: a finger spans about six. The first needs a second frame to confirm it."""


def spots_across(rim_width: np.ndarray | float) -> np.ndarray:
    """(spot, ...): the distances outside the glass, as shares of the glasses' size, at which a ray is judged."""
    return np.linspace(-INSIDE, rim_width + OUTSIDE, SPOTS)


def rim_tones(rim: Rim, look: RimLook, picture: Picture, pose: np.ndarray) -> np.ndarray:
    """(spot, lens, ray, rgb): the picture on each ray, across the rim."""
    distances = spots_across((2 * look.middle).clip(0.02, 0.12))
    return picture.tone_at(rim.terms @ pose + distances[..., None] * (rim.outward_terms @ pose))


def may_be_crossed(fit: Fit) -> bool:
    """Whether a stretch of the rim's edges is gone. In most frames none is, and no tones need be read."""
    return bool(_has_run(fit.match < LOST_MATCH, NARROWEST).any())


def crossed_rays(tones: np.ndarray, usual: np.ndarray, fit: Fit) -> np.ndarray:
    """(lens, ray): where the rim's edges are gone, and something else is there."""
    return (fit.match < LOST_MATCH) & replaced(tones, usual)


def replaced(tones: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """On which rays one even colour has taken the place of the `usual` tones (spot, ..., ray, rgb)."""
    usual = usual * np.median(tones / usual)
    colour, differences = tones.mean(axis=0), np.abs(tones - usual).mean(axis=-1)
    change, rays = differences.mean(axis=0), tones.shape[-2]
    even = (np.abs(tones - colour).mean(axis=(0, -1)) < 0.3 * change) & (change > 0.025)
    # Glare alone can level the glass with the rim and what lies beyond, by leaving or by coming.
    beyond = differences[BEYOND:].max(axis=0) > 0.5 * change
    cheek = np.median(usual[-1, ..., rays // 8 : 3 * rays // 8, :].reshape(-1, 3), axis=0)
    return even & (beyond | (np.abs(colour - cheek).mean(axis=-1) < 0.4 * change))


def covered(crossed: np.ndarray) -> np.ndarray:
    """(frame, lens), from the `crossed_rays` of consecutive frames."""
    narrow = np.pad(_has_run(crossed, NARROWEST), ((1, 1), (0, 0)))
    return _has_run(crossed, SURE) | (narrow[1:-1] & (narrow[:-2] | narrow[2:]))


def _has_run(flags: np.ndarray, length: int) -> np.ndarray:
    return minimum_filter1d(flags, length, mode="wrap").any(axis=-1)
