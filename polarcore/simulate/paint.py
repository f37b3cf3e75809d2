"""A small airbrush that works in millimetres."""

from collections.abc import Sequence

import cv2
import numpy as np

from polarcore.simulate.geometry import Box, Sheet

Colour = Sequence[float] | np.ndarray
Points = Sequence[Sequence[float]] | np.ndarray


def smooth(points: Points, closed: bool = True) -> np.ndarray:
    """Round a polygon's corners by cutting them again and again (Chaikin)."""
    path = np.asarray(points, float)
    for _ in range(3):
        ahead = np.roll(path, -1, 0)
        cut = np.stack([0.75 * path + 0.25 * ahead, 0.25 * path + 0.75 * ahead], 1).reshape(-1, 2)
        path = cut if closed else np.vstack([path[:1], cut[:-2], path[-1:]])
    return path


def symmetric(half: Points) -> np.ndarray:
    """A closed shape from its right half."""
    return np.vstack([half, np.asarray(half)[::-1] * (-1, 1)])


def oval(x: float, y: float, radius_x: float, radius_y: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], 1)


def rectangle(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


class Canvas:
    """An image with premultiplied alpha. `blur` is a standard deviation, and `inside` a shape to stay within."""

    def __init__(self, sheet: Sheet, pixels: np.ndarray | None = None) -> None:
        self.sheet = sheet
        self.pixels = np.zeros((*sheet.shape, 4), np.float32) if pixels is None else pixels

    def fill(
        self, shape: Points, colour: Colour, opacity: float = 1, blur: float = 0, inside: Points | None = None
    ) -> None:
        self._paint([shape], 0, colour, opacity, blur, inside)

    def stroke(
        self, paths: Sequence[Points], width: float, colour: Colour, opacity: float = 1, blur: float = 0
    ) -> None:
        self._paint(paths, width, colour, opacity, blur, None)

    def grain(self, random: np.random.Generator, size: float, strength: float, tint: Colour = (1, 1, 1)) -> None:
        """Mottle all that is painted so far."""
        height, width = self.sheet.shape
        cells = np.maximum(np.array([height, width]) / max(size * self.sheet.density, 1), 2).astype(int)
        noise = strength * random.standard_normal((*cells, 1), np.float32) * np.array([*tint, 0], np.float32)
        self.pixels *= cv2.resize(1 + noise, (width, height), interpolation=cv2.INTER_CUBIC)

    def to_bytes(self) -> np.ndarray:
        return cv2.convertScaleAbs(np.maximum(self.pixels, 0), alpha=255)

    def _texels(self, points: Points) -> np.ndarray:
        return (np.asarray(points, float) - (self.sheet.left, self.sheet.top)) * self.sheet.density

    def _paint(
        self, paths: Sequence[Points], width: float, colour: Colour, opacity: float, blur: float, inside: Points | None
    ) -> None:
        shapes = [self._texels(path) for path in paths]
        width, blur = width * self.sheet.density, blur * self.sheet.density
        box = Box.around(np.vstack(shapes), width + 3 * blur + 1, Box(0, 0, *self.sheet.shape[::-1]))
        if box.empty:
            return
        cover = _coverage(shapes, width, blur, box) * np.float32(opacity)
        if inside is not None:
            cover *= _coverage([self._texels(inside)], 0, 0, box)
        region = box.of(self.pixels)
        paint = cv2.repeat(np.array([[[*colour, 1]]], np.float32), *cover.shape)
        region[:] = cv2.blendLinear(paint, region, cover, 1 - cover)


def _coverage(shapes: list[np.ndarray], width: float, blur: float, box: Box) -> np.ndarray:
    """Rasterise finely for crisp edges, or coarsely for a wide blur, and resample to the box."""
    fineness = 3 if blur < 1.5 else 3 / blur
    size = np.maximum(np.round(np.array(box.size) * fineness), 1).astype(int)
    scale = size / box.size
    fixed = [np.round(((shape - box[:2] + 0.5) * scale - 0.5) * 16).astype(np.int32) for shape in shapes]
    mask = np.zeros(size[::-1], np.uint8)
    if width:
        thickness = max(round(width * fineness), 1)
        cv2.polylines(mask, fixed, False, min(255 * width * fineness / thickness, 255), thickness, shift=4)
    else:
        cv2.fillPoly(mask, fixed, 255, shift=4)
    if fineness == 3:
        cover = cv2.resize(mask, box.size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        return cv2.GaussianBlur(cover, (0, 0), blur) if blur else cover
    return cv2.resize(cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), 3), box.size)
