"""The face's movement behind the glasses, found by laying its usual appearance over each frame."""

import numpy as np

from polarcore.methods.temporal.matching import displaced, inverted, match_cells, smooth_basis, solve_fields
from polarcore.methods.temporal.planes import Time, Window, blur_by, over_time
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.model.stacks import resized

BENDS = ((1.0, 20.0), (0.35, 6.0), (0.25, 2.5))  # sizes against `face_spread`, and the cells over which they vary
MODES = 28
BLURRED_SHARE = 0.6  # of a pixel's variance, that is left after the blur


def usual_face(eye: np.ndarray, weights: np.ndarray, motion: np.ndarray, window: Window) -> np.ndarray:
    """What each frame of a grey `eye` is expected to show: the weighted mean of its `window`, moved to where it is."""
    sums = displaced(np.stack([weights * np.nan_to_num(eye), weights], -1), inverted(motion))
    sums = over_time(window, np.moveaxis(sums, -1, 0))
    light, weight = sums + 0.01 * blur_by(sums, 2.0)
    return displaced((light + 1e-6) / (weight + 1e-6), motion)


def pixel_weights(eye: np.ndarray, glare: np.ndarray, noise: np.ndarray, settings: TemporalSettings) -> np.ndarray:
    """One over the variance of a grey `eye` from which `glare` was subtracted; 0 where it was not seen."""
    variance = resized(noise, eye.shape[1:]) + settings.glare_error**2 * blur_by(np.nan_to_num(glare) ** 2, 1.0)
    return np.isfinite(eye) / variance


def fit_motion(
    eye: np.ndarray,
    weights: np.ndarray,
    motion: np.ndarray,
    blurs: tuple[float, ...],
    time: Time,
    settings: TemporalSettings,
) -> np.ndarray:
    """Refine the `motion` (frame, row, column, xy): what a frame shows at p, the face has at p + motion(p).

    There is one Gauss-Newton step for each of `blurs`, which are in pixels of the coarse pictures.
    """
    cells = motion.shape[1], motion.shape[2]
    basis = settings.face_spread * smooth_basis(cells, BENDS, MODES)
    persistence, seen = np.exp(-1 / (time.fps * settings.face_memory)), weights > 0
    variance = BLURRED_SHARE / (resized(weights, cells) + 1e-3)
    for sigma in blurs if not time.alone else ():
        usual = usual_face(eye, weights, motion, time.long)
        target = np.where(seen, blur_by(np.where(seen, eye, usual), sigma), np.nan)
        motion = solve_fields(
            match_cells(target, blur_by(usual, sigma), motion, variance), basis, persistence, time.chain
        )
    return motion
