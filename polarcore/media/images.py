"""A still, the pages of a TIFF, or a folder of images, as a source of frames."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from polarcore.errors import InputError
from polarcore.media import limits
from polarcore.media.gamut import CONVERTIBLE
from polarcore.media.kinds import image_formats, is_image
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.profiles import apply_primaries, apply_profile, transform_to_srgb
from polarcore.media.source import Source
from polarcore.media.tags import TRANSFERS
from polarcore.media.timing import Timing
from polarcore.model.colour import HDR

_BY_OPENCV = ("BMP", "JPEG", "JPEG2000", "MPO", "PNG", "PPM", "TIFF", "WEBP")  # it keeps 16 bits, unlike Pillow
_FLAGS = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
_PIXELS_AHEAD = 16_000_000
_UNREADABLE = "not a readable image: it is empty, cut off, damaged or another kind of file"

Page = tuple[Path, int]


@dataclass(frozen=True, eq=False)
class ImageFiles(Source):
    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        for index, (file, page) in enumerate(_pages_once(self.path, self.fingerprint)[start:stop], start):
            try:
                image, format, _ = _read(file, page)
            except _UnreadableError:
                continue
            if image.shape[:2] != (self.height, self.width) or format != self.format:
                raise InputError(file, f"differs in size or depth from the first image ({self.width}x{self.height})")
            yield index, tuple(cv2.split(image))


class _UnreadableError(InputError):
    """In mid-clip this is a dropped frame."""


def open_images(path: Path, fps: float) -> ImageFiles:
    pages = _pages(path)
    if not pages:
        raise InputError(path, "the folder holds no images")
    limits.check_length(path, len(pages), len(pages) / fps)
    first, format, notes = _read(*pages[0])
    stats = [(stat.st_size, stat.st_mtime_ns) for stat in (file.stat() for file, _ in pages[1:])]
    checksums = zlib.crc32(np.ascontiguousarray(first[..., ::-1]).data), zlib.crc32(repr((stats, fps)).encode())
    fingerprint = f"{checksums[0]:08x}-{checksums[1]:08x}-{len(pages)}"
    timing = Timing.steady(np.ones(len(pages)), fps)
    return ImageFiles(path, first.shape[1], first.shape[0], format, timing, fingerprint, has_rate=False, notes=notes)


def is_animation(path: Path) -> bool:
    """Whether a picture's file holds frames with times of their own, which makes it a video."""
    with suppress(InputError), open_header(path) as header:
        return header.format in ("AVIF", "GIF", "PNG", "WEBP") and getattr(header, "is_animated", False)
    return False


@contextmanager
def open_header(file: Path) -> Iterator[Image.Image]:
    """A picture whose pixels are not read yet, so that a huge one is refused at no cost."""
    try:
        with Image.open(file, formats=list(dict.fromkeys(image_formats().values()))) as header:
            limits.check_frame_size(file, *header.size)
            yield header
    except Image.DecompressionBombError as error:
        raise InputError(file, f"the image is larger than {limits.MAX_SIDE} pixels a side") from error
    except (OSError, EOFError, SyntaxError, TypeError, ValueError, RuntimeError) as error:  # as each plugin likes
        raise _UnreadableError(file, _UNREADABLE) from error


def _pages(path: Path) -> list[Page]:
    """A folder's files, or a file's pages. A TIFF's pages of another size are its thumbnails."""
    if path.is_dir():
        return [(file, 0) for file in _list(path)]
    with open_header(path) as header:
        sizes = [page.size for page in ImageSequence.Iterator(header)] if header.format == "TIFF" else [header.size]
    return [(path, page) for page, size in enumerate(sizes) if size == sizes[0]]


def _list(path: Path) -> list[Path]:
    """A folder's frames in natural order. Frames are the largest family of names that differ only in numbers."""
    families: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir(), key=_natural_key):
        if is_image(file) and not file.name.startswith(".") and file.is_file():
            families.setdefault(re.sub(r"[\d.]+", "#", file.name.lower()), []).append(file)
    frames, *others = sorted(families.values(), key=len, reverse=True) or [[]]
    if others and 2 * len(others[0]) > len(frames):
        raise InputError(path, f"it mixes image series ({frames[0].name}, {others[0][0].name}); keep one a folder")
    return frames


@lru_cache(maxsize=4)
def _pages_once(path: Path, fingerprint: str) -> list[Page]:
    return _pages(path)


def _natural_key(file: Path) -> list[str | int]:
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"(\d+)", file.name.lower()))]


def _read(file: Path, page: int) -> tuple[np.ndarray, PixelFormat, tuple[str, ...]]:
    """Upright RGB at the file's own depth, its format, and a note if its colours were converted to sRGB."""
    with open_header(file) as header:
        profile, tagged = header.info.get("icc_profile"), header.info.get("nclx_profile") or {}
        mode = "CMYK" if header.mode == "CMYK" else "L" if Image.getmodebase(header.mode) == "L" else "RGB"
        transform = transform_to_srgb(profile, mode) if profile else None
        if transform and mode == "CMYK":
            header.seek(page)
            image, transform = np.asarray(transform.apply(ImageOps.exif_transpose(header))), None
        elif header.format in _BY_OPENCV:
            image = _by_opencv(file, header, page)
        else:
            image = np.asarray(ImageOps.exif_transpose(header).convert("RGB"))
    format, primaries = PixelFormat.rgb(8 * image.itemsize), tagged.get("color_primaries", 1)
    if (transfer := TRANSFERS.get(tagged.get("transfer_characteristics", 2))) in HDR:
        return image, replace(format, transfer=transfer, primaries=primaries if primaries in CONVERTIBLE else 9), ()
    if transform:
        return apply_profile(image, transform), format, ("converted from its ICC profile",)
    if not profile and primaries in CONVERTIBLE - {1}:
        return apply_primaries(image, primaries), format, ("converted from its own primaries",)
    return image, format, ()


@lru_cache(maxsize=1)
def _read_ahead(file: Path, modified: int, first: int, count: int) -> dict[int, np.ndarray]:
    """Some pages of a TIFF at once, since each read walks past all earlier pages."""
    return dict(enumerate(cv2.imreadmulti(str(file), first, count, flags=_FLAGS)[1], first))


def _by_opencv(file: Path, header: Image.Image, page: int) -> np.ndarray:
    if header.format == "TIFF" and getattr(header, "is_animated", False):
        count, modified = 1 + _PIXELS_AHEAD // (header.width * header.height), file.stat().st_mtime_ns
        image = _read_ahead(file, modified, page - page % count, count).get(page)
        if image is None:  # a damaged page ends a read
            image = _read_ahead.__wrapped__(file, modified, page, 1).get(page)
    else:
        image = cv2.imdecode(np.fromfile(file, np.uint8), _FLAGS)
    if image is None:
        raise _UnreadableError(file, _UNREADABLE)
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(file, "floating-point images are not supported; save 8 or 16 bits a channel")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
