"""Finding the eyes in an upright, frontal portrait."""

import cv2
import numpy as np

from polarcore.simulate.geometry import Box

WORKING_SIDE = 360
# Where the pupils lie in the detector's square, and how far to look around those places, as shares of its side.
USUAL = np.array([(0.3, 0.37), (0.7, 0.37)])
REACH = np.array([0.075, 0.065])


def find_pupils(image: np.ndarray) -> np.ndarray | None:
    """The pupils' (x, y) in the largest face of an 8-bit RGB picture, the one on its left first; None if no face."""
    if (face := _largest_face(image)) is None:
        return None
    corner, side = face
    return np.array([_iris(image, corner + side * usual, side) for usual in USUAL])


def _largest_face(image: np.ndarray) -> tuple[np.ndarray, float] | None:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    scale = min(WORKING_SIDE / min(image.shape[:2]), 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    faces = Cascade(lbp_frontal_face_cascade_filename()).detect_multi_scale(
        small, scale_factor=1.1, step_ratio=1, min_size=(40, 40), max_size=(WORKING_SIDE,) * 2, min_neighbor_number=12
    )
    if not faces:
        return None
    face = max(faces, key=lambda face: face["width"])
    return np.array([face["c"], face["r"]]) / scale, face["width"] / scale


def _iris(image: np.ndarray, guess: np.ndarray, side: float) -> np.ndarray:
    """An iris is dark and lighter to both sides, which a brow is not."""
    frame = Box(0, 0, *image.shape[1::-1])
    around = Box.around(guess, 0.2 * side, frame)
    near = Box.around(np.array([guess - side * REACH, guess + side * REACH]), 0, frame)
    level = np.log(around.of(image)[..., 0] + np.float32(20))
    spot = cv2.GaussianBlur(level, (0, 0), 0.018 * side)
    beside = cv2.GaussianBlur(level, (0, 0), sigmaX=0.05 * side, sigmaY=0.018 * side)
    return np.add(cv2.minMaxLoc(near.shifted(around).of(spot - 0.7 * beside))[2], near[:2])
