"""Taking the mapped reflection out of the composite at full size, and saying how far each pixel can then be trusted."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from polarcore.methods.temporal.clip import LensClip, LensModel
from polarcore.methods.temporal.fusion import Observation, fill_holes
from polarcore.methods.temporal.matching import sampling_map
from polarcore.methods.temporal.mirror import BLACK, Mirror
from polarcore.methods.temporal.scale import scale_terms
from polarcore.methods.temporal.tint import opponent_colours
from polarcore.model.colour import LUMA
from polarcore.model.stacks import REPEATABLE_FASTMATH, halved, read_at, resized

STRAY = 0.3  # how fast trust is lost with each pixel that the reflection is carried beyond the other view's glass
REPEATED = 80.0  # times the noise where the glass's edge is repeated over the rim, since that does not move as a face
CLIPPED = 1e4  # a distance from observed glass that stands for a clipped pixel
NOISE_FACTOR = 4.0  # from the median square of resampled detail to a pixel's variance


@dataclass(frozen=True)
class Separation:
    """A clip with its reflection subtracted, frame by frame."""

    mirror: Mirror
    seen: Observation
    to_rgb: np.ndarray  # from the observation's brightness and colours to linear light
    scales: np.ndarray  # (frame, row, column, 3)
    unobserved: np.ndarray

    def in_rgb(self, brightness: np.ndarray, colour: np.ndarray) -> np.ndarray:
        """Linear light from one of the observation's pictures and its colour."""
        return cv2.transform(cv2.merge([brightness, *map(cv2.pyrUp, colour)]), self.to_rgb)


def subtract_reflection(mirror: Mirror, model: LensModel, *, leak: float, step: int = 1) -> Separation:
    """I_cb = I_c - s w(I_r) in every `step`th frame, with what is unobserved or clipped taken from the rough eye."""
    clip, shape, frames = mirror.clip, mirror.clip.outside.shape, range(0, len(mirror.eye), step)
    tint = (scale_terms(mirror.cells) @ model.tint.T).reshape(*mirror.cells, 3)
    scales = (mirror.scales(mirror.cells)[::step, ..., None] + tint).astype(np.float32)
    channels = opponent_colours(clip.skin).astype(np.float32)
    eye, glare, noise, trust = np.empty((4, len(frames), *shape), np.float32)
    colours = np.empty((2, len(frames), 2, shape[0] // 2, shape[1] // 2), np.float32)
    unobserved = np.empty(eye.shape, bool)
    guess, agreement = resized(mirror.eye[::step], shape), mirror.agreement()
    for k, t in enumerate(frames):
        where = read_at(sampling_map(mirror.fields[t], shape), clip.on_glass)
        mapped = read_at(clip.reflection[t], where, cv2.INTER_CUBIC) * cv2.resize(scales[k], shape[::-1])
        unknown = clip.outside + np.float32(CLIPPED) * clip.clipped[1, t]
        beyond = cv2.remap(unknown, where, None, cv2.INTER_LINEAR, borderValue=8.0)  # type: ignore[call-overload]
        unobserved[k] = beyond > 0.5
        beyond[clip.clipped[0, t]] = CLIPPED
        for layer, grey, colour in zip((clip.composite[t] - mapped, mapped), (eye, glare), colours, strict=True):
            cv2.transform(layer, channels[:1], grey[k])
            colour[k] = np.moveaxis(cv2.transform(cv2.pyrDown(layer), channels[1:]), -1, 0)
        leaked = leak * read_at(guess[k], cv2.subtract(where, (*clip.parallax.tolist(), 0, 0)))  # type: ignore[call-overload]
        eye[k] += leaked
        glare[k] -= leaked
        trust[k] = cv2.resize(agreement[t], shape[::-1])
        _weigh(*(picture.ravel() for picture in (eye[k], glare[k], guess[k], beyond, noise[k], trust[k])))
    noise *= model.noise / mirror.unit * np.where(clip.outside > 0, np.float32(REPEATED), np.float32(1))
    seen = Observation(eye[:, None], glare[:, None], noise, trust, (fill_holes(colours[0], halved(trust)), colours[1]))
    return Separation(mirror, seen, np.linalg.inv(channels), scales, unobserved)


def mean_transmission(mirror: Mirror, model: LensModel) -> np.ndarray:
    """I_cb (v, u, 3), as a mean over the clip."""
    parts = subtract_reflection(mirror, model, leak=model.leak, step=2)
    assert parts.seen.colours
    return parts.in_rgb(parts.seen.eye.mean((0, 1)), parts.seen.colours[0].mean(0))


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _weigh(
    eye: np.ndarray, glare: np.ndarray, guess: np.ndarray, beyond: np.ndarray, light: np.ndarray, trust: np.ndarray
) -> None:
    """Find the `light` that makes each pixel's noise, lower its `trust`, and draw the `eye` to the guess by as much."""
    typical, zero, one = np.float32(0.5 * glare.mean()), np.float32(0), np.float32(1)
    for i in range(len(eye)):
        bright = eye[i] + glare[i]
        light[i] = max(bright + glare[i], zero) + np.float32(BLACK)
        # A guess at the reflection can only be far out where the reflection is strong.
        at_stake = glare[i] ** 2 + max(bright - one, zero) ** 2 + typical**2
        strayed = np.float32(STRAY) * min(beyond[i], np.float32(6))
        trust[i] /= one + strayed**2 * at_stake + max(beyond[i] - np.float32(20), zero)
        eye[i] = guess[i] + trust[i] * (eye[i] - guess[i])


def measure_noise(clip: LensClip) -> float:
    """A pixel's variance for each unit of light, from the finest detail of the composite, most of which is noise."""
    grey = clip.composite[:: len(clip.composite) // 8 + 1] @ LUMA
    fine = (grey[:, 1:, 1:] - grey[:, :-1, 1:] - grey[:, 1:, :-1] + grey[:, :-1, :-1]) / 2
    ratio = fine**2 / (grey[:, 1:, 1:] + BLACK * float(clip.skin @ LUMA))
    return NOISE_FACTOR * float(np.median(ratio[:, clip.outside[1:, 1:] == 0]))
