"""The temporal prior on the eye: frames inform each other band by band, each as far as it can be trusted.

Errors differ by band. A wrong scale stains broadly and spares the lashes, while noise and a slipped warp do the
opposite. So the eye is split into a Laplacian pyramid, and each band has its own error, its own test for real change
and its own spatial prior. All light here is counted in units of the skin's brightness.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

import numba
import numpy as np

from polarcore.model.stacks import blurred, doubled, halved, resized
from polarcore.model.temporal.smoother import smooth


@dataclass(frozen=True)
class Band:
    """The error model and priors of one octave."""

    noise: float  # share of the pixel noise's variance
    glare: float  # share of the reflection's own band that subtraction leaves behind
    mismatch: float  # weight of the variance that a reflection printed in negative reveals
    slip: float  # share of its size by which the face's band changes unnoticed in a frame
    detail: float  # size of this band on plain skin
    caution: float  # how strongly an uncertain band is flattened


BANDS = (
    Band(2.0, 0.3, 4.0, 0.075, 0.01, 0.25),
    Band(0.6, 0.06, 2.0, 0.045, 0.015, 0.19),
    Band(0.075, 0.06, 1.0, 0.03, 0.022, 0.14),
    Band(0.01, 0.06, 0.5, 0.02, 0.034, 0.1),
    Band(0.001, 0.06, 0.25, 0.01, 0.05, 0.08),
    Band(0.0002, 0.06, 0.0, 0.006, 1.0, 0.0),
)
DRIFT = 0.003  # change in any band that goes unnoticed in a frame
HOLE = 0.2  # error of a band that is half guessed
CHANGE = (0.75, 0.4, 0.8, 2.0)  # times its expected variance that a change must be to count, and its weight then
INHERITED = 0.8  # share of a coarser band's change that is expected in the next
INHERITED_DETAIL = 0.1
ECHO = 0.2  # correlation with the reflection that is put down to chance
COLOUR_NOISE, COLOUR_CHANGE, COLOUR_DETAIL, COLOUR_CAUTION, COLOUR_GLARE = 3.0, 0.03, 0.02, 8.0, 1.0


@dataclass(frozen=True)
class Observation:
    """What each frame shows alone, as stacks (frame, channel, y, x) or (frame, y, x).

    The first channel is brightness. Any others are colour, and are used from the second band on, as codecs do.
    """

    eye: np.ndarray
    glare: np.ndarray  # the reflection that was subtracted
    noise: np.ndarray  # variance
    trust: np.ndarray  # 1 where the eye was measured, 0 where it is a guess


def fill_holes(eye: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Replace what is not trusted by a smooth continuation of what is."""
    if min(trust.shape[1:]) < 3:
        return eye
    weight = halved(trust)
    coarse = fill_holes(halved(eye * trust[:, None]) / (weight[:, None] + 1e-12), np.minimum(2 * weight, 1))
    guess = doubled(coarse, eye.shape)
    return guess + trust[:, None] * (eye - guess)


