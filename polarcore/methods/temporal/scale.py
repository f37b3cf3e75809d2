"""The scale s between the two reflections, fitted where the eye cannot be mistaken for it.

How much a lens mirrors of each polarization depends on the reflected direction, so s is a smooth pattern that slides
over the lens with the reflection: a cubic for each channel. With the right scale, what subtraction leaves

    does not change when the glare does, over seconds or over a few frames,
    has none of the glare's edges, and broadly looks like skin,
    and is nearly black in the pupil.

Each is a linear equation for every pixel of every band. The network weighs them, and least squares does the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from math import comb
from typing import Any

import numpy as np

from polarcore.methods.temporal.features import Band, Level, describe, pyramid, split
from polarcore.methods.temporal.network import Network
from polarcore.methods.temporal.planes import (
    Planes,
    Time,
    halve,
    joined,
    library,
    mean_over_time,
    mixed,
    over_time,
    spread,
)
from polarcore.methods.temporal.settings import TemporalSettings

POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
TERMS = len(POWERS)
TERM_SPREAD = np.array([1, 1.1, 1.1, 0.5, 0.6, 0.5, 0.25, 0.25, 0.25, 0.25])  # against that of the constant term
NEUTRAL = np.tile(1.3 * np.eye(TERMS)[0], (3, 1))  # between a front surface's reflection and both surfaces'
BANDS = 4
RARE = 0.1  # few pixels are pupil, so that equation starts from a lower weight
SKIN, PUPIL = np.array([[1, 0, 0], [0.04, 0, 0]], np.float32).reshape(2, 3, 1, 1, 1)


@dataclass(frozen=True)
class Pair:
    """Both views as small planes in the face's coordinates."""

    composite: Planes  # linear RGB
    warped: Planes  # w(I_r)
    gaps: Planes
    opponent: np.ndarray  # (3, 3): from RGB to brightness and two colours
    drift: np.ndarray  # (frame, xy): by how many half widths the room's reflection has moved over the face
    offset: np.ndarray  # (frame, xy): the same for the lens


@cache
def scale_terms(shape: tuple[int, ...]) -> np.ndarray:
    """The pattern's terms (term, pixel) over a picture that spans -1..1 across."""
    y, x = (np.indices(shape).reshape(2, -1) - (np.array(shape)[:, None] - 1) / 2) / (shape[1] / 2)
    return np.array([x**i * y**j for i, j in POWERS], np.float32)


def scale_field(coefficients: Planes, shape: tuple[int, ...]) -> Planes:
    """The scale (..., y, x) that `coefficients` (..., term) stand for."""
    xp = library(coefficients)
    return (_typed(coefficients, xp.float32) @ xp.asarray(scale_terms(shape))).reshape(*coefficients.shape[:-1], *shape)


def moved(shifts: np.ndarray) -> np.ndarray:
    """Matrices (frame, term, term) that move a pattern's coefficients by `shifts` (frame, xy): the binomial theorem."""
    out, (x, y) = np.zeros((len(shifts), TERMS, TERMS)), -shifts.T
    for column, (i, j) in enumerate(POWERS):
        for row, (k, m) in enumerate(POWERS):
            if k <= i and m <= j:
                out[:, row, column] = comb(i, k) * comb(j, m) * x ** (i - k) * y ** (j - m)
    return out


def _typed(values: Planes, dtype: Any) -> Planes:
    return values.astype(dtype) if isinstance(values, np.ndarray) else values.to(dtype)


def scaled(pair: Pair, coefficients: Planes) -> Planes:
    """s w(I_r), from each frame's `coefficients` (frame, channel, term) on the lens."""
    xp = library(coefficients)
    on_face = coefficients @ xp.asarray(moved(pair.offset)).mT
    return scale_field(xp.swapaxes(on_face, 0, 1), tuple(pair.warped.shape[-2:])) * pair.warped


