"""Classification EM over a stretch of frames: learn a lens once, then recover the eye behind it.

Each step takes a `Fit` and returns a better one, with one of its unknowns changed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter

from polarcore.methods.temporal import face, scale, warp
from polarcore.methods.temporal.clip import LensClip, LensModel
from polarcore.methods.temporal.leak import measure_leak
from polarcore.methods.temporal.matching import COARSE, FINE, Evidence, displaced, match_cells
from polarcore.methods.temporal.network import fitted_network
from polarcore.methods.temporal.pictures import Pictures, measure_noise
from polarcore.methods.temporal.planes import Time, Windows
from polarcore.methods.temporal.separate import Fit, small_pair
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.model.colour import LUMA
from polarcore.model.stacks import resized

# For each round of learning a lens: the pictures compared, by their pixels to a cell.
LEARNING = ((COARSE,) * 8, (COARSE, COARSE, FINE), (COARSE, FINE, FINE))
SCALE_RATE = 15  # frames a second on which the scale is measured
SEARCH, POLISH = (3.0, 2.0, 1.2), (1.0, 0.6)  # the blurs at which the face is looked for, and then followed


@dataclass(frozen=True)
class Given:
    """What does not change from step to step."""

    clip: LensClip
    pictures: Pictures
    time: Time
    settings: TemporalSettings

    @classmethod
    def of(cls, clip: LensClip, noise: float, wanted: range, settings: TemporalSettings) -> Given:
        time = Windows.of(len(clip.composite), wanted, clip.fps, settings.reach)
        return cls(clip, Pictures.of(clip, noise), time, settings)


def first_fit(given: Given, shape: np.ndarray, usual_scale: np.ndarray) -> Fit:
    """The lens's usual warp and scale, a still face and no eye."""
    fields = expected_warp(given, shape, 0)
    coefficients = np.tile(usual_scale, (len(fields), 1, 1)).astype(float)
    return Fit(fields, 0, coefficients, np.zeros_like(fields), np.zeros_like(given.pictures.composite[COARSE]))


def expected_warp(given: Given, shape: np.ndarray, lag: float) -> np.ndarray:
    """Each frame's field if the lens's shape and the time between the two shots were all there is to it."""
    clip = given.clip
    slid = warp.slide_speed(given.pictures.slide, clip.delay) * (lag + clip.delay[:, None])
    return (shape * clip.nearness[:, None, None, None] + slid[:, None, None]).astype(np.float32)


def grey_glare(given: Given, fit: Fit, side: int) -> np.ndarray:
    reflection = given.pictures.reflection[side]
    return displaced(reflection, fit.warp) * scale.scale_field(LUMA @ fit.scale, reflection.shape[1:])


def compare(given: Given, fit: Fit, side: int) -> Evidence:
    """What the pictures with `side` pixels to a cell say about the warp, once the usual eye is taken away."""
    composite = given.pictures.composite[side]
    target = composite - resized(fit.eye, composite.shape[1:])
    return match_cells(target, grey_glare(given, fit, side), fit.warp, side / FINE * given.pictures.noise)


def fit_lag(given: Given, fit: Fit, evidence: Evidence, shape: np.ndarray) -> Fit:
    """Put down to the shutters whatever part of the displacement follows the reflection's speed."""
    speed = warp.slide_speed(given.pictures.slide, given.clip.delay)
    return replace(fit, lag=warp.fit_lag(evidence.beyond(expected_warp(given, shape, 0)), speed))


def update_warp(given: Given, fit: Fit, shape: np.ndarray, sides: tuple[int, ...]) -> Fit:
    for side in sides:
        evidence = compare(given, fit, side)
        fit = fit_lag(given, fit, evidence, shape)
        expected = expected_warp(given, shape, fit.lag)
        fit = replace(fit, warp=warp.fit_frames(evidence, expected, given.time, given.settings))
    return fit


