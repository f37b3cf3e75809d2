"""Coloured dots on the rim. Glasses need none, but they steady the pose where the rim is faint."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import Rim, pose_terms

VIVID = 0.09
"""The least chroma, in tone, by which a marker stands out."""
WEIGHT = 2.0
"""A marker's worth in clear edges."""
REACH = 0.08
"""Half the side of the patch that holds a marker, as a share of the glasses' size."""

_PATCH = np.stack(np.meshgrid(*[np.linspace(-1, 1, 17)] * 2), axis=-1).reshape(-1, 2)
_CHART = np.stack(np.meshgrid(np.linspace(-1.3, 1.3, 209), np.linspace(-0.7, 0.7, 113)), axis=-1)


def measure_markers(
    picture: Picture, expected: np.ndarray, hues: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The shift (marker, xy) from where each marker is expected to its centroid, and its weight: 0 when hidden."""
    offsets = _PATCH * (REACH * size)
    strength = (picture.tone_at(expected[:, None] + offsets) @ hues[:, :, None])[..., 0]
    peak = strength.max(axis=1, keepdims=True)
    mass = np.maximum(strength - peak / 2, 0)
    return mass @ offsets / (mass.sum(axis=1, keepdims=True) + 1e-9), WEIGHT * (peak[:, 0] > VIVID / 2)


def find_markers(rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Positions and hues of the vivid dots that touch the rim and move with it."""
    terms = pose_terms(_CHART)
    tone = np.median([picture.tone_at(terms @ pose) for picture, pose in zip(pictures, poses, strict=True)], axis=0)
    chroma = (tone - tone.mean(axis=-1, keepdims=True)).astype(np.float32)
    backdrops = (0, cv2.blur(chroma, (25, 25)), np.median(chroma[-20:], axis=(0, 1)))  # grey, nearby and the cheeks
    vivid = np.min([np.linalg.norm(chroma - backdrop, axis=-1) for backdrop in backdrops], axis=0) > VIVID
    count, labels = cv2.connectedComponents(vivid.astype(np.uint8))
    dots = [labels == label for label in range(1, count) if _is_marker(rim, _CHART[labels == label])]
    places = np.reshape([_CHART[dot].mean(axis=0) for dot in dots], (-1, 2))
    hues = np.reshape([chroma[dot].mean(axis=0) for dot in dots], (-1, 3))
    hues /= np.linalg.norm(hues, axis=1, keepdims=True)
    return _centre_markers(places, hues, pictures, poses) if dots else (places, hues)


def _is_marker(rim: Rim, points: np.ndarray) -> bool:
    """Small, round, and centred on the rim or just outside it."""
    extent, centre = np.ptp(points, axis=0), points.mean(axis=0)
    depth = max(cv2.pointPolygonTest(loop.astype(np.float32), tuple(centre), True) for loop in rim.glass)
    compact = len(points) >= 8 and extent.max() < min(2 * REACH, 1.6 * extent.min())
    return bool(compact and -rim.usual_width - REACH < depth < 0)


def _centre_markers(
    places: np.ndarray, hues: np.ndarray, pictures: Sequence[Picture], poses: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Put each marker where `measure_markers` sees it, and drop any that it cannot pin down."""
    shifts = [
        measure_markers(picture, pose_terms(places) @ pose, hues, np.hypot(*pose[1]))[0] @ np.linalg.inv(pose[1:3])
        for picture, pose in zip(pictures, poses, strict=True)
    ]
    usual = np.median(shifts, axis=0)
    steady = np.median(np.linalg.norm(shifts - usual, axis=-1), axis=0) < 0.005
    steady &= np.linalg.norm(usual, axis=-1) < REACH / 4
    return (places + usual)[steady], hues[steady]
