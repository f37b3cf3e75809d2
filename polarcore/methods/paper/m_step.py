"""The M-step (Eq. 24 of the paper)."""

import cv2
import numpy as np

from polarcore.methods.skin import SkinPrior


def m_step(transmission: np.ndarray, variance: np.ndarray | float, *, t_b: np.ndarray, skin: SkinPrior) -> np.ndarray:
    """The most probable eye I_b, given the transmission layer I_cb (v, u, 3) and the skin prior.

    Sigma_cb is `variance` times the identity: one number, or one for each pixel (v, u). A variance of 0 gives
    T_b^-1 I_cb, and a large one gives the mean skin colour.
    """
    # Along the principal axes of T_b Sigma_b T_b^T the 3x3 system of every pixel falls apart into three divisions.
    spread, axes = np.linalg.eigh(t_b @ skin.covariance @ t_b.T)
    spread = spread.astype(np.float32)
    surprise = cv2.transform(transmission, np.column_stack([axes.T, -axes.T @ t_b @ skin.mean]))
    variances = np.broadcast_to(np.float32(variance), surprise.shape[:2])
    surprise *= cv2.merge([along / (along + variances) for along in spread])
    return cv2.transform(surprise, np.column_stack([np.linalg.solve(t_b, axes), skin.mean]))
