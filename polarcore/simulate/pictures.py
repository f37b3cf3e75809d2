"""Reading the user's face and room pictures."""

from pathlib import Path

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.simulate.sensor import srgb_to_light


def read_picture(path: Path) -> np.ndarray:
    """Linear RGB. Radiance .hdr files keep their range; anything else is taken for sRGB."""
    if not path.is_file():
        raise InputError(path, "there is no such file")
    encoded = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH) if encoded.size else None
    if picture is None:
        raise InputError(path, "this is not a picture that can be read (try JPEG, PNG or Radiance .hdr)")
    if min(picture.shape[:2]) < 16:
        raise InputError(path, "the picture must be at least 16 pixels each way")
    picture = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
    if picture.dtype.kind == "f":
        return np.nan_to_num(picture).clip(0, 1e5).astype(np.float32)
    return srgb_to_light(picture / np.float32(256**picture.itemsize - 1))