def fit_scale(
    pair: Pair, current: Planes, usual: np.ndarray, time: Time, network: Network, settings: TemporalSettings
) -> Planes:
    """One reweighted step from the `current` coefficients (frame, channel, term), around the lens's `usual` ones.

    Evidence is pooled over the long window in the room's coordinates, in which the pattern stands still.
    """
    xp, frames = library(current), len(current)
    normal, pull = (_typed(sums, xp.float64) for sums in _normal_equations(pair, current, time, network))
    to_face, room_to_face = (xp.asarray(np.kron(np.eye(3), moved(by))) for by in (pair.offset, pair.drift))
    pull = pull + normal @ to_face @ current.reshape(frames, -1, 1)
    in_room = room_to_face.mT @ xp.concatenate([normal @ room_to_face, pull], 2)
    pooled = in_room
    if settings.pooled_scale:
        window = time.long if callable(time.long) else time.long.astype(float)
        pooled = over_time(window, in_room[None])[0] * xp.asarray(time.counts[:, None, None])
    to_room = xp.asarray(np.kron(np.eye(3), moved(pair.offset - pair.drift)))
    covariance = settings.scale_spread**2 + settings.tint_spread**2 * np.eye(3)
    prior = np.kron(np.linalg.inv(covariance), np.diag(TERM_SPREAD**-2))
    return xp.linalg.solve(
        to_room.mT @ pooled[..., :-1] @ to_room + xp.asarray(prior),
        to_room.mT @ pooled[..., -1:] + xp.asarray(prior @ usual.reshape(-1, 1)),
    ).reshape(current.shape)


def _normal_equations(pair: Pair, current: Planes, time: Time, network: Network) -> tuple[Planes, Planes]:
    """Each frame's A'WA and A'Wr, for a change of the coefficients in the face's coordinates."""
    xp, glare, frames = library(current), scaled(pair, current), len(current)
    finest = Level(mixed(pair.opponent, pair.composite - glare), mixed(pair.opponent, glare), pair.gaps)
    bands = split(pyramid(finest, BANDS + 1))
    gathered = network.gather("scale", (describe(band, time) for band in bands))
    hidden, normals, pulls = None, [], []
    for number, band in reversed(list(enumerate(bands))):
        hidden = network.relate(f"scale{number}", gathered[number], hidden, None, time)
        equations = _equations(band, xp.asarray(SKIN * (number == BANDS - 1)), time)
        if number == 0:
            equations.append((RARE * finest.glare, RARE * (finest.eye - xp.asarray(PUPIL))))
        weights = xp.exp(network.answer(f"scale{number}", hidden, 2 * len(equations))) * band.above.precision / time.fps
        moments: Planes = sum(
            _moments(*equation, weights[2 * k : 2 * k + 2], pair.opponent) for k, equation in enumerate(equations)
        )
        terms, moments = scale_terms(tuple(moments.shape[-2:])), moments.reshape(4, 3, frames, -1)
        normals.append(moments[:3] @ xp.asarray((terms[:, None] * terms).reshape(TERMS**2, -1).T))
        pulls.append(moments[3] @ xp.asarray(terms.T))
    # The equations were written for a factor on the glare, which is the scale times as large as w(I_r).
    per_scale = 1 / xp.clip(_typed(current[:, :, 0], xp.float32), 0.5, None)
    normal = xp.stack(normals).sum(0).reshape(3, 3, frames, TERMS, TERMS)
    return (
        xp.einsum("cdtkl,tc,td->tckdl", normal, per_scale, per_scale).reshape(frames, 3 * TERMS, -1),
        xp.einsum("ctk,tc->tck", xp.stack(pulls).sum(0), per_scale).reshape(frames, -1, 1),
    )


def _equations(band: Band, expected: Planes, time: Time) -> list[tuple[Planes, Planes]]:
    """Pairs of the glare, and of what is left over that a change of its scale might explain."""
    both, weights = joined(band.glare, band.eye), spread(band.above.precision, band.eye)
    changes = (both - mean_over_time(window, both, weights) for window in (time.long, time.short))
    return [(band.glare, band.eye - expected), *((change[:3], change[3:]) for change in changes)]


def _moments(glare: Planes, left_over: Planes, weights: Planes, opponent: np.ndarray) -> Planes:
    """Local sums (4, 3, ...): of the glare's channels by each other, and by what is left over.

    `weights` are for brightness and for colour.
    """
    xp, rgb = library(glare), mixed(np.linalg.inv(opponent), glare)
    parts = (opponent[:1].T @ opponent[:1], opponent[1:].T @ opponent[1:])
    metric = sum(weight * xp.asarray(part)[..., None, None, None] for weight, part in zip(weights, parts, strict=True))
    weights = spread(weights, glare)
    pull = mixed(opponent.T, joined(weights[:1] * left_over[:1], weights[1:] * left_over[1:]))
    return joined(metric * halve(rgb[:, None] * rgb), halve(rgb * pull)[None])
