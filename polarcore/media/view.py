"""One camera's footage, whatever it is kept in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polarcore.errors import InputError
from polarcore.media.images import is_animation, open_images
from polarcore.media.kinds import is_image
from polarcore.media.pixels import PixelFormat, Planes, crop
from polarcore.media.source import Source
from polarcore.media.tags import ColourOverride
from polarcore.media.video import open_video

DEFAULT_FPS = 30.0


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    planes: Planes


@dataclass(frozen=True, eq=False)
class View:
    """An upright box of a source: all of it, or one half of a stacked video. It holds no pixels and no open file."""

    source: Source
    x: int
    y: int
    width: int
    height: int
    fingerprint: str  # changes when the footage does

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

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Decode frames start..stop as read-only planes. A damaged frame is left out, so its index is absent."""
        stop = len(self.timestamps) if stop is None else min(stop, len(self.timestamps))
        if start < stop:
            for index, planes in self.source.decode(start, stop):
                yield Frame(index, crop(planes, self.format, self.x, self.y, self.width, self.height))

    def halves(self, layout: str) -> tuple[View, View]:
        """The left and right views of a side-by-side or top-bottom source."""
        across = layout == "side-by-side"
        width, height = (self.width // 2, self.height) if across else (self.width, self.height // 2)
        return (
            View(self.source, 0, 0, width, height, f"{self.fingerprint}-{layout}-0"),
            View(
                self.source, self.width - width, self.height - height, width, height, f"{self.fingerprint}-{layout}-1"
            ),
        )


def open_view(path: Path, fps: float | None = None, colour: ColourOverride | None = None) -> View:
    """Probe a video, a still or a folder of images. `fps` is for what has no rate of its own; `colour`, for video."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    try:
        if path.is_dir() or (is_image(path) and not is_animation(path)):
            source: Source = open_images(path, fps or DEFAULT_FPS)
        else:
            source = open_video(path, fps or DEFAULT_FPS, colour or ColourOverride())
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    return View(source, 0, 0, source.width, source.height, source.fingerprint)
