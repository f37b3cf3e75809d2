"""The glasses as a rigid shape, and the pose that places that shape in a picture.

The shape lives in its own coordinates: the origin is midway between the lenses, x runs from lens 0 to lens 1, and
the lenses, which mirror each other, end at x = -1 and 1. A pose is a (7, 2) matrix on the terms of `pose_terms`. Its
first three rows are an affine map. The others hold perspective, as a homography would, and also what a homography
cannot: the wrap of the glasses around the face and the dome of each lens.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Outlines = Sequence[ArrayLike] | np.ndarray
"""Two polygons in pixels, as a user draws them."""

RAYS = 64
"""Points on each lens at which the rim is measured. Every second one is a point of the outline."""
TERMS = 7
LENS_OFFSET = 0.56
"""From the bridge to a lens's centre, in usual glasses."""
BENDING = np.array([[0.03, 0.012], [0.01, 0.012], [0.006, 0.012], [0.05, 0.025]])
"""Usual sizes of a pose's four non-affine rows, as shares of the glasses' size."""
TURNED = 0.68
"""Foreshortening, across or down, past which the head counts as turned away: about 47 degrees."""
MIRRORED = (RAYS // 2 - np.arange(RAYS)) % RAYS
"""For each ray of one lens, its mirror image on the other."""


@dataclass(frozen=True, eq=False)
class Rim:
    """Where the glass ends, in one pair of glasses. Whatever holds the glass there, if anything, is a `RimLook`."""

    glass: np.ndarray
    """(lens, ray, xy), clockwise on screen."""

    @staticmethod
    def mirroring(glass: np.ndarray) -> Rim:
        """The glasses whose lens 1 has this edge."""
        return Rim(np.stack([glass[MIRRORED] * (-1, 1), glass]))

    @cached_property
    def normals(self) -> np.ndarray:
        """(lens, ray, xy): each ray's outward direction."""
        return outward_normals(self.glass)

    @cached_property
    def terms(self) -> np.ndarray:
        """`terms @ pose` places `glass` in the picture."""
        return pose_terms(self.glass)

    @cached_property
    def outward_terms(self) -> np.ndarray:
        """`outward_terms @ pose` is a ray's step in the picture, for one unit of the shape's."""
        return (pose_terms(self.beyond(0.05)) - self.terms) / 0.05

    def beyond(self, distance: float | np.ndarray) -> np.ndarray:
        """(..., lens, ray, xy): the points at a distance (..., lens, ray) outside the glass."""
        return self.glass + self.normals * np.asarray(distance)[..., None]

    def outlines(self, pose: np.ndarray) -> np.ndarray:
        """(lens, 32, xy) in the picture's pixels."""
        return (self.terms[:, ::2] @ pose).astype(np.float32)

    def to_json(self) -> list[Any]:
        return self.glass.tolist()

    @staticmethod
    def from_json(saved: list[Any]) -> Rim:
        return Rim(np.array(saved))


def pose_terms(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    dome = (np.abs(x) - LENS_OFFSET) ** 2 + y * y - 0.15
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, dome], axis=-1)


def plain_pose(centre: ArrayLike, size: float, roll: float) -> np.ndarray:
    """The pose of glasses that face the camera. `size` is half their span in pixels; `roll` is clockwise radians."""
    pose = np.zeros((TERMS, 2))
    cos, sin = size * np.cos(roll), size * np.sin(roll)
    pose[0], pose[1], pose[2] = centre, (cos, sin), (-sin, cos)
    return pose


def size_of(pose: np.ndarray) -> float:
    return float(np.hypot(*pose[1]))


def faces_camera(pose: np.ndarray) -> bool:
    return bool(TURNED < size_of(pose) / np.hypot(*pose[2]) < 1 / TURNED)


def outward_normals(loops: np.ndarray) -> np.ndarray:
    """Unit normals of clockwise loops of shape (..., point, xy)."""
    around = np.concatenate([loops[..., -1:, :], loops, loops[..., :1, :]], axis=-2)
    along = around[..., 2:, :] - around[..., :-2, :]
    return along[..., ::-1] * (1, -1) / (np.hypot(along[..., :1], along[..., 1:]) + 1e-12)


def resample_loop(loop: ArrayLike, count: int = RAYS) -> np.ndarray:
    """Evenly spaced points on a closed polygon, clockwise from the point level with its centre on the right."""
    points = np.asarray(loop, float) @ (1, 1j)
    if (points.conj() * np.roll(points, -1)).imag.sum() < 0:
        points = points[::-1]
    closed = np.append(points, points[0])
    distance = np.append(0, np.cumsum(np.abs(np.diff(closed))))
    fine = np.interp(np.linspace(0, distance[-1], 16 * count, endpoint=False), distance, closed)
    even = np.roll(fine, -np.abs(np.angle(fine - fine.mean())).argmin())[::16]
    return np.stack([even.real, even.imag], axis=-1)


def rim_from_outlines(lenses: Outlines) -> tuple[Rim, np.ndarray]:
    """The glasses nearest to two outlines in pixels, with any number of points, and their pose."""
    level, _ = _level(lenses)
    rim = Rim.mirroring((resample_loop(level[0] * (-1, 1)) + level[1]) / 2)
    return rim, pose_from_outlines(rim, lenses)


def pose_from_outlines(rim: Rim, lenses: Outlines) -> np.ndarray:
    """The pose that lays known glasses on two outlines."""
    level, pose = _level(lenses)
    return _fit_points(rim.glass, level) @ pose[1:3] + plain_pose(pose[0], 0, 0)


def pose_from_centres(rim: Rim, lenses: np.ndarray) -> np.ndarray:
    """The plain pose that centres the lenses on two outlines (lens, point, xy), which may be too large or small."""
    own, given = rim.glass.mean(axis=1) @ (1, 1j), lenses.mean(axis=1) @ (1, 1j)
    axis = (given[1] - given[0]) / (own[1] - own[0])
    centre = given.mean() - axis * own.mean()
    return plain_pose((centre.real, centre.imag), abs(axis), float(np.angle(axis)))


def overlap(pose: np.ndarray, other: np.ndarray) -> bool:
    across, down = np.abs(pose[0] - other[0]) / (size_of(pose) + size_of(other))
    return bool(across < 0.9 and down < 0.45)


def _level(lenses: Outlines) -> tuple[np.ndarray, np.ndarray]:
    """Outlines in the shape's coordinates, and the plain pose that puts them back."""
    loops = np.stack([resample_loop(loop) for loop in lenses])
    loops = loops[np.argsort(loops[..., 0].mean(axis=1))]
    first, second = loops.mean(axis=1)
    pose = plain_pose((first + second) / 2, 1, np.arctan2(*(second - first)[::-1]))
    level = (loops - pose[0]) @ pose[1:3].T
    size = np.ptp(level[..., 0]) / 2
    pose[1:3] *= size
    return np.stack([resample_loop(loop) for loop in level / size]), pose


def _fit_points(glass: np.ndarray, target: np.ndarray) -> np.ndarray:
    terms = pose_terms(np.stack([resample_loop(loop) for loop in glass])).reshape(-1, TERMS)
    stiffness = np.diag(np.append(np.zeros(3), (0.02 / BENDING[:, 0]) ** 2))
    return np.linalg.solve(terms.T @ terms + stiffness, terms.T @ target.reshape(-1, 2))
