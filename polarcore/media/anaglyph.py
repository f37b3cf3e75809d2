"""Two views as one 3D picture."""

import cv2
import numpy as np

from polarcore.model.colour import Curve

# Eric Dubois's least-squares projection for red-cyan glasses, on linear RGB: the left view's columns, then the right's.
_DUBOIS = np.array(
    [
        [0.437, 0.449, 0.164, -0.011, -0.032, -0.007],
        [-0.062, -0.062, -0.024, 0.377, 0.761, 0.009],
        [-0.048, -0.050, -0.017, -0.026, -0.093, 1.234],
    ],
    np.float32,
)


def anaglyph(left: np.ndarray, right: np.ndarray, transfer: str = "srgb") -> np.ndarray:
    """The red-cyan picture of two uint8 RGB images of one size, mixed in linear light. Red is for the left eye."""
    curve = Curve.named(transfer).delivered
    table = curve.to_light(np.linspace(0, 1, 256))
    light = cv2.transform(cv2.LUT(left, table), _DUBOIS[:, :3]) + cv2.transform(cv2.LUT(right, table), _DUBOIS[:, 3:])
    return cv2.convertScaleAbs(curve.to_code(light), alpha=255)
