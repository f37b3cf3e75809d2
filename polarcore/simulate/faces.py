"""A face as the renderer needs it: a picture that changes with time, draped over a head's relief."""

from functools import cache
from typing import Protocol

import cv2
import numpy as np

from polarcore.simulate.eyes import Eyes
from polarcore.simulate.geometry import Sheet
from polarcore.simulate.paint import Canvas
from polarcore.simulate.portrait import EYE_X, Looks, draw_portrait

RELIEF = Sheet(-160, -200, 160, 220, 1)


def portrait_sheet(density: float) -> Sheet:
    return Sheet(-200, -150, 200, 250, density)


class Face(Protocol):
    sheet: Sheet

    def picture(self, seconds: float, openness: float, gaze: tuple[float, float]) -> np.ndarray:
        """8-bit sRGB with premultiplied alpha, valid until the next call."""


class DrawnFace:
    def __init__(self, looks: Looks, density: float, random: np.random.Generator) -> None:
        self.sheet = portrait_sheet(density)
        canvas = draw_portrait(self.sheet, looks, random)
        self._eyes = Eyes(looks, random)
        self._band, self._box = self.sheet.part(-52, -14, 52, 11)
        self._sockets = self._box.of(canvas.pixels).copy()
        self._picture = canvas.to_bytes()
        self._shown: tuple[float, tuple[float, float]] | None = None

    def picture(self, seconds: float, openness: float, gaze: tuple[float, float]) -> np.ndarray:
        if self._shown != (openness, gaze):
            canvas = Canvas(self._band, self._sockets.copy())
            self._eyes.draw(canvas, openness, gaze)
            self._box.of(self._picture)[:] = canvas.to_bytes()
            self._shown = (openness, gaze)
        return self._picture


def relief(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far behind the pupils each point of the face lies."""
    return cv2.remap(_relief_table(), *RELIEF.texels(x, y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _relief_table() -> np.ndarray:
    x, y = RELIEF.millimetres()

    def bump(centre_x: float, centre_y: float, width: float, height: float) -> np.ndarray:
        return np.exp(-(((np.abs(x) - centre_x) / width) ** 2) - ((y - centre_y) / height) ** 2)

    dome = 36 * (1 - np.exp(-(np.abs(x / 78) ** 3) - np.abs((y - 10) / 125) ** 3))
    depth = dome - 15 * bump(0, 30, 14, 24) - 2 * bump(EYE_X, 0, 12, 8) - 3 * bump(EYE_X, -22, 25, 9)
    return (depth - depth[round(-RELIEF.top), round(EYE_X - RELIEF.left)]).astype(np.float32)
