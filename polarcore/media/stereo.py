"""Two views' output planes as one 3D picture."""

import cv2
import numpy as np

from polarcore.media.anaglyph import anaglyph
from polarcore.media.finish import OUTPUT
from polarcore.media.pixels import Planes, to_output_planes, to_rgb8


def resized_like(planes: Planes, like: Planes) -> Planes:
    if planes[0].shape == like[0].shape:
        return planes
    return tuple(cv2.resize(a, b.shape[::-1], interpolation=cv2.INTER_AREA) for a, b in zip(planes, like, strict=True))


def side_by_side(eyes: tuple[Planes, Planes]) -> Planes:
    return tuple(np.hstack(pair) for pair in zip(*eyes, strict=True))


def anaglyph_planes(eyes: tuple[Planes, Planes], transfer: str) -> Planes:
    left, right = (to_rgb8(planes, OUTPUT) for planes in eyes)
    return to_output_planes(anaglyph(left, right, transfer))
