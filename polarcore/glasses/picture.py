"""A frame as the search and the tracker read it: coarsely, or around the glasses in linear light."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from polarcore.glasses.rim import size_of
from polarcore.media.pixels import PixelFormat, Planes, crop, to_rgb, to_source_rgb
from polarcore.model.colour import Curve

SHADOW = 0.002
"""Added to light before its root is taken, so that noise in the blacks is not stretched."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Linear light that can be read at any position."""

    light: np.ndarray
    """(y, x, rgb) float32."""
    origin: tuple[int, int] = (0, 0)
    """The frame position of the first pixel."""

    def light_at(self, points: np.ndarray) -> np.ndarray:
        """(..., rgb) at frame positions (..., xy). The border is repeated outward."""
        where = (points - self.origin).astype(np.float32).reshape(-1, points.shape[-2], 2)
        found = cv2.remap(self.light, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        return found.reshape(*points.shape[:-1], 3)

    def tone_at(self, points: np.ndarray) -> np.ndarray:
        """The same on a scale where noise and visible contrast are about even from black to white."""
        return np.sqrt(self.light_at(points) + np.float32(SHADOW))

    def holds(self, points: np.ndarray) -> np.ndarray:
        x, y = points[..., 0] - self.origin[0], points[..., 1] - self.origin[1]
        return (x >= 0) & (y >= 0) & (x <= self.light.shape[1] - 1) & (y <= self.light.shape[0] - 1)


@dataclass(frozen=True, eq=False)
class Shot:
    """A decoded frame, or a window of one."""

    planes: Planes
    format: PixelFormat
    origin: tuple[int, int] = (0, 0)

    @staticmethod
    def from_rgb(rgb: np.ndarray) -> Shot:
        """From sRGB code values: uint8, or floats from 0 to 1."""
        code = rgb if rgb.dtype == np.uint8 else np.rint(np.clip(rgb, 0, 1) * 255).astype(np.uint8)
        return Shot(tuple(np.ascontiguousarray(code[..., channel]) for channel in range(3)), PixelFormat.rgb())

    @property
    def shape(self) -> tuple[int, int]:
        """(width, height)."""
        return self.planes[0].shape[1], self.planes[0].shape[0]

    def window(self, centre: ArrayLike, shape: ArrayLike) -> Shot:
        """A box of (width, height) around a frame position, moved and if need be shrunk to lie inside this shot."""
        (cx, cy), (w, h) = np.subtract(centre, self.origin), map(int, np.minimum(shape, self.shape))
        x, y = (
            min(max(round(at - side / 2), 0), whole - side) & ~1
            for at, side, whole in zip((cx, cy), (w, h), self.shape, strict=True)
        )
        return Shot(crop(self.planes, self.format, x, y, w, h), self.format, (self.origin[0] + x, self.origin[1] + y))

    def coarse(self, shrink: int = 1) -> np.ndarray:
        """(y, x, 2) uint8: red and green as the search sees them, each pixel the mean of `shrink` by `shrink`.

        Two channels show a grey or blue rim that is just as bright as the skin. The shadows are lifted, so that a
        dark rim shows on dark skin.
        """
        width, height = (max(side // shrink, 1) for side in self.shape)
        planes = crop(self.planes, self.format, 0, 0, width * shrink, height * shrink)
        small = tuple(cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in planes)
        rgb = to_source_rgb(small, replace(self.format, subsampling=(1, 1), siting=(0, 0)))
        return cv2.LUT(cv2.convertScaleAbs(cv2.max(rgb, 0.0), alpha=255)[..., :2], _lifting(self.format.transfer))  # type: ignore[call-overload]

    def around(self, pose: np.ndarray, margin: float = 0.25) -> Picture:
        """The glasses at this pose, with a margin that is a share of their size."""
        half = np.abs(pose[1]) * 1.05 + np.abs(pose[2]) * 0.5 + margin * size_of(pose)
        part = self.window(pose[0], 2 * np.ceil(half))
        return Picture(Curve.named(self.format.transfer).to_light(to_rgb(part.planes, self.format)), part.origin)


@cache
def _lifting(transfer: str) -> np.ndarray:
    code = 255 * Curve.named("srgb").to_code(Curve.named(transfer).to_light(np.arange(256) / 255))
    return np.rint(255 * np.log1p(code / 24) / np.log1p(255 / 24)).astype(np.uint8)
