"""The glasses' shape, learnt from many pictures of both views.

A dark rim has no inner edge against the blocked lens, and glare hides parts of it in any one frame. The glasses are
rigid, though, so whatever one picture shows of them holds for all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polarcore.glasses.edges import RimColour, measure_edges
from polarcore.glasses.fit import FINE, LEAST_REACH, NEAR, Fit, fit_pose
from polarcore.glasses.markers import find_markers
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import MIRRORED, RAYS, Rim, outward_normals, size_of

_SHIFT = np.roll(np.eye(RAYS), 1, axis=1) - np.eye(RAYS)
_WIGGLE = np.linalg.matrix_power(_SHIFT.T @ _SHIFT, 3)
_SLOPE = _SHIFT.T @ _SHIFT


def learn_shape(rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray]) -> tuple[Rim, list[Fit]]:
    """Improve the shape and each picture's pose in turn. The shape may be a few pixels off."""
    for share in (0.025, 0.02, 0.015, 0.012, 0.012):
        reaches = NEAR[:1] if share > 0.02 else FINE
        poses = [fit_pose(rim, picture, pose, reaches).pose for picture, pose in zip(pictures, poses, strict=True)]
        rim = _reshape(rim, pictures, poses, share)
    markers, hues = find_markers(rim, pictures, poses)
    rim = replace(rim, markers=markers, marker_hues=hues)
    return rim, [fit_pose(rim, picture, pose, FINE) for picture, pose in zip(pictures, poses, strict=True)]


def _reshape(rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray], share: float) -> Rim:
    """Move both edges of lens 1 to where the pictures, and their mirror images, agree that they are."""
    seen = np.array([_edge_offsets(rim, picture, pose, share) for picture, pose in zip(pictures, poses, strict=True)])
    seen = np.concatenate([seen[..., 1, :], seen[..., 0, MIRRORED]])
    tolerance = share / 3
    (inner, outer), weight = _consensus(seen[:, 0], seen[:, 1], tolerance)
    stiffness = _WIGGLE / len(pictures)
    glass, normals, trust = rim.glass[1], outward_normals(rim.glass[1]), weight
    for _ in range(3):
        width = _smooth(rim.width[1] + outer - inner, trust[0] * trust[1] + 1e-4, 3 * _SLOPE)
        # The outer edge stands in where the inner one is hidden.
        guesses = np.stack([inner, outer + rim.width[1] - width])
        worth = trust * [[1], [0.15]]
        total = worth.sum(axis=0) + 0.01
        shift = (worth * guesses).sum(axis=0) / total
        glass = _smooth(rim.glass[1] + normals * shift[:, None], total, stiffness)
        moved = ((glass - rim.glass[1]) * normals).sum(axis=-1)
        trust = weight / (1 + ((guesses - moved) / tolerance) ** 2) ** 2
    return Rim.mirroring(glass, np.clip(width, 0.01, 0.25))


def _edge_offsets(rim: Rim, picture: Picture, pose: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Outward offsets of both edges in the shape's own units, and their weights."""
    size, colour = size_of(pose), RimColour.measure(picture, rim.terms @ pose)
    seen = measure_edges(rim, picture, pose, colour, max(share * size, LEAST_REACH))
    return seen.offset / size, seen.weight


def _consensus(offsets: np.ndarray, weights: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """A robust mean over pictures, and the mean weight of the pictures that agree with it."""
    trust = weights**2
    for _ in range(4):
        mean = (trust * offsets).sum(axis=0) / (trust.sum(axis=0) + 1e-6)
        trust = weights**2 / (1 + ((offsets - mean) / tolerance) ** 2) ** 2
    return mean, trust.mean(axis=0)


def _smooth(values: np.ndarray, weight: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """A smoothing spline around the loop."""
    return np.linalg.solve(np.diag(weight) + penalty, np.diag(weight) @ values)
