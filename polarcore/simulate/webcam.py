"""A webcam's noise filter, which works on code values before they are compressed."""

import cv2
import numpy as np

MEMORY = 2  # earlier frames that the filter draws on
MOVED = 5.0  # code values by which a blurred pixel changes where the filter takes it for motion


def filter_noise(frames: list[np.ndarray], strength: float) -> np.ndarray:
    """The last of these 8-bit frames, mixed with the earlier ones where little moved, and smoothed along its edges.

    Faint moving detail leaves a trail, and what noise is left is blotchy and lasts for several frames.
    """
    image, keep = frames[0], 0.6 * strength * np.exp(-((np.arange(256, dtype=np.float32) / MOVED) ** 2) / 2)
    for frame in frames[1:]:
        change = cv2.blur(cv2.cvtColor(cv2.absdiff(frame, image), cv2.COLOR_RGB2GRAY), (3, 3))
        past = cv2.LUT(change, keep.astype(np.float32))
        image = cv2.blendLinear(image, frame, past, 1 - past)
    return cv2.bilateralFilter(image, 5, 16 * strength, 0.6 + 0.7 * strength)
