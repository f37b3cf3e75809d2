"""Patches: the delivered pictures around the glasses.

Away from the lenses a patch is only its window under the label's colour correction, so the store leaves that out.
"""

import json
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from polarcore.enhance.footage import Footage
from polarcore.enhance.painting import HALO, paint_baseline, unpainted
from polarcore.enhance.rig import Rig
from polarcore.settings import Finishing
from polarcore.store import layout
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows

_BORDER = np.ones((3, 5), np.uint8)
"""Pasting filters colour over the neighbours of a lens's pixels, so those stay too."""


def drop_surround(patches: np.ndarray) -> None:
    """Make the pixels (frame, view, y, x, rgba) that are not near a lens black, in place."""
    for patch in patches.reshape(-1, *patches.shape[2:]):
        patch.view(np.uint32)[..., 0] *= cv2.dilate(cv2.extractChannel(patch, 3), _BORDER) > 0


def read_patches(
    store: Store, label: str, start: int = 0, stop: int | None = None, footage: Footage | None = None
) -> np.ndarray:
    """Whole patches (frame, view, y, x, rgba), to be shown or measured. For pasting, the stored ones will do.

    `footage` saves reading the same frames' windows again.
    """
    attrs, patches = store.attrs(layout.result(label)), store.read(layout.result(label), "patch", start, stop)
    if not attrs.get("surround_dropped") or not len(patches):
        return patches
    count, size = len(patches), stored_patch_size(store, label)
    footage = footage or read_footage(store, read_rows(store, start, start + count), size)
    whole = unpainted(footage, stored_rig(attrs), range(count), size).patch
    for stored, filled in zip(*(part.reshape(-1, *part.shape[2:]) for part in (patches, whole)), strict=True):
        cv2.copyTo(stored, cv2.extractChannel(stored, 3), filled)
    return whole


def render_patches(store: Store, like_label: str, method: str, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """The patches and their origins for "reversal" or "dark", finished exactly as those of `like_label` were."""
    attrs, size = store.attrs(layout.result(like_label)), stored_patch_size(store, like_label)
    footage, own = _with_halo(store, size, start, stop)
    painted = paint_baseline(footage, stored_rig(attrs), Finishing(**attrs["settings"]), own, size, method)
    return painted.patch, painted.patch_origin


def _with_halo(store: Store, size: tuple[int, int], start: int, stop: int) -> tuple[Footage, range]:
    first = max(start - HALO, 0)
    return read_footage(store, read_rows(store, first, stop + HALO), size), range(start - first, stop - first)


def stored_patch_size(store: Store, label: str) -> tuple[int, int]:
    height, width = store.shape(layout.result(label), "patch")[2:4]
    return width, height


def stored_rig(attrs: dict[str, Any]) -> Rig:
    """A label's rig without its lens models, which only the release that made them can read."""
    return _rig(json.dumps(attrs["rig"] | {"lenses": []}))


@lru_cache(maxsize=2)
def _rig(text: str) -> Rig:
    """Kept between calls, since its grids take a while to lay out."""
    return Rig.from_json(json.loads(text))
