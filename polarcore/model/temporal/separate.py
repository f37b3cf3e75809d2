"""Taking the mapped reflection out of the composite at full size, and saying how far each pixel can then be trusted."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from polarcore.model.colour import LUMA
from polarcore.model.layers import Layers
from polarcore.model.m_step import m_step
from polarcore.model.skin import SkinPrior
from polarcore.model.stacks import REPEATABLE_FASTMATH, read_at, resized
from polarcore.model.temporal.clip import LensClip, LensModel
from polarcore.model.temporal.fusion import Observation, fill_holes
from polarcore.model.temporal.matching import sampling_map
from polarcore.model.temporal.mirror import BLACK, Mirror
from polarcore.model.temporal.scale import scale_terms
from polarcore.model.temporal.tint import opponent_colours

STRAY = 0.3  # how fast trust is lost with each pixel that the reflection is carried beyond the other view's glass
REPEATED = 48.0  # times the noise where the glass's edge is repeated over the rim, since that does not move as a face
CLIPPED = 1e4  # a distance from observed glass that stands for a clipped pixel
CEILING = 1.03  # the composite bounds the eye from above, give or take noise
SURE = 0.1  # error, against the skin's brightness, at which confidence is one half
LOST = 0.5  # variance from which the skin prior takes over. It is far narrower than an eye, so it must not before
SOFT_BLACK = 0.4  # share of the variance by which black is softened
SHADE, SHADE_BLUR = 0.05, 2.0  # the brightness below which colour fades, and the reach of its bleeding in pixels
FAINT_GLARE = 0.035  # against the skin's brightness
KEPT = (0.5, 1.0, 1.0)  # how much of a clear composite is kept, in brightness and in colour
NOISE_FACTOR = 4.0  # from the median square of resampled detail to a pixel's variance


@dataclass(frozen=True)
class Separation:
    """A clip with its reflection subtracted, frame by frame."""

    mirror: Mirror
    seen: Observation
    to_rgb: np.ndarray  # from the observation's channels to linear light
    scales: np.ndarray  # (frame, row, column, 3)
    unobserved: np.ndarray


def subtract_reflection(mirror: Mirror, model: LensModel, *, leak: float) -> Separation:
    """I_cb = I_c - s w(I_r) for every frame, with what is unobserved or clipped taken from the rough eye."""
    clip = mirror.clip
    frames, shape = len(clip.composite), clip.outside.shape
    tint = (scale_terms(mirror.cells) @ model.tint.T).reshape(*mirror.cells, 3)
    scales = (mirror.scales(mirror.cells)[..., None] + tint).astype(np.float32)
    colours = opponent_colours(clip.skin).astype(np.float32)
    eye, glare = np.empty((2, frames, 3, *shape), np.float32)
    noise, trust = np.empty((2, frames, *shape), np.float32)
    unobserved = np.empty((frames, *shape), bool)
    guess = resized(mirror.eye, shape)
    for t in range(frames):
        where = read_at(sampling_map(mirror.fields[t], shape), clip.on_glass)
        mapped = read_at(clip.reflection[t], where, cv2.INTER_CUBIC) * cv2.resize(scales[t], shape[::-1])
        unknown = clip.outside + CLIPPED * clip.clipped[1, t].astype(np.float32)
        beyond = cv2.remap(unknown, where, None, cv2.INTER_LINEAR, borderValue=8.0)  # type: ignore[call-overload]
        unobserved[t] = beyond > 0.5
        beyond[clip.clipped[0, t]] = CLIPPED
        composite, mapped = cv2.transform(clip.composite[t], colours), cv2.transform(mapped, colours)
        mapped[..., 0] -= leak * read_at(guess[t], where - clip.parallax)
        _subtract(composite, mapped, beyond, eye[t], glare[t], noise[t], trust[t])
    noise *= model.noise / mirror.unit * np.where(clip.outside > 0, np.float32(REPEATED), np.float32(1))
    trust *= resized(mirror.agreement(), shape)
    eye[:, 0] = guess + trust * (eye[:, 0] - guess)
    eye[:, 1:] = fill_holes(eye[:, 1:], trust)
    seen = Observation(eye, glare, noise, trust)
    return Separation(mirror, seen, np.linalg.inv(colours), scales, unobserved)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _subtract(
    composite: np.ndarray,
    mapped: np.ndarray,
    beyond: np.ndarray,
    eye: np.ndarray,
    glare: np.ndarray,
    light: np.ndarray,
    trust: np.ndarray,
) -> None:
    count = beyond.size
    both, other, distance, light, trust = (
        composite.ravel(),
        mapped.ravel(),
        beyond.ravel(),
        light.ravel(),
        trust.ravel(),
    )
    for channel in range(3):
        left, mirrored = eye[channel].ravel(), glare[channel].ravel()
        for i in range(count):
            mirrored[i] = other[3 * i + channel]
            left[i] = both[3 * i + channel] - other[3 * i + channel]
    left, mirrored, zero, one = eye[0].ravel(), glare[0].ravel(), np.float32(0), np.float32(1)
    typical = np.float32(0.5 * mirrored.mean())
    for i in range(count):
        bright = left[i] + mirrored[i]
        light[i] = max(bright + mirrored[i], zero) + np.float32(BLACK)
        # A guess at the reflection can only be far out where the reflection is strong.
        at_stake = mirrored[i] ** 2 + max(bright - one, zero) ** 2 + typical**2
        strayed = np.float32(STRAY) * min(distance[i], np.float32(6))
        trust[i] = one / (one + strayed**2 * at_stake + max(distance[i] - np.float32(20), zero))


def _shade_colour(fused: np.ndarray) -> None:
    """Colour is known at half size at best, and would bleed into thin dark lines. A black lash has none."""
    lit = np.maximum(fused[0], 0)
    fused[1:] *= np.minimum((lit + SHADE) / (cv2.GaussianBlur(lit, (0, 0), SHADE_BLUR) + SHADE), 1)


def _keep_clear_detail(fused: np.ndarray, seen: Observation, frame: int) -> np.ndarray:
    """With next to no glare, the composite is sharper than any fusion. Returns how clear each pixel is, 0 to 1."""
    glare = cv2.blur(np.abs(seen.glare[frame, 0]), (15, 15)) / FAINT_GLARE
    clear = seen.trust[frame] / (1 + np.square(glare * glare))
    composite = seen.eye[frame] + clear * seen.glare[frame]
    fused += np.multiply.outer(np.array(KEPT, np.float32), clear) * (composite - fused)
    return clear


def frame_layers(
    parts: Separation, frame: int, fused: np.ndarray, variance: np.ndarray, *, t_b: np.ndarray, skin: SkinPrior
) -> Layers:
    """Finish one frame from its `fused` transmission layer (channel, v, u), with the M-step."""
    mirror, shape = parts.mirror, fused.shape[1:]
    composite, variance = mirror.clip.composite[frame], cv2.resize(variance, shape[::-1])
    _shade_colour(fused)
    variance *= 1 - _keep_clear_detail(fused, parts.seen, frame)
    transmission, glare = (
        cv2.transform(cv2.merge(list(part)), parts.to_rgb) for part in (fused, parts.seen.glare[frame])
    )
    transmission = cv2.min(transmission, composite * CEILING + 0.02 * mirror.unit)
    # Light is never negative, so an uncertain value near black is more likely a little above it.
    softness = cv2.merge([SOFT_BLACK * mirror.unit**2 * variance] * 3)
    transmission = (transmission + cv2.sqrt(transmission * transmission + softness)) / 2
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


def _misfit(left_over: np.ndarray, glare: np.ndarray, mask: np.ndarray, unit: float) -> tuple[float, np.ndarray]:
    """The RMS of what the layers leave unexplained, and the share of each channel's glare that would explain most."""
    squared, along, size = (
        np.array(cv2.mean(a * b, mask)[:3]) for a, b in ((left_over,) * 2, (left_over, glare), (glare,) * 2)
    )
    return float(np.sqrt(squared.mean())), along / (size + 1e-3 * unit**2)


def measure_noise(clip: LensClip) -> float:
    """A pixel's variance for each unit of light, from the finest detail of the composite, most of which is noise."""
    grey = clip.composite[:: len(clip.composite) // 8 + 1] @ LUMA
    fine = (grey[:, 1:, 1:] - grey[:, :-1, 1:] - grey[:, 1:, :-1] + grey[:, :-1, :-1]) / 2
    ratio = fine**2 / (grey[:, 1:, 1:] + BLACK * float(clip.skin @ LUMA))
    return NOISE_FACTOR * float(np.median(ratio[:, clip.outside[1:, 1:] == 0]))
