"""The skin colour prior P(I_b): a Gaussian fitted to the face around the glasses (Sec. 4.3 and 6.1 of the paper)."""

from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.model.colour import LUMA, Curve

MOST_PIXELS = 4000
FEWEST_PIXELS = 30
REDDEST_HUE, YELLOWEST_HUE = 340, 55
SATURATION = (0.08, 0.75)
DARKEST = 0.15  # of the bright end of the pixels given, so that the rule does not depend on exposure or complexion
LEAST_SPREAD = 0.15  # of the mean level, in every direction of colour: the white of the eye is not skin


@dataclass(frozen=True)
class SkinPrior:
    """mu_b and Sigma_b, in linear RGB as recorded."""

    mean: np.ndarray
    covariance: np.ndarray


def fit_skin_prior(light: np.ndarray) -> SkinPrior:
    """Fit the prior to the skin among (n, 3) linear pixels.

    Under light so coloured that nothing passes for skin, all the pixels are used. With no pixels the prior is flat.
    """
    light = np.asarray(light, np.float32).reshape(-1, 3)
    light = light[:: len(light) // MOST_PIXELS + 1]
    light = light[np.isfinite(light).all(axis=1)]
    if len(light) < FEWEST_PIXELS:
        return SkinPrior(np.full(3, 0.2, np.float32), np.eye(3, dtype=np.float32))
    skin = light[is_skin(light)]
    if len(skin) < max(FEWEST_PIXELS, len(light) // 20):
        skin = light
    mean = skin.mean(axis=0)
    floor = max(LEAST_SPREAD * float(mean @ LUMA), 1e-3) ** 2
    return SkinPrior(mean, (np.cov(skin.T) + floor * np.eye(3)).astype(np.float32))


def is_skin(light: np.ndarray) -> np.ndarray:
    """Which of (n, 3) linear pixels have the hue and saturation of skin, judged in HSV at an even exposure."""
    bright = max(float(np.percentile(light.max(axis=1), 95)), 1e-6)
    code = Curve.named("srgb").to_code(light * (0.8 / bright))
    hue, saturation, value = cv2.cvtColor(code[None], cv2.COLOR_RGB2HSV)[0].T
    reddish = (hue >= REDDEST_HUE) | (hue <= YELLOWEST_HUE)
    return reddish & (saturation >= SATURATION[0]) & (saturation <= SATURATION[1]) & (value >= DARKEST)
