"""When each frame of a source is shown."""

from __future__ import annotations

import zlib
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


class Timing:
    """Rising presentation times, in ticks of `time_base`, and the frames at which decoding can start.

    It travels to a worker with every block, so it pickles compressed: an hour at a steady rate is about a kilobyte.
    """

    def __init__(self, ticks: ArrayLike, is_key: ArrayLike, time_base: Fraction, last_duration: int) -> None:
        self.time_base = time_base
        self.last_duration = last_duration
        self._packed = zlib.compress(np.array([np.diff(ticks, prepend=0), is_key], np.int64).tobytes())

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("time_base", "last_duration", "_packed")}

    def _row(self, number: int) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self._packed), np.int64).reshape(2, -1)[number]

    @cached_property
    def ticks(self) -> np.ndarray:
        return np.cumsum(self._row(0))

    @cached_property
    def keyframes(self) -> np.ndarray:
        """Frame numbers, always starting with 0."""
        return np.union1d(np.flatnonzero(self._row(1)), [0])

    @cached_property
    def seconds(self) -> np.ndarray:
        """Counted from the first frame."""
        return (self.ticks - self.ticks[0]) * self.time_base.numerator / self.time_base.denominator

    @cached_property
    def fps(self) -> float:
        """The usual rate: unmoved by dropped frames, and by timestamps rounded to milliseconds."""
        steps = np.diff(self.ticks) if len(self.ticks) > 1 else np.array([self.last_duration])
        usual = np.quantile(steps, 0.5, method="lower")
        return float(1 / (steps[abs(steps - usual) < 0.4 * usual].mean() * float(self.time_base)))

    def index(self, tick: int) -> int:
        """The first frame shown at or after a tick."""
        return int(np.searchsorted(self.ticks, tick))
