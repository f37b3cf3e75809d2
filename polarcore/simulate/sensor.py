"""From light to code values: shot and read noise, clipping, the camera's curve and its sharpening."""

import cv2
import numpy as np
from numba import njit

from polarcore.simulate.scene import Scene

# Light is held as the square root of (light + FLOOR), in which shot noise plus read noise has one size throughout.
FLOOR = 0.004
STEPS = 4096
HEADROOM = 2 * STEPS
SHOT_NOISE = 0.0075  # the standard deviation of white, at noise = 1
SPARE_NOISE = 1 << 16


def srgb_to_light(code: np.ndarray) -> np.ndarray:
    return np.where(code > 0.04045, ((np.maximum(code, 0) + 0.055) / 1.055) ** 2.4, code / 12.92).astype(np.float32)


def light_to_srgb(light: np.ndarray) -> np.ndarray:
    light = np.clip(light, 0, 1)
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


LIGHT_OF_BYTE = srgb_to_light(np.arange(256) / 255)


class Sensor:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        code = light_to_srgb((np.arange(HEADROOM) / STEPS) ** 2 - FLOOR)
        code += scene.contrast * (code * code * (3 - 2 * code) - code)
        self._codes = np.round(255 * code).astype(np.uint8)
        # Fresh normal numbers would cost more than all the rest, so each row reads one pool from a random place.
        pool = scene.random("noise").standard_normal(3 * scene.width + SPARE_NOISE, np.float32)
        self._noise = np.round(pool * (STEPS * SHOT_NOISE * scene.noise / 2)).astype(np.int16)

    def read_out(self, charge: np.ndarray, random: np.random.Generator | None) -> np.ndarray:
        """8-bit RGB from what `expose` gave; free of noise without a generator."""
        rows = len(charge)
        starts = random.integers(0, SPARE_NOISE, rows) if random else np.zeros(rows, np.int64)
        noise = self._noise if random else np.zeros(charge[0].size, np.int16)
        image = _read_out(charge.reshape(rows, -1), noise, starts, self._codes).reshape(charge.shape)
        if amount := self.scene.sharpening:
            return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 1), -amount, 0)
        return image


def expose(light: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The charge that linear RGB leaves after passing a 3x3 filter."""
    filtered = cv2.transform(light, matrix.astype(np.float32))
    return _roots(filtered.ravel()).reshape(light.shape)


@njit(cache=True, fastmath=True)
def _roots(light: np.ndarray) -> np.ndarray:
    roots = np.empty(len(light), np.int16)
    for i in range(len(light)):
        held = min(max(light[i], np.float32(0)), np.float32(2)) + np.float32(FLOOR)
        roots[i] = np.int32(np.sqrt(held) * np.float32(STEPS) + np.float32(0.5))
    return roots


@njit(cache=True)
def _read_out(charge: np.ndarray, noise: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    image = np.empty(charge.shape, np.uint8)
    levels = np.empty(charge.shape[1], np.uint16)
    for y in range(len(charge)):
        row, row_noise, out = charge[y], noise[starts[y] :], image[y]
        for i in range(len(row)):
            levels[i] = min(max(row[i] + row_noise[i], 0), HEADROOM - 1)
        for i in range(len(row)):
            out[i] = codes[levels[i]]
    return image


@njit(cache=True, fastmath=True)
def lay_over(light: np.ndarray, left: int, top: int, picture: np.ndarray) -> None:
    """Lay 8-bit sRGB with premultiplied alpha over linear light, in place."""
    for y in range(picture.shape[0]):
        source, target = picture[y], light[top + y, left:]
        for x in range(picture.shape[1]):
            alpha = source[x, 3]
            if alpha == 255:
                for c in range(3):
                    target[x, c] = LIGHT_OF_BYTE[source[x, c]]
            elif alpha:
                for c in range(3):
                    colour = LIGHT_OF_BYTE[min(int(source[x, c]) * 255 // int(alpha), 255)]
                    target[x, c] += (colour - target[x, c]) * alpha / 255
