"""One camera's footage, whatever it is kept in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polarcore.errors import InputError
from polarcore.media.images import ImageFiles, open_images
from polarcore.media.kinds import IMAGE_SUFFIXES
from polarcore.media.pixels import PixelFormat, Planes, crop
from polarcore.media.video import VideoFile, open_video

DEFAULT_FPS = 30.0


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    planes: Planes


@dataclass(frozen=True, eq=False)
class View:
    """An upright box of a source: all of it, or one half of a stacked video. It holds no pixels and no open file."""

    source: VideoFile | ImageFiles
    x: int
    y: int
    width: int
    height: int

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def format(self) -> PixelFormat:
        return self.source.format

    @property
    def fps(self) -> float:
        return self.source.timing.fps

    @property
    def timestamps(self) -> np.ndarray:
        """Seconds from the first frame, one for each source frame."""
        return self.source.timing.seconds

    @property
    def keyframes(self) -> np.ndarray:
        """The frames at which `frames` starts without decoding earlier ones."""
        return self.source.timing.keyframes

    @property
    def fingerprint(self) -> str:
        """Changes when the footage does."""
        return f"{self.source.fingerprint}-{self.width}x{self.height}+{self.x}+{self.y}"

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Decode frames start..stop as read-only planes. A damaged frame is left out, so its index is absent."""
        stop = len(self.timestamps) if stop is None else min(stop, len(self.timestamps))
        if start < stop:
            for index, planes in self.source.decode(start, stop):
                yield Frame(index, crop(planes, self.format, self.x, self.y, self.width, self.height))

    def halves(self, layout: str) -> tuple[View, View]:
        """The left and right views of a side-by-side or top-bottom source."""
        if layout == "side-by-side":
            half = self.width // 2
            return replace(self, width=half), replace(self, x=self.width - half, width=half)
        half = self.height // 2
        return replace(self, height=half), replace(self, y=self.height - half, height=half)


def open_view(path: Path, fps: float | None = None) -> View:
    """Probe a video, a still or a folder of images. `fps` is for images, which have no rate of their own."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    try:
        is_images = path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES
        source = open_images(path, fps or DEFAULT_FPS) if is_images else open_video(path)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    return View(source, 0, 0, source.width, source.height)
