"""The eye given all frames, band by band.

Errors differ by band: a wrong scale stains broadly and spares the lashes, while noise and a slipped warp do the
opposite. In each band, each place on the face has the x that minimises the sum over frames t of

    precision (x[t] - measured[t])^2 + stiffness (x[t] - x[t - 1])^2 + loyalty (x[t] - usual[t])^2

The usual eye is a weighted mean over seconds, so one clear moment serves all. The network gives the weights: a blink
is a frame of low stiffness and loyalty, and bright glare one of low precision.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polarcore.methods.temporal.features import Band, Level, describe, log_energy, pyramid, split
from polarcore.methods.temporal.network import Network
from polarcore.methods.temporal.planes import (
    Planes,
    Time,
    blur,
    enlarge,
    halve,
    joined,
    library,
    mean_over_time,
    over_time,
    spread,
)
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.methods.temporal.tones import mend_tones

BANDS = 6
ANSWERS = 7  # for the brightness of one band, and as many for its colour
# By band, finest first: the most of the glare that may be taken for left over, and of the brightness for lost to the
# codec. Broad errors are the scale's business, and broad shading survives any codec.
MOST_LEFTOVER = (1, 1, 1, 0.3, 0.2, 0.02)
MOST_BOOST = (0.3, 0.3, 0.25, 0.1, 0, 0)
GUESS = 0.3  # error, against the skin's brightness, of a place that is clipped in every frame
FILLED = 0.06  # weight at which a pixel of the usual eye is half its surroundings
SKIN = np.array([1, 0, 0], np.float32).reshape(3, 1, 1, 1)


@dataclass(frozen=True)
class Observation:
    """What each frame shows alone. Colour is at half size, as codecs keep it."""

    brightness: Level
    half: Level
    grey: np.ndarray  # (2,): the colour of white, which is what the eye has most of after that of skin


@dataclass(frozen=True)
class Fused:
    eye: Planes  # brightness and two colours
    variance: Planes  # of the brightness, at half size


def fuse(seen: Observation, time: Time, network: Network, settings: TemporalSettings) -> Fused:
    """Solve from the coarsest band down. Each is weighed knowing what became of the one above it."""
    bands = split([seen.brightness, *pyramid(seen.half, BANDS)])
    gathered = network.gather("eye", (describe(band, time) for band in bands))
    inliers = _inlier_weights(gathered, network)
    if settings.check_mapping:
        bands = _without_outliers(bands, inliers[0], time)
    eye: Planes = None
    hidden, known = None, inliers[-1]
    for number in reversed(range(BANDS)):
        band = bands.pop()  # and let go of it afterwards, since the finest fill most of a worker's memory
        hidden = network.relate(f"eye{number}", gathered.pop(), hidden, known, time)
        answers = network.answer(f"eye{number}", hidden, ANSWERS * min(len(band.eye), 2))
        solved = _solve_band(band, answers, number, time, network, settings)
        if number:
            eye = solved if eye is None else solved + enlarge(eye, solved)
            signals = joined(solved[:1], solved[:1] - time.previous(solved[:1]), solved[:1] - band.eye[:1])
            known = joined(log_energy(blur(signals * signals)), log_energy(eye[:1] ** 2), inliers[number - 1])
    brightness = solved + enlarge(eye[:1], solved)
    eye, variance = mend_tones(brightness, eye, seen.half.glare, seen.grey, hidden, time, network)
    return Fused(eye, variance + (GUESS * (1 - over_time(time.long, seen.half.recorded))) ** 2)


def _inlier_weights(gathered: list[Planes], network: Network) -> list[Planes]:
    """For each level, from 0 where subtraction has failed altogether to 1."""
    odds = network.answer("inlier2", gathered[2], 1)
    for number in (1, 0):
        odds = network.answer(f"inlier{number}", gathered[number], 1) + spread(odds, gathered[number])
    weights = [0.5 + 0.5 * library(odds).tanh(odds / 2 + 1)]
    while len(weights) < BANDS:
        weights.append(halve(weights[-1]))
    return weights


def _without_outliers(bands: list[Band], inliers: Planes, time: Time) -> list[Band]:
    """Outliers would spread into all coarser bands. They give way to the usual eye, and that to its surroundings."""
    finest, half = bands[0], bands[0].above
    inliers = inliers * half.recorded  # whatever the network says, clipped light is lost
    weights = (
        inliers * half.precision / library(inliers).clip(half.precision.mean((2, 3))[..., None, None], None, 1) + 1e-6
    )
    usual = _filled(mean_over_time(time.long, half.eye, weights), over_time(time.long, weights))
    eyes = [usual + inliers * (half.eye - usual)]
    for _ in bands[2:]:
        eyes.append(halve(eyes[-1]))
    details = [fine - enlarge(coarse, fine) for fine, coarse in pairwise(eyes)]
    cleaned = [finest.eye * spread(half.recorded, finest.eye), *details, eyes[-1]]
    return [
        Band(eye, band.glare * spread(band.above.recorded, eye), band.above)
        for eye, band in zip(cleaned, bands, strict=True)
    ]


def _filled(picture: Planes, weights: Planes) -> Planes:
    """What has little weight, replaced by a smooth continuation of what has more."""
    if min(picture.shape[-2:]) < 3:
        return picture
    around = halve(weights)
    guess = spread(_filled(halve(picture * weights) / around, 2 * around), picture)
    return guess + weights / (weights + FILLED) * (picture - guess)


def _solve_band(
    band: Band, answers: Planes, number: int, time: Time, network: Network, settings: TemporalSettings
) -> Planes:
    """The minimum of the objective, for brightness and then for colour."""
    xp, parts = library(answers), list[Planes]()
    measured = band.above.precision * (1 if number else band.above.recorded + 1e-3)
    skin = xp.asarray(SKIN * (number == BANDS - 1))
    for channels, most_boost in ((np.s_[:1], MOST_BOOST[number]), (np.s_[1:], 0))[: len(answers) // ANSWERS]:
        answer = answers[ANSWERS * len(parts) :][:ANSWERS]
        weights = xp.exp(answer[:5])
        weights = joined(weights[:2] * measured, weights[2:], xp.tanh(0.3 * answer[5:]))
        precision, clarity, stiffness, loyalty, noise, leftover, boost = spread(weights, band.eye)[:, None]
        # The two views blur and compress the glare differently, so each band has its own share of it left over.
        x = band.eye[channels] - MOST_LEFTOVER[number] * leftover * band.glare[channels]
        if settings.eye_prior and not time.alone:
            usual = mean_over_time(time.long, x, clarity)
            x = network.smooth(precision * x + loyalty * usual, precision + loyalty, stiffness * (time.fps / 10))
        if settings.spatial_fill:  # a Wiener filter, towards plain skin
            x = x - skin[channels]
            signal = blur((x * x).sum(0)[None])
            x = skin[channels] + x * (signal / (signal + 1e-4 * noise) * (1 + most_boost * boost))
        parts.append(x)
    return joined(*parts)
