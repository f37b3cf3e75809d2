"""Take the jitter out of a run of poses without lagging behind the head."""

from __future__ import annotations

import numpy as np

from polarcore.glasses.rim import TERMS

ACCELERATION = np.array([3e-3, 6e-4, 6e-4, 1.5e-4, 1e-4, 5e-5, 3e-4]).repeat(2)
"""The usual change of speed in a frame of each of a pose's numbers, as a share of the glasses' size."""


def steady_poses(poses: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The likeliest smooth path through poses (frame, term, xy) of consecutive frames.

    Each frame holds on to what it measured well, so only what is faint in it comes from its neighbours. Where the
    path has a real jolt, as at a cut or a dropped frame, a second pass lets it through.
    """
    if len(poses) < 3:
        return poses
    measured = poses.reshape(len(poses), -1)
    usual = ACCELERATION * np.median(np.hypot(*poses[:, 1].T))
    jolt = np.abs(np.diff(measured[:, :2], 2, axis=0)).max(axis=1, keepdims=True) / usual[0]
    stiffness = usual**-2 / (1 + jolt**2)
    path = _solve(measured, information, stiffness)
    path = _solve(measured, information, stiffness / (1 + np.diff(path, 2, axis=0) ** 2 * stiffness / 2))
    return path.reshape(poses.shape)


def _solve(measured: np.ndarray, information: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    from scipy.linalg import solveh_banded

    count, size = len(measured), 2 * TERMS
    bands = np.zeros((2 * size + 1, count, size))
    for below in range(size):
        bands[below, :, : size - below] = np.diagonal(information, -below, axis1=1, axis2=2)
    second_difference = (1, -2, 1)
    for first in range(3):
        for later in range(first, 3):
            bands[(later - first) * size, first : count - 2 + first] += (
                second_difference[first] * second_difference[later] * stiffness
            )
    pull = (information @ measured[..., None]).ravel()
    return solveh_banded(bands.reshape(len(bands), -1), pull, lower=True).reshape(count, size)
