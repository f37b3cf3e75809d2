"""The pictures that a study shows: each frame of a clip in three versions, in 2D and as anaglyphs."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from polarcore.media.anaglyph import anaglyph
from polarcore.media.finish import OUTPUT, paste_rgb
from polarcore.media.pixels import to_rgb8
from polarcore.store import layout
from polarcore.store.delivery import base_frames, source_views
from polarcore.store.patches import render_patches
from polarcore.store.store import Store
from polarcore.study.clips import COMPUTED, reference_label, shown_rows
from polarcore.study.framing import Box
from polarcore.study.key import Clip, Key
from polarcore.study.plan import Mode

Versions = list[np.ndarray]
"""One frame's three pictures, in the key's order."""

_STRETCH = 32  # rows of patches held at once


def panels(store: Store, key: Key, clip: Clip) -> Iterator[tuple[int, dict[Mode, Versions]]]:
    """For each row that is shown, the three RGB panels of each mode."""
    spec, patches = key.spec, _Patches(store, key.versions, clip.stop)
    views = (0, 1) if "3d" in spec.modes else (spec.view,)
    left, right = (1, 0) if store.attrs(layout.PAIRS)["swapped"] else (0, 1)
    transfer = source_views(store)[spec.view].format.transfer
    for row, *pictures in zip(
        shown_rows(store, spec, clip.start, clip.stop),
        *(_view_versions(store, key, clip, view, patches) for view in views),
        strict=True,
    ):
        by_view = dict(zip(views, pictures, strict=True))
        by_mode: dict[Mode, Versions] = {"2d": by_view[spec.view]} if "2d" in spec.modes else {}
        if "3d" in spec.modes:
            by_mode["3d"] = [anaglyph(*pair, transfer) for pair in zip(by_view[left], by_view[right], strict=True)]
        yield int(row), by_mode


class _Patches:
    """Every version's patches, read or computed a stretch at a time and shared between the views."""

    def __init__(self, store: Store, versions: Sequence[str], stop: int) -> None:
        self._store, self._versions, self._stop = store, versions, stop
        self._rows, self._held = range(0), list[tuple[np.ndarray, np.ndarray]]()

    def at(self, row: int, view: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each version's patch and its origin."""
        if row not in self._rows:
            self._rows = range(row, min(row + _STRETCH, self._stop))
            self._held = [self._load(version, row, self._rows.stop) for version in self._versions]
        return [
            (patch[row - self._rows.start, view], origin[row - self._rows.start, view]) for patch, origin in self._held
        ]

    def _load(self, version: str, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        if version in COMPUTED:
            return render_patches(self._store, reference_label(self._versions), version, start, stop)
        group = layout.result(version)
        return self._store.read(group, "patch", start, stop), self._store.read(group, "patch_origin", start, stop)


def _view_versions(store: Store, key: Key, clip: Clip, view: int, patches: _Patches) -> Iterator[Versions]:
    """One picture under three patches, so that the versions cannot differ anywhere else."""
    x, y, width, height = clip.framing.boxes[view]
    shown = set(shown_rows(store, key.spec, clip.start, clip.stop))
    around = _even_box(x, y, width, height)
    for row, planes in base_frames(store, reference_label(key.versions), view, clip.start, clip.stop, around):
        if row in shown:
            base = to_rgb8(planes, OUTPUT)[y % 2 :, x % 2 :][:height, :width]
            pictures = (paste_rgb(base, patch, origin - (x, y)) for patch, origin in patches.at(row, view))
            yield [_shrunk(picture, clip.framing.panel) for picture in pictures]


def _shrunk(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Area averaging is quick only for halving, and below a factor of two bilinear sampling misses no pixel."""
    while picture.shape[1] > 2 * size[0]:
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, size)


def _even_box(x: int, y: int, width: int, height: int) -> Box:
    return x - x % 2, y - y % 2, (width + x % 2 + 1) // 2 * 2, (height + y % 2 + 1) // 2 * 2
