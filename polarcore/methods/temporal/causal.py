"""The temporal method on frames as they come: the steps of `em` and `fusion`, on one frame, with the past carried."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import numpy as np

from polarcore.methods.temporal import em, scale, warp
from polarcore.methods.temporal.clip import LensClip, LensModel
from polarcore.methods.temporal.finish import transmission_at
from polarcore.methods.temporal.fusion import fuse
from polarcore.methods.temporal.matching import CELLS_ACROSS, COARSE, FINE, Evidence, follow, inverted
from polarcore.methods.temporal.network import fitted_network
from polarcore.methods.temporal.past import Past, filtering
from polarcore.methods.temporal.pictures import Pictures
from polarcore.methods.temporal.separate import Canvas, Fit, observe, opponent_colours, small_pair, warp_reflection
from polarcore.methods.temporal.settings import TemporalSettings

LAG_SECONDS = 2.0  # over which the time between the shutters is measured
SLIDE_SECONDS = 20.0  # over which the reflection's travel is forgotten, so that its errors cannot add up
SCALE_RATE = 7.5  # fits of the scale in a second; it changes slowly
CANVAS_MARGIN = 0.04  # of the grid's width


class CausalLens:
    """Recovers one eye in each frame from that frame and those before it."""

    def __init__(self, fps: float, settings: TemporalSettings, turn: int = 0) -> None:
        """Lenses whose `turn` is 0 and 1 fit their scales in different frames, which evens out the work."""
        self._settings, self._fps, self._count, self._turn = settings, fps, 0, turn
        self._scale_every = max(1, round(fps / SCALE_RATE))
        self._warp_time, self._face_time = Past(fps, repeats=True), Past(fps, repeats=True)
        self._scale_time, self._eye_time = Past(fps / self._scale_every), Past(fps)
        self._network = filtering(fitted_network(), self._eye_time)
        self._lag_evidence: deque[tuple[np.ndarray, ...]] = deque(maxlen=round(LAG_SECONDS * fps) + 1)
        self._slide, self._speed = np.zeros((2, 1, 2), np.float32)
        self._departure: np.ndarray | float = 0  # of the warp, from the expected one
        self._reflection: np.ndarray | None = None
        self._fit: Fit | None = None

    def recover(self, clip: LensClip, model: LensModel) -> np.ndarray:
        """I_cb (v, u, 3) of a `clip` of one frame. The `model` may be refined from frame to frame."""
        pictures, leak = Pictures.of(clip, model.noise), model.leak * self._settings.leak
        given = em.Given(clip, pictures, self._warp_time, self._settings)
        self._follow_reflection(pictures, clip.delay)
        fit = self._fit_warp(given, self._fit or em.first_fit(given, model.shape, model.scale), model.shape)
        fit = em.update_face(replace(given, time=self._face_time), fit, em.POLISH)
        fit = em.update_depths(given, fit, steps=1)
        if self._count % self._scale_every == self._turn * self._scale_every // 2:
            fit = self._fit_scale(clip, fit, model.scale, leak)
        margin = 2 * round(CANVAS_MARGIN * clip.outside.shape[1] / 2)
        canvas = Canvas(clip.outside.shape, (margin, margin), fit.motion, inverted(fit.motion))
        seen = observe(clip, fit, warp_reflection(clip, fit, leak), canvas)
        fused = fuse(seen, self._eye_time, self._network, self._settings)
        self._fit, self._count = fit, self._count + 1
        for time in (self._warp_time, self._face_time, self._eye_time):
            time.advance()
        return transmission_at(fused.eye[:, 0], canvas.to_lens(0), np.linalg.inv(opponent_colours(clip)))

    def _follow_reflection(self, pictures: Pictures, delay: np.ndarray) -> None:
        now = pictures.reflection[COARSE]
        if self._reflection is not None and not delay.any():
            self._speed = follow(np.concatenate([self._reflection, now]), pictures.noise.repeat(2, 0))[1:]
        self._slide = self._slide * (1 - 1 / (SLIDE_SECONDS * self._fps)) + self._speed
        self._reflection = now

    def _fit_warp(self, given: em.Given, fit: Fit, shape: np.ndarray) -> Fit:
        """As `em.update_warp`, starting from the frame before. The shutters' lag is pooled over the latest frames."""
        clip = given.clip
        still = shape * clip.nearness[:, None, None, None] + (self._speed * clip.delay[:, None])[:, None, None]
        expected = (still + fit.lag * self._speed).astype(np.float32)
        fit = replace(fit, warp=expected + self._departure)
        for side in (COARSE, FINE):
            evidence = em.compare(given, fit, side)
            fit = replace(fit, warp=warp.fit_frames(evidence, expected, given.time, self._settings))
        self._departure, moved = fit.warp - expected, evidence.beyond(still)
        self._lag_evidence.append((*(part.sum((1, 2), keepdims=True) for part in (moved.a, moved.b)), self._speed))
        a, b, speed = map(np.concatenate, zip(*self._lag_evidence, strict=True))
        return replace(fit, lag=warp.fit_lag(Evidence(a, b), speed))

    def _fit_scale(self, clip: LensClip, fit: Fit, usual: np.ndarray, leak: np.ndarray) -> Fit:
        pair = small_pair(clip, fit, self._slide, leak)
        pair = replace(pair, drift=pair.offset + self._slide / (CELLS_ACROSS / 2))
        coefficients = scale.fit_scale(pair, fit.scale, usual, self._scale_time, self._network, self._settings)
        self._scale_time.advance()
        return replace(fit, scale=coefficients)
