"""Where the glass ends, found from both views: the rim looks the same to the two cameras, and the glass does not.

Nothing is assumed of the rim, which may be of any colour and width, or missing.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from polarcore.glasses.fit import FINE, NEAR, fit_pose, pose_prior, ray_jacobian
from polarcore.glasses.look import RimLook
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import MIRRORED, RAYS, TERMS, Rim, resample_loop
from polarcore.glasses.strips import STEP, lag_for, read_strips, slopes_of
from polarcore.model.colour import LUMA

ROUGH, CLOSE, EXACT = (-26, 14), (-8, 8), (-4, 4)
"""The steps inside and outside the present outline over which the edge is sought."""
BESIDE = 14
"""Steps on each side of a place by which it is judged."""
EDGE_WORTH = 0.2
"""Of an edge in the pictures, against a change from unlike views to like ones."""
KINK = 0.03
"""The cost of moving by one step from a ray to the next; it grows with the square."""
OWN_WORTH, AGREEING = 1.2, 1.0
"""Of an edge in one view, against one in their difference, and the steps within which the two are the same edge."""
STIFFNESS = 0.3
"""Of the outline against wiggles, in clear edges."""

_GREY = np.array([0.3, 0.6, 0.1], np.float32)
_SHIFT = np.roll(np.eye(RAYS), 1, axis=1) - np.eye(RAYS)
_WIGGLE = np.linalg.matrix_power(_SHIFT.T @ _SHIFT, 3)
_FOLD = np.concatenate([np.eye(RAYS)[MIRRORED], np.eye(RAYS)])
"""From offsets of lens 1 to those of both lenses."""
_INSIDE = np.exp(-np.arange(BESIDE, 0, -1) / 4)
_OUTSIDE = np.exp(-np.arange(1, BESIDE + 1) / 6)
_UNLIKE_THEN_LIKE = np.concatenate([_INSIDE / _INSIDE.sum(), [0], -1.1 * _OUTSIDE / _OUTSIDE.sum()])


def find_glass(
    rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray], see_through: Sequence[int], *, rough: bool
) -> tuple[Rim, list[np.ndarray]]:
    """Move an outline onto the glass's edge, and its pose in each view's picture with it.

    It may be a pixel or two off, or, if `rough`, anywhere on a heavy rim.
    """
    poses = list(poses)
    for reach in (ROUGH, CLOSE, CLOSE, EXACT, EXACT)[0 if rough else 2 :]:
        poses = align_views(rim, pictures, poses, FINE if reach == EXACT else NEAR)
        first, last = reach[0] - BESIDE, reach[1] + BESIDE
        clear, blocked = _by_role(rim, pictures, poses, see_through, first, last)
        lag = lag_for(poses[0])
        scores = _edge_scores(clear, blocked, lag)
        if reach == EXACT:
            offsets, weights = _exact_edges(clear, blocked, lag)
            weights *= scores.max(axis=-1).clip(0.03, 1) ** 2
        else:
            scores -= _too_deep(reach) if reach == ROUGH else 0
            offsets, weights = _best_loops(scores, mirrored=reach == ROUGH)
        rim, poses = _reshape(rim, poses, offsets + reach[0], weights, 0.7 if reach == EXACT else 2.0)
    return rim, poses


def outlined_share(
    rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray], see_through: Sequence[int]
) -> float:
    """Along how much of the worse lens's outline the views are alike outside, and the right one is brighter inside."""
    ratio = _log_ratio(*_by_role(rim, pictures, poses, see_through, -BESIDE, BESIDE))
    inside, outside = ratio[..., : BESIDE - 2].mean(axis=-1), np.abs(ratio[..., BESIDE + 2 :]).mean(axis=-1)
    return float((inside > 1.5 * outside + 0.05).mean(axis=1).min())


