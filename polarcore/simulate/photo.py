"""A face taken from a photo or a clip."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.simulate.faces import portrait_sheet
from polarcore.simulate.geometry import Sheet
from polarcore.simulate.paint import Canvas, oval
from polarcore.simulate.portrait import EYE_X
from polarcore.simulate.pupils import find_pupils

LONGEST_CLIP = 240  # frames kept, then played back and forth
LIVING = (-70, -62, 70, 118)  # the part of a clip that plays; hair, body and background are its first frame's
STEADY = Sheet(-55, -40, 55, 50, 0.8)  # what a clip is held still by: brows, eyes and nose
SEARCHED = Sheet(-75, -60, 75, 70, 0.8)
LEAST_SPAN = 16


class PhotoFace:
    """The picture is held still on the head, so that the glasses stay on it and the head's pose is known."""

    def __init__(self, path: Path, eyes: tuple[float, float, float, float] | None, density: float) -> None:
        view = open_view(path)
        images = (to_rgb8(frame.planes, view.format) for frame in view.frames(0, LONGEST_CLIP))
        if (first := next(images, None)) is None:
            raise InputError(path, "has no frame that can be decoded")
        self.sheet, self._fps = portrait_sheet(density), view.fps
        placing = _placing(_pupils(path, first, eyes))
        self._picture = _card(first, placing, self.sheet)
        living, self._box = self.sheet.part(*LIVING)
        self._still = self._box.of(self._picture)[..., :3].copy()
        self._frames = [self._still, *_held_still(first, images, placing, living)]
        mask = Canvas(living)
        mask.fill(oval(0, 26, 76, 84), (1, 1, 1), blur=2.5)
        self._weight = mask.pixels[..., 3] * _feather(living, 6) * (self._box.of(self._picture)[..., 3] == 255)

    def picture(self, seconds: float, openness: float, gaze: tuple[float, float]) -> np.ndarray:
        if last := len(self._frames) - 1:
            position = last - abs(seconds * self._fps % (2 * last) - last)
            before = min(int(position), last - 1)
            share = position - before
            now = cv2.addWeighted(self._frames[before], 1 - share, self._frames[before + 1], share, 0)
            self._box.of(self._picture)[..., :3] = cv2.blendLinear(now, self._still, self._weight, 1 - self._weight)
        return self._picture


def _pupils(path: Path, image: np.ndarray, eyes: tuple[float, float, float, float] | None) -> np.ndarray:
    pupils = find_pupils(image) if eyes is None else np.array(sorted([eyes[:2], eyes[2:]]))
    if pupils is None:
        raise InputError(path, "no upright face was found; give its pupils in pixels, as --set eyes=[X1,Y1,X2,Y2]")
    height, width = image.shape[:2]
    if np.any((pupils < 0) | (pupils >= (width, height))) or np.hypot(*(pupils[1] - pupils[0])) < LEAST_SPAN:
        raise InputError(path, f"the eyes must lie in the {width}x{height} picture, at least {LEAST_SPAN} pixels apart")
    return pupils


def _placing(pupils: np.ndarray) -> np.ndarray:
    """The 3x3 map from millimetres on the face to the picture's pixels."""
    (across, down), (x, y) = (pupils[1] - pupils[0]) / (2 * EYE_X), pupils.mean(0)
    return np.array([[across, -down, x], [down, across, y], [0, 0, 1]])


def _from_texels(sheet: Sheet) -> np.ndarray:
    return np.array([[1 / sheet.density, 0, sheet.left], [0, 1 / sheet.density, sheet.top], [0, 0, 1]])


def _resampled(image: np.ndarray, placing: np.ndarray, sheet: Sheet, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Sampled finely and averaged down, so that a large picture does not alias."""
    to_image = placing @ _from_texels(sheet)
    fine = int(np.clip(round(np.hypot(*to_image[:2, 0])), 1, 4))
    to_image = to_image @ np.array([[1 / fine, 0, 0.5 / fine - 0.5], [0, 1 / fine, 0.5 / fine - 0.5], [0, 0, 1]])
    height, width = sheet.shape
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(image, to_image[:2], (fine * width, fine * height), flags=flags, borderMode=border)
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def _feather(sheet: Sheet, reach: float) -> np.ndarray:
    """Falls to zero at a sheet's top and sides."""
    x, y = sheet.millimetres()
    return np.clip((np.minimum(np.minimum(x - sheet.left, sheet.right - x), y - sheet.top) - 2) / reach, 0, 1)


def _card(image: np.ndarray, placing: np.ndarray, sheet: Sheet) -> np.ndarray:
    colour = _resampled(image, placing, sheet, cv2.BORDER_REFLECT)
    alpha = _feather(sheet, 8)[..., None]
    return np.round(np.dstack([colour * alpha, 255 * alpha])).astype(np.uint8)


def _held_still(
    first: np.ndarray, images: Iterator[np.ndarray], placing: np.ndarray, sheet: Sheet
) -> Iterator[np.ndarray]:
    """Each later frame, moved so that the upper face lies where it does in the first."""
    template = cv2.cvtColor(_resampled(first, placing, STEADY), cv2.COLOR_RGB2GRAY)
    unmoved = np.linalg.inv(_from_texels(SEARCHED)) @ _from_texels(STEADY)
    for image in images:
        grey = cv2.cvtColor(_resampled(image, placing, SEARCHED), cv2.COLOR_RGB2GRAY)
        try:
            _, warp = cv2.findTransformECC(template, grey, unmoved[:2].astype(np.float32), cv2.MOTION_EUCLIDEAN)
        except cv2.error:  # the face is lost, so the clip ends here
            return
        placing = placing @ _from_texels(SEARCHED) @ np.vstack([warp, (0, 0, 1)]) @ np.linalg.inv(_from_texels(STEADY))
        yield _resampled(image, placing, sheet)
