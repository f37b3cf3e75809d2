"""The temporal prior on the eye: frames inform each other band by band, each as far as it can be trusted.

Errors differ by band. A wrong scale stains broadly and spares the lashes, while noise and a slipped warp do the
opposite. So the eye is split into a Laplacian pyramid, and each band has its own error, its own test for real change
and its own spatial prior. All light here is counted in units of the skin's brightness.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from polarcore.methods.temporal.smoother import smooth
from polarcore.model.stacks import blurred, doubled, halved, in_pieces, resized


@dataclass(frozen=True)
class Band:
    """The error model and priors of one octave."""

    noise: float  # share of the pixel noise's variance
    glare: float  # share of the reflection's own band that subtraction leaves behind
    mismatch: float  # weight of the variance that a reflection printed in negative reveals
    detail: float  # size of this band on plain skin
    caution: float  # how strongly an uncertain band is flattened


BANDS = (
    Band(3.0, 0.6, 2.0, 0.01, 0.07),
    Band(0.6, 0.03, 1.0, 0.015, 0.06),
    Band(0.075, 0.05, 0.3, 0.022, 0.085),
    Band(0.02, 0.03, 0.15, 0.034, 0.1),
    Band(0.003, 0.01, 0.07, 0.05, 0.08),
    Band(0.001, 0.01, 0.0, 1.0, 0.0),
)
DRIFT = 0.0015  # change in any band that goes unnoticed in a frame
HOLE = 0.2  # error of a band that is half guessed
ECHO = 0.12  # correlation with the reflection that is put down to chance
INHERITED_CHANGE, INHERITED_DETAIL = 2.5, 0.65  # what a band expects, as shares of the next coarser band's
# Colour against brightness: it is noisier, changes less, has less detail, and is flattened harder.
COLOUR_NOISE, COLOUR_CHANGE, COLOUR_DETAIL, COLOUR_CAUTION = 8.0, 0.15, 0.02, 8.0


@dataclass(frozen=True)
class Observation:
    """What each frame shows alone, as stacks (frame, channel, y, x) or (frame, y, x)."""

    eye: np.ndarray  # brightness
    glare: np.ndarray  # that of the reflection that was subtracted
    noise: np.ndarray  # variance
    trust: np.ndarray  # 1 where the eye was measured, 0 where it is a guess
    colours: tuple[np.ndarray, np.ndarray] | None = None  # of the eye and the glare, at half size as codecs keep them


@dataclass(frozen=True)
class Fused:
    """The eye given all frames."""

    brightness: np.ndarray
    colour: np.ndarray | None  # at half size
    variance: np.ndarray  # of the brightness, at half size


def fill_holes(eye: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Replace what is not trusted by a smooth continuation of what is."""
    if min(trust.shape[1:]) < 3:
        return eye
    weight = halved(trust)
    coarse = fill_holes(halved(eye * trust[:, None]) / (weight[:, None] + 1e-12), np.minimum(2 * weight, 1))
    guess = doubled(coarse, eye.shape)
    return guess + trust[:, None] * (eye - guess)


@dataclass(frozen=True)
class _Partial:
    """The estimate so far, from the coarsest band down. Stacks are None above the coarsest."""

    brightness: np.ndarray | None = None
    colour: np.ndarray | None = None
    variance: np.ndarray | None = None  # of the brightness, summed over the bands
    change: np.ndarray | None = None  # squared change of the last band since the frame before
    detail: np.ndarray | None = None  # squared size of the last band


def fuse(seen: Observation, flow: np.ndarray | None, *, first: int = 0, spatial: bool = True) -> Fused:
    """`flow` is the face's, in cells; with None, each frame stands alone. `first` is the finest band in `seen`."""
    count = len(BANDS) - first
    brightness = _split(seen.eye, seen.glare, count)
    colours = [None, *_split(*seen.colours, count - 1)] if seen.colours else [None] * count
    noises, trusts = _gaussian_pyramid(seen.noise, count), _gaussian_pyramid(seen.trust, count)
    fused = half = _Partial()
    for band in reversed(BANDS[first:]):
        # Each level is let go once it is used, since the finest ones fill most of a worker's memory.
        values, glare = brightness.pop()
        errors = band.noise * noises.pop(), in_pieces(partial(_glare_error, band), values, glare, trusts.pop())
        half, fused = fused, _add_band(fused, band, values, colours.pop(), errors, flow, spatial)
    assert fused.brightness is not None and half.variance is not None
    return Fused(fused.brightness, half.colour, half.variance)


def _add_band(
    coarser: _Partial,
    band: Band,
    values: np.ndarray,
    colours: tuple[np.ndarray, np.ndarray] | None,
    errors: tuple[np.ndarray, np.ndarray],
    flow: np.ndarray | None,
    spatial: bool,
) -> _Partial:
    """Smooth one band over time, flatten it where it stays in doubt, and add it to the coarser ones."""
    shape, (noise, glare_error) = values.shape[2:], errors
    moves = None if flow is None else resized(flow * np.float32(np.divide(shape, flow.shape[1:3])[::-1]), shape)
    drift = DRIFT**2 + INHERITED_CHANGE * _enlarged(coarser.change, shape)
    mean, doubt, change = _smooth(values, noise + glare_error, moves, drift)
    detail = blurred(np.square(mean[:, 0]), 1.2)
    if spatial:
        _flatten(
            mean, detail + INHERITED_DETAIL * _enlarged(coarser.detail, shape) + band.detail**2, band.caution * doubt
        )
    colour = None
    if colours:
        error = COLOUR_NOISE * noise + glare_error + band.glare**2 * blurred(_energy(colours[1]), 1.0)
        tint, tint_doubt, _ = _smooth(colours[0], error, moves, 0.3 * DRIFT**2 + COLOUR_CHANGE * change)
        if spatial:
            size = blurred(_energy(tint), 1.2) + COLOUR_DETAIL * detail + 0.3 * band.detail**2
            _flatten(tint, size, COLOUR_CAUTION * band.caution * tint_doubt)
        colour = tint + _enlarged(coarser.colour, shape)
    # The coarsest level is the picture itself, and says nothing of how much detail there is.
    mean += _enlarged(coarser.brightness, shape)
    doubt += _enlarged(coarser.variance, shape)
    return _Partial(mean, colour, doubt, change, None if coarser.brightness is None else detail)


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


def _glare_error(band: Band, eye: np.ndarray, glare: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The variance that the reflection adds to a band.

    A reflection subtracted in the wrong place leaves its own negative, which a blink never does.
    """
    strength, echo = blurred(np.square(glare[:, 0]), 1.5), blurred(eye[:, 0] * glare[:, 0], 1.5)
    negative = np.minimum(np.maximum(-echo - ECHO * strength, 0), strength)
    return band.glare**2 * strength + band.mismatch * negative + np.square(HOLE / np.maximum(trust, 1e-3) - HOLE)


def _smooth(
    values: np.ndarray, error: np.ndarray, flow: np.ndarray | None, drift: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if flow is None:
        return values, error, np.zeros_like(error)
    return smooth(values, error, flow, np.broadcast_to(drift, error.shape).copy())


def _flatten(band: np.ndarray, detail: np.ndarray, doubt: np.ndarray) -> None:
    """The spatial prior, as a Wiener filter: where doubt outweighs detail, the coarser bands show through."""
    band *= (detail / (detail + doubt))[:, None]