def update_depths(given: Given, fit: Fit, steps: int = 2) -> Fit:
    smooth = fit.warp
    for _ in range(steps):
        fit = replace(fit, warp=warp.fit_depths(compare(given, fit, FINE), smooth, given.settings))
    return fit


def update_face(given: Given, fit: Fit, blurs: tuple[float, ...]) -> Fit:
    """The face's motion, and with it the usual eye."""
    glare = grey_glare(given, fit, COARSE)
    eye = given.pictures.composite[COARSE] - glare
    weights = face.pixel_weights(eye, glare, given.pictures.noise, given.settings)
    motion = face.fit_motion(eye, weights, fit.motion, blurs, given.time, given.settings)
    return replace(fit, motion=motion, eye=face.usual_face(eye, weights, motion, given.time.long))


def update_scale(given: Given, fit: Fit, usual: np.ndarray, leak: np.ndarray) -> Fit:
    """The scale changes slowly, so where frames are pooled some of them will do."""
    frames = np.arange(len(fit.warp))
    spare = min(round(given.clip.fps / SCALE_RATE), len(frames) // SCALE_RATE)
    step = max(spare, 1) if given.settings.pooled_scale else 1
    some = np.s_[::step]
    pair = small_pair(given.clip.frames(some), fit.frames(some), given.pictures.slide[some], leak)
    found = scale.fit_scale(pair, fit.scale[some], usual, given.time.every(step), fitted_network(), given.settings)
    return replace(fit, scale=np.apply_along_axis(lambda values: np.interp(frames, frames[some], values), 0, found))


ScaleStep = Callable[[Given, Fit, np.ndarray, np.ndarray], Fit]


def learn_lens(clip: LensClip, scale_step: ScaleStep = update_scale) -> tuple[LensModel, Fit]:
    """The warp, scale, noise and leak that a stretch of frames has in common, and each frame's own fit."""
    noise, leak = measure_noise(clip), np.zeros(3, np.float32)
    given = Given.of(clip, noise, range(len(clip.composite)), TemporalSettings())
    pictures = given.pictures
    coarse = pictures.composite[COARSE], pictures.reflection[COARSE]
    shift = warp.search_shift(*coarse, pictures.noise.mean() / 8) / COARSE
    shape = np.broadcast_to(shift, (*pictures.cells, 2))
    fit = first_fit(given, shape, scale.NEUTRAL)
    for round, sides in enumerate(LEARNING):
        for side in sides:
            evidence = compare(given, fit, side)
            fit = fit_lag(given, fit, evidence, shape)
            shape = warp.fit_lens_shape(evidence.beyond(expected_warp(given, shape, fit.lag) - shape), shift)
            fit = replace(fit, warp=expected_warp(given, shape, fit.lag))
        fit = update_warp(given, fit, shape, (COARSE, FINE))
        if round == 0:
            fit = scale_step(given, fit, scale.NEUTRAL, leak)
        fit = update_face(given, fit, POLISH if round else SEARCH)
        leak = measure_leak(clip, fit)
        fit = scale_step(given, fit, scale.NEUTRAL, leak)
    certainty = gaussian_filter(evidence.a[..., ::2].sum((0, 3)), 2)
    return LensModel(shape, certainty, fit.scale.mean(0), noise, leak), fit


def fit_block(given: Given, model: LensModel) -> Fit:
    """Each frame's warp, scale and face, refined in turn."""
    settings = given.settings
    shape = model.shape if settings.lens_shape else np.average(model.shape, (0, 1), model.certainty)
    shape, usual = np.broadcast_to(shape, model.shape.shape), model.scale if settings.pooled_scale else scale.NEUTRAL
    fit = update_face(given, update_warp(given, first_fit(given, shape, usual), shape, (COARSE,) * 3), SEARCH)
    for _ in range(settings.iterations - 1):
        fit = update_depths(given, update_warp(given, fit, shape, (COARSE, FINE)))
        fit = update_face(given, update_scale(given, fit, usual, model.leak * settings.leak), POLISH)
    return fit
