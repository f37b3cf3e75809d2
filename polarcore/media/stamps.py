"""From the timestamps that packets carry, which may restart, repeat or be missing, to one rising time a frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Stamps = Sequence[int | None]


def fill_missing(stamps: Stamps) -> np.ndarray:
    """A missing stamp repeats the one before, for `spread_repeats` to place."""
    latest = next((stamp for stamp in stamps if stamp is not None), 0)
    return np.array([latest := latest if stamp is None else stamp for stamp in stamps], np.int64)


def find_restarts(shown: np.ndarray, decoded: Stamps, is_key: np.ndarray, second: float, leap: float) -> list[int]:
    """The packets at which the clock starts anew, as where files were joined. `second` and `leap` are in ticks.

    Showing times run back and forth around B-frames, but a keyframe is never shown before an earlier packet's frame,
    and decoding times never fall.
    """
    restarts, latest = [], -np.inf
    steps = (np.nan if a is None or b is None else b - a for a, b in pairwise([None, *decoded]))
    for place, (stamp, step, key) in enumerate(zip(shown.tolist(), steps, is_key.tolist(), strict=True)):
        if (key and stamp < latest and not step > 0) or step < -second or step > leap:
            restarts.append(place)
            latest = stamp
        latest = max(latest, stamp)
    return restarts


def splice(stamps: np.ndarray, restarts: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """The stamps with each part following the last by one usual step, and what was added to each part."""
    parts = np.split(stamps, restarts)
    step = usual_step(np.concatenate([np.diff(np.sort(part)) for part in parts]))
    shifts = np.cumsum([0, *(before.max() + step - after.min() for before, after in pairwise(parts))])
    return np.concatenate([part + shift for part, shift in zip(parts, shifts, strict=True)]), shifts.tolist()


def spread_repeats(ticks: np.ndarray) -> tuple[np.ndarray, int]:
    """Strictly rising times for sorted ones, in ticks that are finer by the factor returned.

    Frames that share a time follow each other at the usual step, or closer if the next time leaves no room.
    """
    values, firsts, counts = np.unique(ticks, return_index=True, return_counts=True)
    finer, gaps = int(counts.max()), np.diff(values)
    room = finer * gaps // counts[:-1]
    steps = np.minimum(np.append(room, usual_step(room)), usual_step(room))
    return finer * ticks + np.repeat(steps, counts) * (np.arange(len(ticks)) - np.repeat(firsts, counts)), finer


def usual_step(steps: np.ndarray) -> int:
    return int(np.median(steps[steps > 0])) if (steps > 0).any() else 1
