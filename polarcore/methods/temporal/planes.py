"""Pyramids and time windows over planes (channel, frame, y, x).

All are matrix products, so that the same code runs on NumPy's arrays and, to fit the weights, on PyTorch's tensors.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from polarcore.methods.temporal.smoother import solve_chain

Planes = Any  # a float32 array or tensor
Window = np.ndarray | Callable[[Planes], Planes]  # weights (frame, other frame), or a running mean
HALO = 20  # frames that a clip should have on each side of the wanted ones
RECENT = 0.1  # seconds: the deviation of the short window


def library(planes: Planes) -> Any:
    """NumPy or PyTorch, whichever holds `planes`."""
    return sys.modules[type(planes).__module__]


def joined(*planes: Planes) -> Planes:
    return library(planes[0]).concatenate(planes)


def mixed(matrix: np.ndarray, planes: Planes) -> Planes:
    """Other channels, each a sum of these."""
    return (library(planes).asarray(matrix) @ planes.reshape(len(planes), -1)).reshape(-1, *planes.shape[1:])


@cache
def _resampling(before: int, after: int) -> np.ndarray:
    """The matrix (after, before) that blurs a line and resizes it, keeping its ends in place as `cv2.resize` does."""
    lines: np.ndarray = np.eye(before, dtype=np.float32)
    if after <= before:
        lines = cv2.filter2D(lines, -1, np.array([[0.25], [0.5], [0.25]]), borderType=cv2.BORDER_REPLICATE)
    return cv2.resize(lines, (before, after), interpolation=cv2.INTER_CUBIC if after > before else cv2.INTER_LINEAR)


@cache
def _spreading(before: int, after: int) -> np.ndarray:
    return cv2.resize(np.eye(before, dtype=np.float32), (before, after))


def _resample(planes: Planes, rows: np.ndarray, columns: np.ndarray) -> Planes:
    rows, columns = library(planes).asarray(rows), library(planes).asarray(columns)
    if len(rows) < planes.shape[-2]:
        planes = rows @ planes
        return (planes.reshape(-1, planes.shape[-1]) @ columns.T).reshape(*planes.shape[:-1], -1)
    return rows @ (planes.reshape(-1, planes.shape[-1]) @ columns.T).reshape(*planes.shape[:-1], -1)


def halve(planes: Planes) -> Planes:
    """The next level of a Gaussian pyramid."""
    return _resample(planes, *(_resampling(length, (length + 1) // 2) for length in planes.shape[-2:]))


def blur(planes: Planes) -> Planes:
    return _resample(planes, *(_resampling(length, length) for length in planes.shape[-2:]))


@cache
def _gaussian(length: int, sigma: float) -> np.ndarray:
    return gaussian_filter1d(np.eye(length, dtype=np.float32), sigma, 0, truncate=2.5)


def blur_by(planes: Planes, sigma: float) -> Planes:
    return _resample(planes, *(_gaussian(length, sigma) for length in planes.shape[-2:]))


def enlarge(picture: Planes, like: Planes) -> Planes:
    """Back from `halve` to the size of `like`, smoothly."""
    return _resample(picture, *map(_resampling, picture.shape[-2:], like.shape[-2:]))


def spread(weights: Planes, like: Planes) -> Planes:
    """As `enlarge`, but linearly, so that what is positive stays so."""
    return _resample(weights, *map(_spreading, weights.shape[-2:], like.shape[-2:]))


def over_time(window: Window, planes: Planes) -> Planes:
    """Each frame as a weighted mean of frames."""
    if callable(window):
        return window(planes)
    return (library(planes).asarray(window) @ planes.reshape(*planes.shape[:2], -1)).reshape(planes.shape)


def mean_over_time(window: Window, planes: Planes, weights: Planes) -> Planes:
    return over_time(window, weights * planes) / over_time(window, weights)


def following(planes: Planes) -> Planes:
    return library(planes).concatenate([planes[:, 1:], planes[:, -1:]], 1)


def _tapered(distances: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, and fall to nothing at a distance of 1."""
    weights = np.clip(2 - 2 * distances, 0, 1)
    return weights / weights.sum(1, keepdims=True)


class Time(Protocol):
    """How frames inform each other: through a clip's `Windows`, or live, from the `Past` alone."""

    @property
    def long(self) -> Window: ...
    @property
    def short(self) -> Window: ...
    @property
    def fps(self) -> float: ...
    @property
    def counts(self) -> np.ndarray: ...
    @property
    def alone(self) -> bool: ...
    def every(self, step: int) -> Time: ...
    def previous(self, planes: Planes) -> Planes: ...
    def chain(self, normal: np.ndarray, pull: np.ndarray, persistence: float) -> np.ndarray: ...


@dataclass(frozen=True)
class Windows:
    """By how much (frame, other frame) the frames of a clip inform each other. Each row sums to 1."""

    long: np.ndarray
    short: np.ndarray
    fps: float

    @classmethod
    def of(cls, count: int, wanted: range, fps: float, reach: float) -> Windows:
        """The long one reaches `reach` seconds each way.

        Where the next block takes over, it gives way to a window on the frames that both blocks have, so they agree.
        """
        frames = np.arange(count, dtype=np.float32)[:, None]
        apart = np.abs(frames - frames.T)
        long, short = _tapered(apart / (reach * fps)), np.exp(-np.square(apart / (RECENT * fps)) / 2)
        for edge, inward in ((wanted.start, 1), (wanted.stop, -1)):
            if 0 < edge < count:
                own = np.clip(inward * (frames + 0.5 - edge) / HALO - 0.35, 0, 1)
                long = own * long + (1 - own) * _tapered(np.abs(frames.T + 0.5 - edge) / HALO)
        short[short < 1e-4] = 0
        long, short = ((window / window.sum(1, keepdims=True)).astype(np.float32) for window in (long, short))
        return cls(long, short, fps)

    def every(self, step: int) -> Windows:
        """The same for every `step`th frame."""
        long, short = (window[::step, ::step] for window in (self.long, self.short))
        return Windows(long / long.sum(1, keepdims=True), short / short.sum(1, keepdims=True), self.fps / step)

    @property
    def counts(self) -> np.ndarray:
        """How many frames (frame,) each long window amounts to."""
        return 1 / self.long.max(1)

    @property
    def alone(self) -> bool:
        """Whether there is only one frame, as in a still."""
        return len(self.long) == 1

    def previous(self, planes: Planes) -> Planes:
        """Each frame replaced by the one before it. The first stays."""
        return library(planes).concatenate([planes[:, :1], planes[:, :-1]], 1)

    def chain(self, normal: np.ndarray, pull: np.ndarray, persistence: float) -> np.ndarray:
        return solve_chain(normal, pull, persistence)
