"""Choosing the part of each view that a panel shows."""

import numpy as np
from pydantic import BaseModel

Box = tuple[int, int, int, int]  # x, y, width, height

MAX_PANEL = (624, 1024)  # three panels with their margins and labels fit 1920x1080
FACE_WIDTH, FACE_HEIGHT, EYE_LINE = 2.1, 2.4, 0.44  # in widths of the glasses; the eyes' share of the way down


class Framing(BaseModel):
    """Each view's box, both on the same part of the face, and the size at which they are shown."""

    boxes: tuple[Box, Box]
    panel: tuple[int, int]


def frame_clip(outlines: np.ndarray, sizes: np.ndarray, view: int, crop: str | Box, *, stereo: bool) -> Framing:
    """Frame `view`, whose pixels `crop` is in. With `stereo`, keep to what both views show.

    `outlines` is (frame, view, lens, point, xy), NaN where there are none, and `sizes` is (view, xy).
    """
    outlines = outlines[np.isfinite(outlines).all(axis=(1, 2, 3, 4))]
    if not len(outlines):
        raise ValueError("no frame of the clip shows both lenses in both views")
    scale, offset = _other_view(outlines, sizes, view)
    low, high = np.zeros(2), sizes[view].astype(float)
    if not isinstance(crop, str) and (np.add(crop[:2], crop[2:]) > high).any():
        raise ValueError(f"the crop {list(crop)} reaches outside the {sizes[view][0]}x{sizes[view][1]} frame")
    if stereo:
        low, high = np.maximum(low, -offset / scale), np.minimum(high, (sizes[1 - view] - offset) / scale)
    corner, size = _wanted(outlines[:, view], crop, np.ceil(low), np.floor(high))
    size = size // 2 * 2
    centres = outlines[:, view].mean(axis=2)
    if not ((centres >= corner) & (centres < corner + size)).all(axis=-1).any():
        raise ValueError("the crop shows neither lens" + " in the part that both views cover" * stereo)
    other_corner = np.rint(scale * corner + offset)
    own, other = (
        _box(corner, size),
        _box(other_corner, np.minimum(np.rint(scale * size), sizes[1 - view] - other_corner)),
    )
    panel = np.floor(size * min(1, *(MAX_PANEL / size)) / 2 + 1e-6).astype(int) * 2
    return Framing(boxes=(other, own) if view else (own, other), panel=panel.tolist())


def _other_view(outlines: np.ndarray, sizes: np.ndarray, view: int) -> tuple[float, np.ndarray]:
    """The scale and offset that take the glasses from `view` to the other one."""
    own, other = outlines[:, view], outlines[:, 1 - view]
    scale = 1.0 if (sizes[0] == sizes[1]).all() else _span(other) / _span(own)
    return scale, np.median((other - scale * own).mean(axis=(1, 2)), axis=0)


def _wanted(outlines: np.ndarray, crop: str | Box, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corner and size of the crop, within `low` and `high`."""
    if crop == "frame":
        return low, high - low
    if not isinstance(crop, str):
        corner = np.maximum(crop[:2], low)
        return corner, np.minimum(np.add(crop[:2], crop[2:]), high) - corner
    # One box for the whole clip: a crop that followed the head would add motion of its own.
    first, last = np.percentile(outlines.mean(axis=(1, 2)), [1, 99], axis=0)
    head = _span(outlines) * np.array([FACE_WIDTH, FACE_HEIGHT])
    size = np.floor(np.minimum(head + last - first, high - low))
    return np.clip(np.rint(first - head * (0.5, EYE_LINE)), low, high - size), size


def _span(outlines: np.ndarray) -> float:
    return float(np.median(np.ptp(outlines[..., 0], axis=(1, 2))))


def _box(corner: np.ndarray, size: np.ndarray) -> Box:
    return int(corner[0]), int(corner[1]), int(size[0]), int(size[1])
