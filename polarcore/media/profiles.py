"""A still's colours, as its ICC profile or its H.273 primaries state them, converted to sRGB."""

import io
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from polarcore.media.gamut import to_bt709
from polarcore.model.colour import Curve

_LEVELS = np.linspace(0, 255, 9).astype(np.uint8)
_CUBE = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS), axis=-1).reshape(9, -1, 3)


@lru_cache(maxsize=4)
def transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself and, as viewers do, for a profile that is damaged or not for this kind of picture."""
    try:
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", intent)  # type: ignore[arg-type]
    except ImageCms.PyCMSError:
        return None
    return None if mode == "RGB" and abs(_applied(transform, _CUBE) - _CUBE.astype(int)).max() <= 1 else transform


def apply_profile(rgb: np.ndarray, transform: ImageCms.ImageCmsTransform) -> np.ndarray:
    """Pillow converts 8 bits only, so 16 are interpolated between the levels below and above."""
    if rgb.dtype == np.uint8:
        return _applied(transform, rgb)
    level = rgb / np.float32(257)
    below = np.minimum(level, 254).astype(np.uint8)
    low, high = (_applied(transform, part).astype(np.float32) for part in (below, below + np.uint8(1)))
    return np.rint(257 * (low + (high - low) * (level - below))).astype(np.uint16)


def apply_primaries(rgb: np.ndarray, primaries: int) -> np.ndarray:
    curve, top = Curve.named("srgb"), np.iinfo(rgb.dtype).max
    light = cv2.transform(curve.to_light(rgb / np.float32(top)), to_bt709(primaries))
    return np.rint(top * curve.to_code(light)).astype(rgb.dtype)


def _applied(transform: ImageCms.ImageCmsTransform, rgb: np.ndarray) -> np.ndarray:
    return np.asarray(transform.apply(Image.fromarray(rgb[..., 0] if transform.input_mode == "L" else rgb)))
