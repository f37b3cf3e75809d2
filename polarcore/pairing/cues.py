"""Signals that both cameras see at the same moment, whatever their filters and viewpoints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_TAPS = np.arange(-3, 4)
_SLOPE = _TAPS * np.exp(-0.5 * (_TAPS / 1.5) ** 2)
_SLOPE = _SLOPE / (_SLOPE @ _TAPS)


def glasses_pose(outlines: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(frame, 4) from (frame, lens, point, xy): the glasses' centre, and half the step from one lens to the other."""
    lenses = outlines.mean(axis=2, dtype=np.float64)
    pose = np.hstack([lenses.mean(axis=1), (lenses[:, 1] - lenses[:, 0]) / 2])
    return np.where(usable.all(axis=1, keepdims=True), pose, np.nan)


def lens_spacing(pose: np.ndarray) -> float:
    """The usual distance between the lenses' centres, in pixels; NaN if they were never seen."""
    spacings = 2 * np.hypot(*pose[np.isfinite(pose[:, 0]), 2:].T)
    return float(np.median(spacings)) if len(spacings) else np.nan


def band_brightness(thumbnails: np.ndarray) -> np.ndarray:
    """(frame, 6): log brightness of horizontal bands, which a sideways step of the camera hardly changes."""
    return np.log(thumbnails.reshape(len(thumbnails), 6, -1).mean(axis=2) + 4)


@dataclass(frozen=True)
class Cue:
    """A view's signal: (frame, channel) values, NaN where unknown, at rising times in frames of the common rate."""

    times: np.ndarray
    values: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """Interpolated values; NaN outside the clip and across gaps of more than a few frames."""
        first, last = np.searchsorted(self.times, (times.min() - 4, times.max() + 4))
        known = first + np.flatnonzero(np.isfinite(self.values[first:last, 0]))
        if len(known) < 2:
            return np.full((*times.shape, self.values.shape[1]), np.nan)
        own, values = self.times[known], self.values[known]
        after = np.searchsorted(own, times).clip(1, len(own) - 1)
        span = own[after] - own[after - 1]
        share = (times - own[after - 1]) / span
        share = np.where((span < 3.5) & (share > -1e-6) & (share < 1 + 1e-6), share, np.nan)[..., None]
        return values[after - 1] * (1 - share) + values[after] * share

    def speed(self, believable: float = 0.03) -> Cue:
        """The smoothed change per frame, on whole frames. Unlike position, it does not depend on the viewpoint.

        The fastest few frames are held back, though not below `believable`, so that one slip of the tracker cannot
        outweigh a clip.
        """
        grid = np.arange(np.ceil(self.times[0] - 1e-6), self.times[-1] + 1e-6)
        if len(grid) < len(_TAPS):
            return Cue(self.times, np.full_like(self.values, np.nan))
        windows = np.lib.stride_tricks.sliding_window_view(self.at(grid), len(_TAPS), axis=0)
        return Cue(grid[3:-3], _tame(windows @ _SLOPE, believable))

    def speed_noise(self) -> float:
        """How much `speed` would vary from this signal's jitter alone."""
        bends = np.diff(self.values[np.isfinite(self.values[:, 0])], 3, axis=0)
        if not len(bends):
            return 0.0
        jitter = 1.48 * np.median(abs(bends), axis=0) / np.sqrt(20)
        return float(np.linalg.norm(jitter) * np.linalg.norm(_SLOPE))


def _tame(speeds: np.ndarray, believable: float) -> np.ndarray:
    size = np.linalg.norm(speeds, axis=1, keepdims=True)
    if not (size > 0).any():
        return speeds
    limit = max(3 * np.quantile(size[size > 0], 0.9), believable)
    return speeds * (limit / np.maximum(size, limit))