def align_views(
    rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray], reaches: tuple[int, ...]
) -> list[np.ndarray]:
    """Move the right view's pose until its rim lies where the left view's does."""
    look = RimLook.learn(rim, pictures[:1], poses[:1])
    return [poses[0], fit_pose(rim, look, pictures[1], poses[1], reaches).pose]


def _by_role(
    rim: Rim,
    pictures: Sequence[Picture],
    poses: Sequence[np.ndarray],
    see_through: Sequence[int],
    first: int,
    last: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Strips (lens, ray, sample, rgb) of the view that sees through each lens and of the other, at one exposure."""
    left, right = (read_strips(rim, picture, pose, first, last) for picture, pose in zip(pictures, poses, strict=True))
    beyond = np.s_[:, :, -BESIDE // 2 :]
    right *= np.median((left[beyond] + 1e-3) / (right[beyond] + 1e-3), axis=(0, 1, 2))
    left_is_clear = (np.arange(2) == see_through[0]).reshape(2, 1, 1, 1)
    return np.where(left_is_clear, left, right), np.where(left_is_clear, right, left)


def _log_ratio(clear: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    floor = 0.06 * np.median(clear[:, :, -1] @ LUMA) + 5e-4
    return np.log((clear + floor) / (blocked + floor)) @ np.array([0.45, 0.45, 0.1], np.float32)


def _edge_scores(clear: np.ndarray, blocked: np.ndarray, lag: int) -> np.ndarray:
    """(lens, ray, place): how much each place is like the glass's edge."""
    ratio = _log_ratio(clear, blocked)
    ratio /= max(0.55 * np.median(ratio[:, :, :4]), 0.12)
    # Glare lies elsewhere in the other view, so a brighter blocked view also speaks for glass.
    unlike = np.maximum(ratio, -0.9 * ratio).clip(0, 1)
    each = [np.linalg.norm(slopes_of(strips, lag), axis=-1).clip(0, 1.3) for strips in (clear, blocked)]
    edges = (2 * np.minimum(*each) + np.maximum(*each)) / 3
    scores = correlate1d(unlike, _UNLIKE_THEN_LIKE)[..., BESIDE:-BESIDE]
    return scores + EDGE_WORTH * edges[..., BESIDE - lag : lag - BESIDE]


def _too_deep(reach: tuple[int, int]) -> np.ndarray:
    """(ray, place): the cost of a rim that wide. Dark hair behind a lens is alike in both views, as a rim is."""
    on_top = np.clip(-2 * np.sin(np.linspace(0, 2 * np.pi, RAYS, endpoint=False)), 0, 1)[:, None]
    return 0.02 * (1 - 0.7 * on_top) * np.maximum(-np.arange(reach[0], reach[1] + 1) - 3, 0)


def _best_loops(scores: np.ndarray, *, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each lens, the smooth closed path with the best scores, by dynamic programming, and weights along it."""
    other = scores[::-1, MIRRORED]
    pooled = scores + (uniform_filter1d(other, 3) if mirrored else 0.4 * other)
    places, lenses = np.arange(scores.shape[-1]), np.arange(2)
    kinks, total, came_from = KINK * (places[:, None] - places) ** 2, np.zeros((2, len(places))), []
    # Twice round, of which the middle is kept: its ends then meet.
    for ray in range(2 * RAYS):
        options = total[:, None] - kinks
        came_from.append(options.argmax(axis=-1))
        total = options.max(axis=-1) + pooled[:, ray % RAYS]
    path, place = np.zeros((2, RAYS), int), total.argmax(axis=-1)
    for ray in range(2 * RAYS - 1, RAYS // 2 - 1, -1):
        path[:, ray % RAYS], place = place, came_from[ray][lenses, place]
    return path.astype(float), np.take_along_axis(scores, path[..., None], -1)[..., 0].clip(0.05, 1)


def _exact_edges(clear: np.ndarray, blocked: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """Where, between samples, the glass ends, and a weight for that.

    The rim's other edges cancel in the views' difference, so that leads. Each view's own edge is exact where it
    agrees, whereas the difference is moved by whatever lies just behind the glass.
    """
    rises = [(strips[:, :, 2 * lag :] - strips[:, :, : -2 * lag]) @ _GREY for strips in (clear, blocked)]
    rises = [rise[..., BESIDE - lag : lag - BESIDE] for rise in rises]
    fall = rises[1] - rises[0]
    place, height = _nearest_peak(np.maximum(fall, -0.5 * fall), (fall.shape[-1] - 1) / 2, 4, lag)
    usual = np.median(height) + 1e-6
    places, weights = [place], [np.minimum(height / usual, 1) ** 2 + 1e-3]
    for rise in rises:
        own, height = _nearest_peak(np.abs(rise), place[..., None], 2, lag)
        places.append(own)
        weights.append(OWN_WORTH * np.minimum(height / usual, 1) ** 2 / (1 + ((own - place) / AGREEING) ** 4))
    return np.average(places, axis=0, weights=weights), np.minimum(np.sum(weights, axis=0), 1)


def _nearest_peak(slope: np.ndarray, expected: np.ndarray | float, spread: float, lag: int) -> tuple[np.ndarray, ...]:
    """The place and height of a high peak near where one is expected, along the last axis."""
    places = np.arange(slope.shape[-1])
    peaks = slope >= maximum_filter1d(slope, 3)
    peak = (peaks * slope / (1 + ((places - expected) / spread) ** 2)).argmax(axis=-1)[..., None]
    height = np.take_along_axis(slope, peak, -1)
    mass = (np.maximum(slope - 0.6 * height, 0) + 1e-9) * (np.abs(places - peak) <= lag + 1)
    return mass @ places / mass.sum(axis=-1), height[..., 0]


def _reshape(
    rim: Rim, poses: Sequence[np.ndarray], offsets: np.ndarray, weights: np.ndarray, noise: float
) -> tuple[Rim, list[np.ndarray]]:
    """The smooth mirrored shape and the change of pose that together explain the offsets (lens, ray), in steps."""
    pose, normals = poses[0], rim.normals[1]
    design = np.hstack([_FOLD, ray_jacobian(rim, pose)])
    wiggle = np.linalg.cholesky(_WIGGLE + 1e-9 * np.eye(RAYS)).T
    bends = np.concatenate([wiggle * normals[:, axis] for axis in (0, 1)])
    prior, pull = np.zeros((RAYS + pose.size,) * 2), np.zeros(RAYS + pose.size)
    prior[:RAYS, :RAYS] = STIFFNESS * noise**2 * bends.T @ bends + 0.003 * np.eye(RAYS)
    pull[:RAYS] = -STIFFNESS * noise**2 * bends.T @ (wiggle @ rim.glass[1]).T.ravel() / STEP
    prior[RAYS:, RAYS:], pull[RAYS:] = pose_prior(pose)
    trust = weights.ravel()
    for tolerance in (4 * noise, 2.5 * noise, 2 * noise, 2 * noise):
        trusted = design.T * trust / noise**2
        change = np.linalg.solve(trusted @ design + prior, trusted @ offsets.ravel() + pull)
        trust = weights.ravel() / (1 + ((offsets.ravel() - design @ change) / tolerance) ** 2) ** 2
    glass = rim.glass[1] + normals * (STEP * change[:RAYS, None])
    moved = change[RAYS:].reshape(TERMS, 2) @ np.linalg.inv(pose[1:3])
    return Rim.mirroring(_respaced(glass)), [pose + moved @ pose[1:3] for pose in poses]


def _respaced(loop: np.ndarray) -> np.ndarray:
    """Evenly spaced again, on the smooth curve through the points, with its dents filled: lenses have none."""
    fine = 4 * np.fft.irfft(np.fft.rfft(loop, axis=0), 4 * len(loop), axis=0)
    return resample_loop(cv2.convexHull(fine.astype(np.float32))[:, 0])
