"""The pose of known glasses in one picture, to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numba
import numpy as np

from polarcore.glasses.look import FIRST, LAST, RimLook
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import BENDING, TERMS, Rim, size_of
from polarcore.glasses.strips import STEP, read_slopes
from polarcore.model.stacks import REPEATABLE_FASTMATH

WIDE, NEAR, FINE = (18, 7, 3), (7, 3), (3,)
"""Successive reaches of the search along each ray, in steps."""
REVERSED = 0.4
"""What an edge of the opposite sign is worth. Glare can make the glass brighter than a rim that it was darker than."""
WEAK_MATCH = 0.5
"""A ray's `full_match` below which it has too little edge to judge by."""
_STRETCHES = np.zeros((3, TERMS, 2))
"""Moves of the left end, the right end and the height. A turn moves one end much, and hair there can hold it back."""
_STRETCHES[:2, [0, 1, 3], 0] = (-0.1, -0.45, 0.65), (-0.1, 0.45, 0.65)
_STRETCHES[2, 2, 1] = 2.5


@dataclass(frozen=True, eq=False)
class Fit:
    pose: np.ndarray
    information: np.ndarray
    """The inverse covariance of `pose.ravel()`."""
    match: np.ndarray
    """(lens, ray): about 1 where the look's edges are seen just where the pose puts them, and 0 where none are."""
    worth: np.ndarray
    """(lens, ray): from 0 to 1, how much edge the look has there."""

    @cached_property
    def support(self) -> np.ndarray:
        """For each lens, the share of its look that is seen."""
        return (self.match * self.worth).sum(axis=1) / (self.worth.sum(axis=1) + 1e-6)

    @property
    def merit(self) -> float:
        """From 0 to 1, for choosing between fits."""
        return float(self.support.mean())


def fit_pose(rim: Rim, look: RimLook, picture: Picture, pose: np.ndarray, reaches: tuple[int, ...]) -> Fit:
    """Move `pose` until each ray shows the edges that the look has on it."""
    full = look.full_match.ravel()
    worth = full / (full + WEAK_MATCH)
    for reach in reaches:
        slopes = read_slopes(rim, picture, pose, FIRST - reach - 1, LAST + reach + 1)
        curves = _correlate(look.template, slopes.reshape(len(full), -1, 3)) / (full + 0.2 * WEAK_MATCH)[:, None]
        curves *= picture.holds(rim.terms @ pose).reshape(-1, 1)
        change, information, match = _follow_peaks(rim, pose, curves, worth, reach)
        pose = pose + change.reshape(TERMS, 2)
    return Fit(pose, information, match.reshape(2, -1), worth.reshape(2, -1))


def best_fit(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.merit)


def ray_jacobian(rim: Rim, pose: np.ndarray) -> np.ndarray:
    """(lens and ray, 14): the steps by which the edge moves along each ray, for a change of `pose.ravel()`."""
    normals = rim.normals.reshape(-1, 2) @ np.linalg.inv(pose[1:3]).T / STEP
    return (rim.terms.reshape(-1, TERMS, 1) * normals[:, None]).reshape(len(normals), -1)


