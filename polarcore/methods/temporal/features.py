"""An observation as a Laplacian pyramid, and the statistics of each band that the network weighs it by."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from polarcore.methods.temporal.planes import (
    Planes,
    Time,
    blur,
    enlarge,
    following,
    halve,
    joined,
    library,
    mean_over_time,
    over_time,
    spread,
)

QUIET = 1e-6  # an energy far below any camera's noise


@dataclass(frozen=True)
class Level:
    """Planes in the face's coordinates. Channels are brightness and maybe two colours, in units of the skin's."""

    eye: Planes  # what subtraction leaves
    glare: Planes  # what was subtracted
    gaps: Planes | None = None  # 0 to 1: unobserved, how far into that, clipped, on the rim

    def halved(self) -> Level:
        return Level(halve(self.eye), halve(self.glare), halve(self.gaps))

    @cached_property
    def recorded(self) -> Planes:
        """1 away from what is clipped or covered in either view, and 0 on it."""
        assert self.gaps is not None
        return library(self.eye).clip(1 - 3 * self.gaps[2:3], 0, 1)

    @cached_property
    def precision(self) -> Planes:
        """A first guess at each pixel's weight, which the network then corrects."""
        assert self.gaps is not None
        seen = library(self.eye).clip(1 - self.gaps[1:].sum(0)[None], 0, 1)
        return (seen * seen + 1e-3) / (0.3 + self.glare[:1] ** 2)


@dataclass(frozen=True)
class Band:
    """One octave of a pyramid, and the level above it, at whose size it is described and weighed."""

    eye: Planes
    glare: Planes
    above: Level


def pyramid(finest: Level, count: int) -> list[Level]:
    levels = [finest]
    while len(levels) < count:
        levels.append(levels[-1].halved())
    return levels


def split(levels: list[Level]) -> list[Band]:
    """One band fewer than there are levels. The last holds all that the others do not."""
    *details, (coarsest, above) = pairwise(levels)
    bands = [Band(_detail(fine.eye, up.eye), _detail(fine.glare, up.glare), up) for fine, up in details]
    return [*bands, Band(coarsest.eye, coarsest.glare, above)]


def _detail(fine: Planes, coarse: Planes) -> Planes:
    return fine - enlarge(coarse[: len(fine)], fine)


def log_energy(energy: Planes) -> Planes:
    """On a scale that suits the network."""
    return 0.25 * library(energy).log(energy + QUIET) + 1.75


def describe(band: Band, time: Time) -> Planes:
    """The network's features, at the size of the level above."""
    xp, above = library(band.eye), band.above
    weights = spread(above.precision, band.eye)
    eye, glare = band.eye[:1], band.glare[:1]
    usual = mean_over_time(time.long, joined(eye, glare), weights)
    unusual, glare_change = eye - usual[:1], glare - usual[1:]
    passing = eye - mean_over_time(time.short, eye, weights)
    signals = eye, glare, unusual, glare_change, usual[:1], passing, eye - time.previous(eye)
    energies = [halve(signal * signal) for signal in signals]
    # Glare that was subtracted wrongly correlates with what is left, which a blink does not.
    pairs = (0, 1), (2, 3), (2, 4)
    likeness = [halve(signals[i] * signals[j]) / xp.sqrt(energies[i] * energies[j] + QUIET**2) for i, j in pairs]
    energies += [following(energies[-1]), over_time(time.long, energies[5])]
    if len(band.eye) > 1:
        colour, cast = band.eye[1:], band.glare[1:]
        colours = colour, cast, colour - mean_over_time(time.long, colour, weights)
        energies += [halve((signal * signal).sum(0)[None]) for signal in colours]
        likeness.append(halve((colour * cast).sum(0)[None]) / xp.sqrt(energies[-3] * energies[-2] + QUIET**2))
    energies += [(planes[1:] ** 2).sum(0)[None] for planes in (above.eye, above.glare)]
    light = joined(above.eye[:1], mean_over_time(time.long, above.eye[:1], above.precision), above.glare[:1])
    certainty = joined(above.precision, over_time(time.long, above.precision))
    return joined(
        log_energy(joined(*energies)),
        *likeness,
        light / xp.sqrt(xp.abs(light) + 0.05) - 0.7,
        0.3 * xp.log(certainty),
        above.gaps,
        xp.broadcast_to(xp.asarray(_conditions(time)), (2, *light.shape[1:])),
        _failures(above, energies[5], time),
    )


def _failures(level: Level, passing: Planes, time: Time) -> Planes:
    """Signs that subtraction failed: negative light nearby, and more of it or of `passing` change than is usual."""
    xp = library(passing)
    negative = blur(xp.clip(level.eye[:1], None, 0) ** 2)
    overall = (joined(negative, passing) * level.precision * level.glare[:1] ** 2).mean((2, 3))[..., None, None] + 1e-5
    unusual = 0.5 * xp.log(overall / over_time(time.long, overall))
    return joined(log_energy(negative + 1e-4), xp.broadcast_to(unusual, (2, *negative.shape[1:])))


def _conditions(time: Time) -> np.ndarray:
    """The frame rate, and how many frames there are to lean on."""
    rate = np.full(len(time.counts), np.log(np.clip(time.fps, 15, 120) / 30))
    return np.array([rate, 0.5 * np.log(np.minimum(time.counts, 48) / 24)], np.float32)[..., None, None]
