"""Transfer curves. Layers add in linear light only, so every model step starts and ends here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

import numba
import numpy as np
from numpy.typing import ArrayLike

LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
TABLE_SIZE = 255 * 64 + 1  # so fine that the nearest entry will do, and with one for each 8-bit value

HDR = ("hlg", "pq")
"""Curves whose light goes on past 1, which is the reference white of ITU-R BT.2408."""


def _hlg(code: np.ndarray) -> np.ndarray:
    """Scene light by BT.2100's inverse OETF, over that of a 75% signal."""
    return np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12) / 0.26496256


def _pq(code: np.ndarray) -> np.ndarray:
    """Luminance by BT.2100's EOTF, over 203 cd/m²."""
    root = code ** (32 / 2523)
    return (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * 10000 / 203


_STANDARD: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "srgb": lambda code: np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4),
    "bt709": lambda code: np.where(code < 0.081, code / 4.5, ((code + 0.099) / 1.099) ** (1 / 0.45)),
    "gamma22": lambda code: code**2.2,
    "gamma28": lambda code: code**2.8,
    "linear": lambda code: code,
    "hlg": _hlg,
    "pq": _pq,
}


class Curve:
    """A camera's response, given as rising linear light at evenly spaced code values from 0 to 1."""

    def __init__(self, samples: ArrayLike) -> None:
        self.samples = np.asarray(samples, np.float32)

    @staticmethod
    @cache
    def named(name: str) -> Curve:
        """One of srgb, bt709, gamma22, gamma28, linear, hlg and pq."""
        return Curve(_STANDARD[name](np.linspace(0, 1, 256)))

    @cached_property
    def peak(self) -> float:
        """The most light that a code value stands for: 1, unless the curve has headroom above white."""
        return float(self.samples[-1]) if self.samples[-1] > 1.01 else 1.0

    @property
    def delivered(self) -> Curve:
        """The curve of the outputs, which have no headroom: this one, or sRGB up to an HDR curve's white."""
        return Curve.named("srgb") if self.peak > 1 else self

    @cached_property
    def lights(self) -> np.ndarray:
        """The curve as a table."""
        code = np.linspace(0, 1, TABLE_SIZE)
        return np.interp(code, np.linspace(0, 1, len(self.samples)), self.samples).astype(np.float32)

    @cached_property
    def codes(self) -> np.ndarray:
        """The inverse, sampled evenly in the square root of light so that the shadows keep their precision."""
        light = self.peak * np.linspace(0, 1, TABLE_SIZE) ** 2
        return np.interp(light, self.samples, np.linspace(0, 1, len(self.samples))).astype(np.float32)

    def to_light(self, code: ArrayLike) -> np.ndarray:
        """Linear light for code values, which are clipped to 0..1."""
        code = np.asarray(code, np.float32)
        return _look_up(code.ravel(), self.lights, False).reshape(code.shape)

    def to_code(self, light: ArrayLike) -> np.ndarray:
        """Code values for linear light, which is clipped to 0..`peak`."""
        light = np.asarray(light, np.float32)
        if self.peak > 1:
            light = light / np.float32(self.peak)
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