def pose_prior(pose: np.ndarray, *, rigid: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The information and pull of a prior on a change of pose.

    The affine part stays near where it is when little is seen; the rest stays near zero, or put if `rigid`.
    """
    spread = np.concatenate([np.full(6, 0.04), BENDING.ravel()]) * size_of(pose)
    if rigid:
        spread[6:] /= 10
        return np.diag(spread**-2), np.zeros(pose.size)
    pull = -pose.ravel() / spread**2
    pull[:6] = 0
    return np.diag(spread**-2), pull


def _follow_peaks(
    rim: Rim, pose: np.ndarray, curves: np.ndarray, worth: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Robust least squares on each ray's nearest good match. Returns the change of pose, its information, the match."""
    jacobian, change = ray_jacobian(rim, pose), np.zeros(pose.size)
    # From afar the glasses may move but hardly bend, or a reflection could pull a faint part of the rim away.
    prior, pull = pose_prior(pose, rigid=reach > NEAR[0])
    if reach > FINE[0]:
        change = _search(jacobian, pose, curves * worth[:, None])
    noise = max(reach / 5, 0.3 / (STEP * size_of(pose)))
    for tolerance in (4 * noise, 2.5 * noise, 1.8 * noise):
        expected = jacobian @ change
        offsets, heights = _peaks(curves, expected, 1.5 * tolerance)
        weight = worth * np.minimum(heights, 1) ** 2 / (1 + ((offsets - expected) / tolerance) ** 2) ** 2
        trusted = jacobian.T * (weight / noise**2)
        information = trusted @ jacobian + prior
        change = cv2.solve(information, (trusted @ offsets + pull)[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
    return change, information, np.minimum(heights, 1) / (1 + ((offsets - jacobian @ change) / (3 * noise)) ** 4)


def _search(jacobian: np.ndarray, pose: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """The shift, and then the stretch of each end, at which all rays together match best: a change of the pose."""
    middle, change = curves.shape[1] // 2, np.zeros(pose.size)
    shifts = np.zeros((len(_disc(middle - 1)), TERMS, 2))
    shifts[:, 0] = _disc(middle - 1)
    for moves in (shifts, *(_disc(middle - 1, 1)[:, :, None] * stretch for stretch in _STRETCHES)):
        options = change + (moves @ pose[1:3]).reshape(len(moves), -1) * STEP
        places = np.rint(jacobian @ options.T).astype(int).clip(-middle, middle) + middle
        change = options[np.take_along_axis(curves, places, axis=1).sum(axis=0).argmax()]
    return change


@cache
def _disc(radius: int, axes: int = 2) -> np.ndarray:
    """Shifts about 1.5 steps apart, the smallest first, so that nothing moves where nothing is seen."""
    side = np.linspace(-radius, radius, 2 * round(radius / 1.5) + 1)
    points = np.stack(np.meshgrid(*[side] * axes), axis=-1).reshape(-1, axes)
    length = np.linalg.norm(points, axis=1)
    return points[np.argsort(length, kind="stable")[: (length <= radius).sum()]]


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _correlate(template: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """(ray, shift): how well the template matches the slopes, which are longer, at each shift."""
    rays, count, _ = template.shape
    shifts = slopes.shape[1] - count + 1
    curves, planes = np.zeros((rays, shifts), np.float32), np.empty((3, slopes.shape[1]), np.float32)
    for ray in range(rays):
        for i in range(slopes.shape[1]):
            planes[0, i], planes[1, i], planes[2, i] = slopes[ray, i, 0], slopes[ray, i, 1], slopes[ray, i, 2]
        curve = curves[ray]
        for i in range(count):
            a, b, c = template[ray, i, 0], template[ray, i, 1], template[ray, i, 2]
            if a * a + b * b + c * c > 1e-4:
                luma, red, blue = planes[0, i:], planes[1, i:], planes[2, i:]
                for k in range(shifts):
                    product = a * luma[k] + b * red[k] + c * blue[k]
                    curve[k] += max(product, np.float32(-REVERSED) * product)
    return curves


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _peaks(curves: np.ndarray, expected: np.ndarray, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Of each curve's peaks, the highest and nearest to where it is expected: its place and its height."""
    offsets, heights = np.zeros(len(curves)), np.zeros(len(curves))
    for ray in range(len(curves)):
        curve, best = curves[ray], 0.0
        for i in range(1, len(curve) - 1):
            if curve[i] > curve[i - 1] and curve[i] >= curve[i + 1]:
                bend = (curve[i - 1] - curve[i]) + (curve[i + 1] - curve[i])
                at = i - len(curve) // 2 + 0.5 * (curve[i - 1] - curve[i + 1]) / bend
                score = curve[i] / (1 + ((at - expected[ray]) / spread) ** 2)
                if score > best:
                    best, offsets[ray], heights[ray] = score, at, curve[i]
    return offsets, heights
