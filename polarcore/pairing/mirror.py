"""Whether one view is the other's mirror image, as from a selfie camera or a beam splitter."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import luma
from polarcore.media.tags import conversion
from polarcore.media.view import View

SIDE = 640
FEWEST_MATCHES = 25
PLENTY = 0.3
"""The share of features that a mirrored view does not match, however symmetric the scene."""
CLEAR_LEAD = 1.6
"""Faces and rooms are rather symmetric, so a flipped view must match this many times better."""
_FLIPS = {"hflip": ("mirrored", 1), "vflip": ("mirrored top to bottom", 0), "hflip,vflip": ("upside down", -1)}


def refuse_flipped(views: Sequence[View], session_file: Path) -> None:
    """Raise if the views match far better with one of them flipped."""
    pictures = [_picture(view) for view in views]
    if pictures[0] is None or pictures[1] is None or not (flip := find_flip(pictures[0], pictures[1])):
        return
    left, right = (view.path for view in views)
    if left == right:
        raise InputError(left, f"one half is {_FLIPS[flip][0]} against the other; turn that off in the camera")
    raise InputError(
        session_file,
        f"one of {left.name} and {right.name} is {_FLIPS[flip][0]} against the other. Record both the right way round; "
        f"or, if it is {right.name}, {conversion(right, flip)}",
    )


def find_flip(left: np.ndarray, right: np.ndarray) -> str | None:
    """The FFmpeg filter that makes one uint8 grey picture agree with the other, if one is needed."""
    left, right = _normalised(left), _normalised(right)
    features = _features(left)
    as_it_is = _matches(features, _features(right))
    if as_it_is >= PLENTY * len(features[0]):
        return None
    counts = {flip: _matches(features, _features(cv2.flip(right, axis))) for flip, (_, axis) in _FLIPS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= max(FEWEST_MATCHES, CLEAR_LEAD * as_it_is) else None


def _picture(view: View) -> np.ndarray | None:
    """A frame near the middle that is cheap to reach."""
    middle = len(view.timestamps) // 2
    middle = min(middle, int(view.keyframes[view.keyframes <= middle][-1]) + 12)
    return next((luma(frame.planes, view.format) for frame in view.frames(middle, middle + 4)), None)


def _normalised(grey: np.ndarray) -> np.ndarray:
    zoom = SIDE / max(grey.shape)
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / max(np.percentile(small, 99), 16))


def _features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions and descriptors, all taken upright, so that a turned picture does not match."""
    sift = cv2.SIFT.create(1000, contrastThreshold=0.01)
    points = list({point.pt: point for point in sift.detect(grey)}.values())
    for point in points:
        point.angle = 0
    described, descriptors = sift.compute(grey, points)
    return np.array([point.pt for point in described]), descriptors


def _matches(left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]) -> int:
    """Distinct matches that are displaced as a stereo pair's are: by one height, and not far sideways."""
    if min(len(left[0]), len(right[0])) < FEWEST_MATCHES:
        return 0
    nearest = cv2.BFMatcher().knnMatch(left[1], right[1], k=2)
    steps = np.reshape(
        [left[0][a.queryIdx] - right[0][a.trainIdx] for a, b in nearest if a.distance < 0.75 * b.distance], (-1, 2)
    )
    return int((abs(steps[:, None] - steps) < (SIDE / 8, SIDE / 50)).all(axis=2).sum(axis=1).max(initial=0))
