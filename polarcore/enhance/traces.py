"""One frame's layers summed up in the numbers that flicker analysis follows."""

import cv2
import numpy as np

from polarcore.methods.layers import Layers
from polarcore.model.colour import LUMA

VISIBLE = 0.12  # of the composite's edges: a fainter reflection may be just the eye's own leak


def summarise(layers: Layers, composite: np.ndarray, glass: np.ndarray, t_b: np.ndarray) -> dict[str, float]:
    """The traces that come from a method's layers. `glass` is a uint8 mask."""
    (scale, scale_spread), (disparity, disparity_spread) = (
        _centre_and_spread(field, glass) for field in (layers.scale, layers.disparity)
    )
    factor, shift = layers.unsmoothed or (1, 0)
    return {
        **dict(zip(("scale_r", "scale_g", "scale_b"), scale, strict=True)),
        **dict(zip(("scale_r_measured", "scale_g_measured", "scale_b_measured"), scale * factor, strict=True)),
        **dict(zip(("disparity_x", "disparity_y"), disparity, strict=True)),
        **dict(zip(("disparity_x_measured", "disparity_y_measured"), disparity + shift, strict=True)),
        "scale_spread": scale_spread,
        "disparity_spread": disparity_spread,
        "observed": 1 - cv2.mean(layers.unobserved.view(np.uint8), glass)[0] if layers.iterations else np.nan,
        "iterations": layers.iterations,
        "residual": layers.residual,
        "residual_reflection": residual_reflection(
            layers.eye @ (LUMA @ t_b), composite @ LUMA, layers.warped @ LUMA, glass
        ),
    }


def _centre_and_spread(field: np.ndarray, glass: np.ndarray) -> tuple[np.ndarray, float]:
    if np.isnan(field[0, 0, 0]):
        return field[0, 0], np.nan
    mean, deviation = cv2.meanStdDev(field, mask=cv2.resize(glass, field.shape[1::-1]))
    return mean.ravel(), float(np.sqrt(np.mean(deviation**2)))


def residual_reflection(
    transmission: np.ndarray, composite: np.ndarray, warped: np.ndarray, glass: np.ndarray
) -> float:
    """The share of the reflection's edges that is left in the result, in positive or in negative: 0 to 1.

    Edges of the result and of the composite are each regressed on those of the warped reflection. A reflection
    too faint to see scores near 0 whatever is done to it.
    """
    left, before, glare = (cv2.Laplacian(cv2.pyrDown(grey), -1) for grey in (transmission, composite, warped))
    mask = cv2.erode(cv2.resize(glass, glare.shape[::-1]), np.ones((3, 3), np.uint8))
    share = abs(cv2.mean(left * glare, mask)[0]) / (abs(cv2.mean(before * glare, mask)[0]) + 1e-12)
    visible = cv2.mean(glare * glare, mask)[0] / (VISIBLE**2 * cv2.mean(before * before, mask)[0] + 1e-12)
    return min(share, 1.0) * min(visible, 1.0)
