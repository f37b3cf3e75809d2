"""A still, or a folder of images, as a source of frames."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from polarcore.errors import InputError
from polarcore.media import limits
from polarcore.media.kinds import IMAGE_SUFFIXES
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.source import Source
from polarcore.media.timing import Timing


@dataclass(frozen=True, eq=False)
class ImageFiles(Source):
    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        for index, file in enumerate(_listed_once(self.path, self.fingerprint)[start:stop], start):
            try:
                image = _read(file)
            except _UnreadableError:
                continue
            if image.shape[:2] != (self.height, self.width) or image.dtype != self.format.dtype:
                raise InputError(file, f"differs in size or depth from the first image ({self.width}x{self.height})")
            yield index, tuple(cv2.split(image)[::-1])


class _UnreadableError(InputError):
    """In mid-clip this is a dropped frame."""


def open_images(path: Path, fps: float) -> ImageFiles:
    files = _list(path)
    if not files:
        raise InputError(path, f"the folder holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    limits.check_length(path, len(files), len(files) / fps)
    first = _read(files[0])
    rate = Fraction(fps).limit_denominator(1001)
    timing = Timing(
        np.arange(len(files)) * rate.denominator, np.ones(len(files)), Fraction(1, rate.numerator), rate.denominator
    )
    stats = [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files[1:])]
    fingerprint = f"{zlib.crc32(first.data):08x}-{zlib.crc32(repr((stats, fps)).encode()):08x}-{len(files)}"
    return ImageFiles(path, first.shape[1], first.shape[0], PixelFormat.rgb(8 * first.itemsize), timing, fingerprint)


def _list(path: Path) -> list[Path]:
    """A folder's frames in natural order. Frames are the largest family of names that differ only in numbers."""
    if not path.is_dir():
        return [path]
    families: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir(), key=_natural_key):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".") and file.is_file():
            families.setdefault(re.sub(r"[\d.]+", "#", file.name.lower()), []).append(file)
    frames, *others = sorted(families.values(), key=len, reverse=True) or [[]]
    if others and 2 * len(others[0]) > len(frames):
        raise InputError(path, f"it mixes image series ({frames[0].name}, {others[0][0].name}); keep one a folder")
    return frames


@lru_cache(maxsize=4)
def _listed_once(path: Path, fingerprint: str) -> list[Path]:
    return _list(path)


def _natural_key(file: Path) -> list[str | int]:
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"(\d+)", file.name.lower()))]


def _read(file: Path) -> np.ndarray:
    """BGR at the file's own depth, turned as its EXIF says."""
    try:
        with Image.open(file) as header:  # reads no pixels, so a huge image is refused at no cost
            limits.check_frame_size(file, *header.size)
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError as error:
        raise InputError(file, f"the image is larger than {limits.MAX_SIDE} pixels a side") from error
    except OSError:
        image = None
    if image is None:
        raise _UnreadableError(file, "not a readable image: it is empty, cut off, damaged or another kind of file")
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(file, "floating-point (HDR) images are not supported; save 8 or 16 bits a channel")
    return image
