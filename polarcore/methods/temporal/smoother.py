"""Kalman smoothers in information form: for the modes of a field, and for every pixel of a clip."""

import numba
import numpy as np
from scipy.linalg import solveh_banded

from polarcore.model.stacks import REPEATABLE_FASTMATH


def solve_chain(normal: np.ndarray, pull: np.ndarray, persistence: float) -> np.ndarray:
    """Each frame's equations, tied to the next frame's. The whole system is banded."""
    frames, size = normal.shape[:2]
    if frames == 1 or not persistence:
        return np.linalg.solve(normal, pull)
    banded, (row, column) = np.zeros((frames, size, size + 1)), np.tril_indices(size)
    banded[:, column, row - column] = normal[:, row, column]
    tie = persistence / (1 - persistence**2)
    banded[1:, :, 0] += tie * persistence
    banded[:-1, :, 0] += tie * persistence
    banded[:-1, :, size] = -tie
    return solveh_banded(banded.reshape(-1, size + 1).T, pull.ravel(), lower=True, check_finite=False)


def smooth(evidence: np.ndarray, precision: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The x (channel, frame, y, x) that minimises the sum over frames t of

        precision[t] x[t]^2 - 2 evidence[t] x[t] + stiffness[t] (x[t] - x[t - 1])^2

    A measurement y of variance v has a precision of 1 / v and is evidence of y / v. The stiffness is one over the
    process noise. Both weights are (1, frame, y, x).
    """
    frames = evidence.shape[1]
    weights = (np.ascontiguousarray(planes).reshape(frames, -1) for planes in (precision, stiffness))
    return _smooth(np.array(evidence, order="C").reshape(len(evidence), frames, -1), *weights).reshape(evidence.shape)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _smooth(x: np.ndarray, precision: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """In place: `x` comes in as the evidence."""
    channels, frames, pixels = x.shape
    filtered, carried = precision.copy(), np.empty_like(precision)
    for t in range(1, frames):  # predict, by the share of the past that is carried over, and update
        before, now, tie, share = filtered[t - 1], filtered[t], stiffness[t], carried[t]
        for i in range(pixels):
            share[i] = tie[i] / (tie[i] + before[i])
            now[i] += share[i] * before[i]
        for c in range(channels):
            past, present = x[c, t - 1], x[c, t]
            for i in range(pixels):
                present[i] += share[i] * past[i]
    for c in range(channels):
        x[c, -1] /= filtered[-1]
        for t in range(frames - 2, -1, -1):  # and back, drawing each frame to the next
            present, future, now, tie, share = x[c, t], x[c, t + 1], filtered[t], stiffness[t + 1], carried[t + 1]
            for i in range(pixels):
                present[i] = present[i] / (now[i] + tie[i]) + share[i] * future[i]
    return x
