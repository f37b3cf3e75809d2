"""Dropped frames that left no gap in the timestamps, as in image folders and files stamped at a steady rate."""

import numpy as np

from polarcore.pairing.clock import Lags
from polarcore.pairing.cues import Cue

BAND = 6
"""Frames searched on each side of the lag that the windows measured."""
MEMORY = np.array([0.3, 0.02, 0.02, 0.02])
"""How fast a path forgets the parallax in each channel of the pose. Only the sideways one has much."""
SLIP_COST = 12.0


def find_slips(left: Cue, right: Cue, lags: Lags) -> tuple[np.ndarray, np.ndarray]:
    """Each view's times with the missing gaps put back, from the glasses' positions. Times are in frames."""
    guide = np.interp(right.times, lags.times, lags.values).round()
    phases = (0, 0.25, 0.5, 0.75)
    noise = np.min([_noise(_gaps(left, right, guide, phase)) for phase in phases], axis=0)
    paths = [(*_best_path(_gaps(left, right, guide, phase) / noise, guide), phase) for phase in phases]
    _, lag, phase = min(paths, key=lambda path: path[0])
    lag += phase
    steps = np.diff(lag, prepend=lag[0]).round()
    # The lag grows when the right camera loses a frame, and shrinks when the left does.
    lost_left = np.sort(np.repeat(right.times + lag + 0.5, np.maximum(-steps, 0).astype(int)))
    return left.times + np.searchsorted(lost_left, left.times + 0.5), right.times + np.cumsum(np.maximum(steps, 0))


def _gaps(left: Cue, right: Cue, guide: np.ndarray, phase: float) -> np.ndarray:
    """(frame, step, channel) differences between the views, scaled up by the noise that interpolation smooths away."""
    lags = (guide + phase)[:, None] + np.arange(-BAND, BAND + 1)
    return (left.at(right.times[:, None] + lags) - right.values[:, None]) / np.sqrt(1 - phase + phase**2)


def _best_path(gaps: np.ndarray, guide: np.ndarray) -> tuple[float, np.ndarray]:
    """The cost and the lag in each frame, by Viterbi over whole steps from `guide`.

    Every surviving path carries its own running parallax, and pays for how far each frame departs from it.
    """
    places = np.arange(2 * BAND + 1)
    cost, parallax = np.zeros(len(places)), np.full(gaps.shape[1:], np.nan)
    came_from = np.empty((len(gaps), len(places)), np.int8)
    moves = np.array([[0], [-1], [1]])
    for frame, (gap, turn) in enumerate(zip(gaps, np.diff(guide, prepend=guide[0]).round().astype(int), strict=True)):
        before = (places + turn + moves).clip(0, 2 * BAND)
        surprise = np.nan_to_num(((gap - parallax[before]) ** 2).sum(axis=-1), nan=gaps.shape[2])
        options = cost[before] + np.minimum(surprise, SLIP_COST) + SLIP_COST * abs(before - places - turn)
        came_from[frame] = chosen = before[options.argmin(axis=0), places]
        cost, known = options.min(axis=0), parallax[chosen]
        parallax = np.where(np.isnan(known), gap, np.where(np.isnan(gap), known, known + MEMORY * (gap - known)))
    path = [int(cost.argmin())]
    for sources in came_from[:0:-1]:
        path.append(int(sources[path[-1]]))
    return float(cost.min()), guide + np.array(path[::-1]) - BAND


def _noise(gaps: np.ndarray) -> np.ndarray:
    """Per channel, how much the views' difference moves over a few frames at the lag that suits each stretch."""
    changes = np.lib.stride_tricks.sliding_window_view(gaps, 12, axis=0)[::6].std(axis=-1)
    changes = changes[np.isfinite(changes).all(axis=(1, 2))]
    if not len(changes):
        return np.ones(gaps.shape[2])
    calmest = changes[np.arange(len(changes)), (changes**2).sum(axis=2).argmin(axis=1)]
    return 1.3 * np.median(calmest, axis=0) + 1e-4
