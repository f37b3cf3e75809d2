"""When each frame of a source is shown."""

from __future__ import annotations

import zlib
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


class PackedRows:
    """Rows of slowly changing integers. They travel to a worker with every block, so they pickle compressed."""

    def __init__(self, rows: ArrayLike) -> None:
        steps = np.diff(np.asarray(rows, np.int64), prepend=0)
        self._shape, self._packed = steps.shape, zlib.compress(steps.tobytes())

    def __getstate__(self) -> dict[str, object]:
        return {"_shape": self._shape, "_packed": self._packed}

    @cached_property
    def rows(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self._packed), np.int64).reshape(self._shape).cumsum(axis=1)


class Timing:
    """Rising presentation times, in ticks of `time_base`, and the frames at which decoding can start."""

    def __init__(self, ticks: ArrayLike, is_key: ArrayLike, time_base: Fraction, last_duration: int) -> None:
        self.time_base = time_base
        self.last_duration = last_duration
        self._frames = PackedRows(np.array([ticks, is_key], np.int64))

    @staticmethod
    def steady(is_key: np.ndarray, fps: float) -> Timing:
        rate = Fraction(fps).limit_denominator(1001)
        return Timing(np.arange(len(is_key)) * rate.denominator, is_key, Fraction(1, rate.numerator), rate.denominator)

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("time_base", "last_duration", "_frames")}

    @property
    def ticks(self) -> np.ndarray:
        return self._frames.rows[0]

    @cached_property
    def keyframes(self) -> np.ndarray:
        """Frame numbers, always starting with 0."""
        return np.union1d(np.flatnonzero(self._frames.rows[1]), [0])

    @cached_property
    def seconds(self) -> np.ndarray:
        """Counted from the first frame."""
        return (self.ticks - self.ticks[0]) * self.time_base.numerator / self.time_base.denominator

    @cached_property
    def fps(self) -> float:
        steps = np.diff(self.ticks) if len(self.ticks) > 1 else np.array([self.last_duration])
        return 1 / (usual_period(steps) * float(self.time_base))


def usual_period(steps: np.ndarray) -> float:
    """The time between frames: unmoved by dropped frames, and by timestamps rounded to milliseconds."""
    usual = np.quantile(steps, 0.5, method="lower")
    return float(steps[abs(steps - usual) < 0.4 * usual].mean())
