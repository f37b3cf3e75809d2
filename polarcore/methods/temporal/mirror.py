"""The E-step for T_r = {w, s}: how one view's reflection maps onto the other's, worked out on small grey pictures."""

from __future__ import annotations

import numpy as np

from polarcore.methods.temporal import doubt, scale, tint, warp
from polarcore.methods.temporal.clip import LensClip, frame_windows
from polarcore.methods.temporal.fusion import Observation, fill_holes, fuse
from polarcore.methods.temporal.matching import (
    COARSE,
    FINE,
    Evidence,
    cell_shape,
    displaced,
    follow,
    match_cells,
    smooth_basis,
)
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.model.colour import LUMA
from polarcore.model.stacks import blurred, resized

DEFAULTS = TemporalSettings()
BLACK = 0.04  # light, in units of the skin's, whose noise even a black pixel has
MATCH_NOISE = 1.6  # times a pixel's noise that matching allows for: the codec's errors survive a blur
FACE_BENDS, FACE_MODES = ((0.25, 20.0), (0.22, 2.5)), 16
FLOW_NOISE, FLOW_BLUR, FLOW_STEPS = 1.7, 1.7, 4
GUESSED = 0.8  # trust in a faint reflection that is carried on from the edge of what was observed


class Mirror:
    """The current warp and scale of each frame of a clip, and a rough eye to refine them against.

    Light is counted in units of the skin's brightness, and distance in cells.
    """

    def __init__(
        self, clip: LensClip, noise: float, edges: np.ndarray | None = None, settings: TemporalSettings = DEFAULTS
    ) -> None:
        self.clip, self.edges, self.settings, self.unit = clip, edges, settings, float(clip.skin @ LUMA)
        self.cells = cell_shape(clip.outside.shape)
        self.sizes = {side: (self.cells[0] * side, self.cells[1] * side) for side in (FINE, COARSE)}
        self._hidden = [resized(clipped | (clip.outside > 0), self.sizes[FINE]) > 0.3 for clipped in clip.clipped]
        self._on_glass = resized(clip.outside[None] == 0, self.sizes[COARSE]) ** 2
        composite, reflection = (
            blurred(resized(stack @ (LUMA / np.float32(self.unit)), self.sizes[FINE]), 0.7)
            for stack in (clip.composite, clip.reflection)
        )
        self._whole = resized(composite, self.sizes[COARSE]), resized(reflection, self.sizes[COARSE])
        self.noise = noise / self.unit * (2 * resized(self._whole[0], self.cells).clip(0) + BLACK)
        self.composite, self.reflection = (
            {FINE: stack, COARSE: resized(stack, self.sizes[COARSE])}
            for stack in (np.where(self._hidden[0], np.nan, composite), np.where(self._hidden[1], np.nan, reflection))
        )
        frames, shift = len(composite), smooth_basis(self.cells, warp.SHIFT, 1)
        self.slide = follow(self.reflection[COARSE], MATCH_NOISE * self.noise, shift, 4)[:, 0, 0].cumsum(0)
        self.fields = np.zeros((frames, *self.cells, 2), np.float32)
        self.weights = np.tile(scale.NEUTRAL, (frames, 1))
        self.eye = np.zeros_like(self._whole[0])
        self.flow = np.zeros_like(self.fields)
        self.window = frame_windows(frames, range(frames))
        self.lag = 0.0  # frames by which the blocked view's shutter is later
        self.unsmoothed = np.zeros((frames, 2), np.float32)  # what each frame alone would add to its field

    def scales(self, shape: tuple[int, ...]) -> np.ndarray:
        """The grey scale field of each frame, at any size."""
        return resized((self.weights @ scale.scale_terms(self.cells).T).reshape(-1, *self.cells), shape)

    def compare(self, side: int) -> Evidence:
        """What the pictures with `side` pixels to a cell say about the warp."""
        moved = displaced(self.reflection[side], self.fields) * self.scales(self.sizes[side])
        target = self.composite[side] - (self.eye if side == COARSE else resized(self.eye, self.sizes[side]))
        return match_cells(target, moved, self.fields, MATCH_NOISE * side / FINE * self.noise)

    def expected(self, shape: np.ndarray) -> np.ndarray:
        """Each frame's field if the lens's shape and the time between the two shots were all there is to it."""
        return shape * self.clip.nearness[:, None, None, None] + self.slid(self.lag)

    def slid(self, lag: float) -> np.ndarray:
        """How far (frame, 1, 1, xy) the reflection slid between the two shots, with shutters `lag` frames apart."""
        return (self._speed() * (lag + self.clip.delay[:, None])).astype(np.float32)[:, None, None]

    def _speed(self) -> np.ndarray:
        shot, first = np.unique(np.arange(len(self.slide)) + self.clip.delay, return_index=True)
        if len(shot) < 2:
            return np.zeros_like(self.slide)
        speed = np.gradient(self.slide[first], shot, axis=0)
        return np.stack([np.interp(np.arange(len(self.slide)), shot, axis) for axis in speed.T], -1)

    def fit_lag(self, evidence: Evidence, shape: np.ndarray) -> None:
        """Put down to the shutters whatever part of the displacement follows the reflection's speed."""
        self.lag = warp.fit_lag(
            evidence.beyond(self.expected(shape) - self.slid(self.lag) + self.slid(0)), self._speed()
        )

    def fit_scale(self, prior: np.ndarray) -> np.ndarray:
        """The grey scale's weights (frame, term)."""
        composite, reflection = self.composite[FINE], self.reflection[FINE]
        warped, noise, pooled = displaced(reflection, self.fields), MATCH_NOISE * self.noise, self.settings.pooled_scale
        small = [resized(stack, self.sizes[COARSE]) for stack in (composite, warped)]
        changes = scale.measure_changes(small[0], small[1], self.eye, self.flow, noise) if pooled else []
        moments = scale.measure_cells(composite, warped, self.cells)
        return scale.fit_scale(
            moments, changes, noise, self.slide, prior, self.window if pooled else np.eye(len(noise))
        )

    def fit_tint(self) -> np.ndarray:
        """What each channel adds to the scale's weights (channel, term)."""
        clip, some = self.clip, np.s_[::2]
        composite, reflection = (
            np.where(hidden[some, ..., None], np.nan, resized(stack[some], self.sizes[FINE]))
            for hidden, stack in zip(self._hidden, (clip.composite, clip.reflection), strict=True)
        )
        cells = resized(composite, self.cells), resized(displaced(reflection, self.fields[some]), self.cells)
        return tint.fit_tint(*cells, self.scales(self.cells)[some], clip.skin)

    def _glare(self) -> np.ndarray:
        return displaced(self._whole[1], self.fields) * self.scales(self.sizes[COARSE])

    def usual_edges(self) -> np.ndarray:
        return doubt.usual_edges(self._whole[0] - self._glare())

    def agreement(self, glare: np.ndarray | None = None) -> np.ndarray:
        """How far the current mapping can be trusted at each place, from 0 to 1."""
        glare = self._glare() if glare is None else glare
        if not self.settings.check_mapping:
            return np.ones_like(glare)
        usual = self.usual_edges() if self.edges is None else self.edges
        return doubt.agreement(self._whole[0] - glare, glare, usual, np.isfinite(self.composite[COARSE]), self.window)

    def update_eye(self) -> None:
        """Recover a small grey eye with the current mapping, and follow its movement."""
        size = self.sizes[COARSE]
        glare = self._glare()
        unseen = np.isnan(self.composite[COARSE] + displaced(self.reflection[COARSE], self.fields))
        trust = np.where(unseen, np.float32(GUESSED) / (1 + 25 * glare * glare), self.agreement(glare))
        eye = fill_holes((self._whole[0] - glare)[:, None], trust * self._on_glass)
        # The rim hides nothing that is wanted, so it is no hole.
        trust = fill_holes(trust[:, None], np.broadcast_to(self._on_glass, trust.shape).copy())[:, 0]
        temporal = self.settings.eye_prior
        if temporal:
            seen = np.where(unseen, np.nan, blurred(eye[:, 0], FLOW_BLUR))
            self.flow = follow(
                seen, FLOW_NOISE * self.noise, smooth_basis(self.cells, FACE_BENDS, FACE_MODES), FLOW_STEPS
            )
        observation = Observation(eye, glare[:, None], resized(self.noise, size), trust)
        self.eye = fuse(observation, self.flow if temporal else None, first=1).brightness[:, 0]

    def most_leak(self) -> float:
        """The blocked view holds the leak and more, so its darkest parts bound the leak's share of the eye."""
        shares = resized(self.reflection[COARSE], self.cells) / resized(self.eye, self.cells).clip(0.5)
        shares = shares[np.isfinite(shares)]
        return max(float(np.quantile(shares, 0.1)), 0.0) if len(shares) else 0.0
