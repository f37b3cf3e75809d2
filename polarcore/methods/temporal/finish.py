"""From the fused brightness and colour back to one frame's layers in linear RGB."""

import cv2
import numpy as np

from polarcore.methods.layers import Layers
from polarcore.methods.m_step import m_step
from polarcore.methods.skin import SkinPrior
from polarcore.methods.temporal.fusion import Fused
from polarcore.methods.temporal.separate import Separation
from polarcore.model.colour import LUMA

CEILING, CEILING_GAP = 1.03, 0.02  # the composite bounds the eye from above, give or take noise
SURE = 0.1  # error, against the skin's brightness, at which confidence is one half
LOST = 8.0  # variance from which the skin prior takes over. It is far narrower than an eye, so it must not before
SOFT_BLACK = 0.4  # share of the variance by which black is softened
SHADOW = 0.004  # added to light, in units of the skin's, before its root is taken


def frame_layers(parts: Separation, fused: Fused, frame: int, *, t_b: np.ndarray, skin: SkinPrior) -> Layers:
    """Finish one frame of the clip, with the M-step."""
    mirror, seen = parts.mirror, parts.seen
    assert seen.colours and fused.colour is not None
    composite, shape = mirror.clip.composite[frame], mirror.clip.outside.shape
    bound = cv2.transform(composite, CEILING * LUMA[None] / mirror.unit) + CEILING_GAP
    brightness, variance = np.minimum(fused.brightness[frame, 0], bound), cv2.pyrUp(fused.variance[frame])
    small = cv2.transform(cv2.merge([cv2.pyrDown(brightness), *fused.colour[frame]]), parts.to_rgb / mirror.unit)
    small = _above_black(small, cv2.merge([fused.variance[frame]] * 3))
    transmission = mirror.unit * _coloured(_above_black(brightness, variance), small)
    glare = parts.in_rgb(seen.glare[frame, 0], seen.colours[1][frame])
    glass = mirror.clip.outside == 0
    # With the trust that the mapping has earned left aside, a frame in which it fails shows in the traces.
    measured = (glass & ~parts.unobserved[frame] & ~mirror.clip.clipped[0, frame]).view(np.uint8)
    residual, excess = _misfit(composite - transmission - glare, glare, measured, mirror.unit)
    pixels_per_cell = np.divide(shape, mirror.cells)[::-1].astype(np.float32)
    return Layers(
        eye=m_step(transmission, mirror.unit**2 * variance**2 / (variance + LOST), t_b=t_b, skin=skin),
        warped=glare,
        scale=parts.scales[frame],
        disparity=mirror.fields[frame] * pixels_per_cell,
        unobserved=parts.unobserved[frame] & glass,
        confidence=SURE**2 / (SURE**2 + variance),
        iterations=mirror.settings.iterations,
        residual=residual,
        unsmoothed=(1 + excess, mirror.unsmoothed[frame] * pixels_per_cell),
    )


def _above_black(light: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Light is never negative, so an uncertain value near black is more likely a little above it."""
    return (light + np.sqrt(light * light + SOFT_BLACK * variance)) / 2


def _coloured(brightness: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Give a grey picture the colours of an RGB one of half the size.

    Colour is carried over in the root of light, as video carries it, so that thin dark lines get little of it.
    """
    chroma = cv2.pyrUp(cv2.transform(np.sqrt(small + SHADOW), np.eye(3) - LUMA))
    grey = np.sqrt(np.maximum(brightness + SHADOW - cv2.transform(chroma * chroma, LUMA[None]), 0))
    return np.square(np.maximum(chroma + cv2.merge([grey] * 3), SHADOW**0.5)) - SHADOW


def _misfit(left_over: np.ndarray, glare: np.ndarray, mask: np.ndarray, unit: float) -> tuple[float, np.ndarray]:
    """The RMS of what the layers leave unexplained, and the share of each channel's glare that would explain most."""
    squared, along, size = (
        np.array(cv2.mean(a * b, mask)[:3]) for a, b in ((left_over,) * 2, (left_over, glare), (glare,) * 2)
    )
    return float(np.sqrt(squared.mean())), along / (size + 1e-3 * unit**2)
