"""The frames of the one synchronised 3D video that `--stereo` asks for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np

from polarcore.media.anaglyph import anaglyph
from polarcore.media.finish import OUTPUT
from polarcore.media.pixels import Planes, to_output_planes, to_rgb8
from polarcore.media.stereo import resized_like, side_by_side
from polarcore.media.view import View
from polarcore.store import layout
from polarcore.store.delivery import delivered_frames
from polarcore.store.store import Store

Stereo = Literal["side-by-side", "anaglyph"]


def frames(
    store: Store, label: str, views: tuple[View, View], mode: str, start: int, stop: int
) -> Iterator[tuple[float, Planes, None]]:
    """A 3D picture for each frame of the left view in rows start..stop. A frame with no partner takes the last one."""
    indices, attrs = store.read(layout.PAIRS, "source_index", 0, stop), store.attrs(layout.PAIRS)
    first_partner = int(np.flatnonzero(indices[: start + 1, 1] >= 0)[-1])
    partners = delivered_frames(store, label, 1, first_partner, stop, source=views[1])
    partner, upcoming = None, next(partners, None)
    for row, own in delivered_frames(store, label, 0, start, stop, source=views[0]):
        while upcoming and (upcoming[0] <= row or partner is None):
            partner, upcoming = resized_like(upcoming[1], own), next(partners, None)
        if partner is not None:
            eyes = (partner, own) if attrs["swapped"] else (own, partner)
            shift = -np.array(attrs["face_offset"]) if attrs["swapped"] else np.array(attrs["face_offset"])
            picture = _anaglyph(eyes, shift, views[0].format.transfer) if mode == "anaglyph" else side_by_side(eyes)
            yield views[0].timestamps[indices[row, 0]], picture, None


def _anaglyph(eyes: tuple[Planes, Planes], shift: np.ndarray, transfer: str) -> Planes:
    """Cropped to what both views show once the glasses, `shift` further on in the right one, coincide."""
    left, right = (to_rgb8(planes, OUTPUT) for planes in eyes)
    size = np.array(left.shape[1::-1])
    shift = np.round(shift).clip(-size // 2, size // 2).astype(int)
    width, height = (size - abs(shift)) // 2 * 2
    (x0, y0), (x1, y1) = np.maximum(-shift, 0), np.maximum(shift, 0)
    left, right = left[y0 : y0 + height, x0 : x0 + width], right[y1 : y1 + height, x1 : x1 + width]
    return to_output_planes(anaglyph(left, right, transfer))