def fuse(
    seen: Observation, flow: np.ndarray | None, *, first: int = 0, spatial: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The eye given all frames, and the variance of its brightness at half size.

    `flow` is the face's, in cells; with None, each frame stands alone. `first` is the finest band that `seen` has.
    """
    brightness, colour = _split(seen.eye[:, :1], seen.glare[:, :1], len(BANDS) - first), None
    if seen.eye.shape[1] > 1:
        colour = _split(halved(seen.eye[:, 1:]), halved(seen.glare[:, 1:]), len(BANDS) - first - 1)
    noises, trusts = (_gaussian_pyramid(part, len(brightness)) for part in (seen.noise, seen.trust))
    eye = tint = variance = change = detail = None
    for level in reversed(range(len(brightness))):
        band, (values, glare) = BANDS[first + level], brightness[level]
        shape = values.shape[2:]
        moves = None if flow is None else resized(flow * np.float32(np.divide(shape, flow.shape[1:3])[::-1]), shape)
        noise = band.noise * noises[level]
        other = _glare_error(values[:, 0], glare[:, 0], trusts[level], band)
        drift = DRIFT**2 + INHERITED * _enlarged(change, shape)
        mean, doubt, change = _smooth(values, noise + other, moves, drift, band.slip)
        own_detail = blurred(np.square(mean[:, 0]), 1.2)
        if spatial:
            _flatten(
                mean, own_detail + INHERITED_DETAIL * _enlarged(detail, shape) + band.detail**2, band.caution * doubt
            )
        # The coarsest level is the picture itself, and says nothing of how much detail there is.
        eye, detail = _enlarged(eye, shape) + mean, own_detail if band.caution else None
        if level:
            variance = _enlarged(variance, shape) + doubt
        if colour and level:
            values, glare = colour[level - 1]
            error = COLOUR_NOISE * noise + other + (COLOUR_GLARE * band.glare) ** 2 * blurred(_energy(glare), 1.0)
            mean, doubt, _ = _smooth(values, error, moves, 0.3 * DRIFT**2 + COLOUR_CHANGE * change, band.slip)
            if spatial:
                size = blurred(_energy(mean), 1.2) + COLOUR_DETAIL * own_detail + 0.3 * band.detail**2
                _flatten(mean, size, COLOUR_CAUTION * band.caution * doubt)
            tint = _enlarged(tint, shape) + mean
    assert eye is not None and variance is not None
    return (eye if tint is None else np.concatenate([eye, doubled(tint, eye.shape)], 1)), variance


def _gaussian_pyramid(stack: np.ndarray, count: int) -> list[np.ndarray]:
    return list(accumulate(range(count - 1), lambda level, _: halved(level), initial=stack))


def _split(eye: np.ndarray, glare: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Both stacks as Laplacian pyramids, level by level."""
    bands = []
    for _ in range(count - 1):
        small_eye, small_glare = halved(eye), halved(glare)
        bands.append((eye - doubled(small_eye, eye.shape), glare - doubled(small_glare, eye.shape)))
        eye, glare = small_eye, small_glare
    return [*bands, (np.ascontiguousarray(eye), glare)]


def _enlarged(coarser: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros((), np.float32) if coarser is None else doubled(coarser, shape)


def _energy(stack: np.ndarray) -> np.ndarray:
    return np.einsum("tcyx,tcyx->tyx", stack, stack) / stack.shape[1]


def _glare_error(eye: np.ndarray, glare: np.ndarray, trust: np.ndarray, band: Band) -> np.ndarray:
    """The variance that the reflection adds to a band.

    A reflection subtracted in the wrong place leaves its own negative, which a blink never does.
    """
    strength, echo = blurred(glare * glare, 1.5), blurred(eye * glare, 1.5)
    return _add_errors(strength, echo, trust, band.glare**2, band.mismatch, ECHO, HOLE)


@numba.vectorize(["f4(f4, f4, f4, f8, f8, f8, f8)"], cache=True, fastmath=True)
def _add_errors(
    strength: float, echo: float, trust: float, left: float, mismatch: float, chance: float, hole: float
) -> float:
    negative = min(max(-echo - chance * strength, 0), strength)
    return left * strength + mismatch * negative + (hole * (1 - trust) / max(trust, 1e-3)) ** 2


def _smooth(
    values: np.ndarray, error: np.ndarray, flow: np.ndarray | None, drift: np.ndarray, slip: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if flow is None:
        return values, error, np.zeros_like(error)
    return smooth(values, error, flow, np.broadcast_to(drift, error.shape).copy(), (slip, *CHANGE))


def _flatten(band: np.ndarray, detail: np.ndarray, doubt: np.ndarray) -> None:
    """The spatial prior, as a Wiener filter: where doubt outweighs detail, the coarser bands show through."""
    band *= (detail / (detail + doubt))[:, None]
