"""Transfer curves. Layers add in linear light only, so every model step starts and ends here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

import numba
import numpy as np
from numpy.typing import ArrayLike

LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
TABLE_SIZE = 255 * 64 + 1  # so fine that the nearest entry will do, and with one for each 8-bit value

_STANDARD: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "srgb": lambda code: np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4),
    "bt709": lambda code: np.where(code < 0.081, code / 4.5, ((code + 0.099) / 1.099) ** (1 / 0.45)),
    "gamma22": lambda code: code**2.2,
    "gamma28": lambda code: code**2.8,
    "linear": lambda code: code,
}


class Curve:
    """A camera's response, given as rising linear light at evenly spaced code values from 0 to 1."""

    def __init__(self, samples: ArrayLike) -> None:
        self.samples = np.asarray(samples, np.float32)

    @staticmethod
    @cache
    def named(name: str) -> Curve:
        """One of srgb, bt709, gamma22, gamma28 and linear."""
        return Curve(_STANDARD[name](np.linspace(0, 1, 256)))

    @cached_property
    def lights(self) -> np.ndarray:
        """The curve as a table."""
        code = np.linspace(0, 1, TABLE_SIZE)
        return np.interp(code, np.linspace(0, 1, len(self.samples)), self.samples).astype(np.float32)

    @cached_property
    def codes(self) -> np.ndarray:
        """The inverse, sampled evenly in the square root of light so that the shadows keep their precision."""
        light = np.linspace(0, 1, TABLE_SIZE) ** 2
        return np.interp(light, self.samples, np.linspace(0, 1, len(self.samples))).astype(np.float32)

    def to_light(self, code: ArrayLike) -> np.ndarray:
        """Linear light for code values, which are clipped to 0..1."""
        code = np.asarray(code, np.float32)
        return _look_up(code.ravel(), self.lights, False).reshape(code.shape)

    def to_code(self, light: ArrayLike) -> np.ndarray:
        """Code values for linear light, which is clipped to 0..1."""
        light = np.asarray(light, np.float32)
        return _look_up(light.ravel(), self.codes, True).reshape(light.shape)


@numba.njit(cache=True, inline="always")
def entry(position: np.float32) -> np.uint32:
    """The place in a curve's tables of a position from 0 to 1, for use inside other kernels. NaN counts as 0."""
    position = position if position > 0 else np.float32(0)
    position = position if position < 1 else np.float32(1)
    return np.uint32(np.int32(position * np.float32(TABLE_SIZE - 1) + np.float32(0.5)))


@numba.njit(cache=True, nogil=True)
def _look_up(values: np.ndarray, table: np.ndarray, by_root: bool) -> np.ndarray:
    # In two passes, since only the first can run on vectors.
    out = np.empty_like(values)
    places = out.view(np.uint32)
    for i in range(len(values)):
        places[i] = entry(np.sqrt(values[i]) if by_root else values[i])
    for i in range(len(values)):
        out[i] = table[places[i]]
    return out
