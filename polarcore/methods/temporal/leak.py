"""The eye's leak into the blocked view, which would otherwise be subtracted as a ghost beside the eye."""

import cv2
import numpy as np

from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.separate import Fit, leaking_eye
from polarcore.model.colour import LUMA
from polarcore.model.stacks import blurred, resized

USUAL, SPREAD = 0.02, 0.012  # filters leak 1 to 4%
INDEPENDENT = 500  # measurements that a clip counts as


def measure_leak(clip: LensClip, fit: Fit) -> np.ndarray:
    """The regression of the blocked view's detail on the eye's, where the reflection has least detail of its own."""
    some = np.s_[:: len(fit.eye) // 16 + 1]
    eye = leaking_eye(clip, fit)[some]
    blocked = resized(clip.reflection[some] @ LUMA, eye.shape[1:])
    glass = cv2.erode(resized(clip.outside[None] == 0, eye.shape[1:])[0], np.ones((5, 5))) > 0.99
    eye_detail, detail = (blurred(stack, 0.7) - blurred(stack, 2.0) for stack in (eye, blocked))
    leak = USUAL
    for _ in range(2):
        weights = glass / (blurred(np.square(detail - leak * eye_detail), 2.0) + (1e-3 * eye.mean()) ** 2 + 1e-12)
        precision, pull = (INDEPENDENT * np.mean(weights * eye_detail * other) for other in (eye_detail, detail))
        leak = (pull + USUAL / SPREAD**2) / (precision + 1 / SPREAD**2)
    return np.full(3, max(leak, 0), np.float32)
