"""What the page's player needs: a box that follows the glasses, and a small clip of the source inside it.

Results cost nothing here, since the page crops their full videos to the same box.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import PixelFormat, Planes, crop, to_rgb8
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.store import layout
from polarcore.store.store import Store

ZOOM = 1.3  # the box's width over the glasses'
ASPECT = 2.2
RIM = 1.15  # the least that the box exceeds the glass by, in any frame
SMOOTHING = 15  # frames
SNAP = 2  # The clip is cut at even pixels, with this much to spare; the page shifts it by the remainder.


@dataclass(frozen=True)
class Framing:
    """One view's frames in its output videos, and where the box lies in each."""

    source_frames: np.ndarray
    times: np.ndarray  # seconds into the videos
    corners: np.ndarray  # (frame, xy), to a quarter of a pixel
    size: tuple[int, int]

    @property
    def clip_size(self) -> tuple[int, int]:
        return self.size[0] + SNAP, self.size[1] + SNAP


def follow_glasses(store: Store, view: int) -> Framing:
    index = store.read(layout.PAIRS, "source_index")[:, view]
    frames, attrs = index[index >= 0], store.attrs(layout.source(view))
    whole = np.array([attrs["width"], attrs["height"]])
    points = store.read(layout.track(view), "outline")[frames].reshape(len(frames), -1, 2)
    low, high = points.min(1), points.max(1)
    found = np.flatnonzero(np.isfinite(low).all(1))
    size, centres = np.array([whole[0], whole[0] / ASPECT]), np.tile(whole / 2, (len(frames), 1))
    if len(found):
        centres = np.column_stack([np.interp(range(len(frames)), found, axis) for axis in (low + high)[found].T / 2])
        centres = cv2.blur(centres, (1, SMOOTHING))
        # The box lags behind a quick move, and the glasses may tilt or come closer.
        needed = 2 * RIM * np.maximum(high - centres, centres - low)[found].max(0)
        size = np.maximum(ZOOM * np.percentile((high - low)[found, 0], 90) / np.array([1, ASPECT]), needed)
    size = np.minimum(size, whole).astype(int) // 2 * 2
    corners = np.clip(centres - size / 2, 0, whole - size)
    times = store.read(layout.source(view), "timestamp")[frames]
    return Framing(frames, times - times[0], np.round(corners * 4) / 4, (int(size[0]), int(size[1])))


def write_source_clip(store: Store, view: int, path: Path, preset: str = "ultrafast") -> None:
    """The stored footage inside the box, frame for frame and timed as the results are."""
    framing = follow_glasses(store, view)
    pictures = source_pictures(store, view, framing.source_frames, framing.corners, framing.clip_size)
    _write_clip(path, pictures, framing, store.attrs(layout.source(view)), preset)


def write_result_clip(store: Store, label: str, view: int, path: Path, preset: str) -> None:
    """The same cut from a label's video, for a page that has to do without the whole."""
    framing, video = follow_glasses(store, view), open_view(store.path.parent / label / f"{layout.VIEWS[view]}.mp4")
    if len(video.timestamps) != len(framing.times):
        raise InputError(video.path, f"has {len(video.timestamps)} frames, and its results {len(framing.times)}")
    corners = (framing.corners // SNAP * SNAP).astype(int)
    pictures = (
        cut_picture(planes, video.format, corners[index], framing.clip_size) for index, planes in video.frames()
    )
    _write_clip(path, pictures, framing, store.attrs(layout.source(view)), preset)


def _write_clip(
    path: Path, pictures: Iterator[np.ndarray], framing: Framing, source: dict[str, Any], preset: str
) -> None:
    (width, height), transfer = framing.clip_size, source["format"]["transfer"]
    with VideoWriter(path, width, height, source["fps"], crf=18, preset=preset, transfer=transfer) as writer:
        for picture, time in zip(pictures, framing.times, strict=True):
            writer.write_rgb(picture, time)


def source_pictures(
    store: Store, view: int, frames: np.ndarray, corners: np.ndarray, size: tuple[int, int]
) -> Iterator[np.ndarray]:
    """RGB boxes of rising source frames, at corners rounded down to even. What lies outside the window is black."""
    group = layout.source(view)
    pixel_format = PixelFormat(**store.attrs(group)["format"])
    cuts = np.flatnonzero(np.diff(frames // (4 * layout.PICTURE_CHUNK))) + 1
    for batch, boxes in zip(np.split(frames, cuts), np.split(corners // SNAP * SNAP, cuts), strict=True):
        names = ("origin", "plane_0", "plane_1", "plane_2")
        origins, *planes = (store.read(group, name, batch[0], batch[-1] + 1) for name in names)
        for row, corner in zip(batch - batch[0], boxes.astype(int), strict=True):
            yield cut_picture(tuple(plane[row] for plane in planes), pixel_format, corner - origins[row], size)


def cut_picture(planes: Planes, pixel_format: PixelFormat, corner: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    low = np.maximum(corner, 0)
    width, height = np.minimum(corner + size, planes[0].shape[::-1]) - low
    if width > 0 and height > 0:
        x, y = low - corner
        part = crop(planes, pixel_format, low[0], low[1], width, height)
        picture[y : y + height, x : x + width] = to_rgb8(part, pixel_format)
    return picture
