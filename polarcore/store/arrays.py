"""One array, through Zarr. Zarr reads a lost file as zeros and lets writers share one; here both are errors."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import ArrayLike
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

from polarcore.errors import InputError
from polarcore.store import layout

METADATA = "zarr.json"

LARGEST_SHARD = 48 << 20
"""Bytes. A shard is written whole, from memory, so that of large pictures holds fewer frames."""

_BLOSC_LENGTH = slice(12, 16)
"""Where a Blosc header gives the length of its file."""


class DamagedError(InputError):
    """A file of a store that is missing or cannot be read."""

    def __init__(self, path: Path | str, *causes: str) -> None:
        cause = "is damaged. Delete it, and run" if Path(path).exists() else "is missing. Run"
        super().__init__(path, *causes or [f"this part of the store {cause} `polarcore process` again to remake it"])


@dataclass(frozen=True)
class Array:
    folder: Path
    stored: zarr.Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def frames_per_file(self) -> int:
        return (self.stored.shards or self.stored.chunks)[0]

    def files(self, start: int = 0, stop: int | None = None) -> list[Path]:
        """The files that hold these frames."""
        start, stop, _ = slice(start, stop).indices(self.shape[0])
        if stop <= start or 0 in self.shape:
            return []
        numbers = range(start // self.frames_per_file, (stop - 1) // self.frames_per_file + 1)
        return [self.folder / f"c.{number}{'.0' * (len(self.shape) - 1)}" for number in numbers]

    def check(self, start: int = 0, stop: int | None = None) -> None:
        has_checksums = any(isinstance(codec, Crc32cCodec) for codec in self.stored.compressors)
        for file in self.files(start, stop):
            if not file.exists() or not file.stat().st_size or not (has_checksums or _has_its_length(file)):
                raise DamagedError(file)

    def read(self, start: int, stop: int | None, *part: int) -> np.ndarray:
        self.check(start, stop)
        selection: tuple[slice | int, ...] = (slice(start, stop), *part)
        try:
            return np.asarray(self.stored[selection])
        except (ValueError, RuntimeError) as error:
            start, stop, _ = slice(start, stop).indices(self.shape[0])
            if len(files := self.files(start, stop)) > 1:  # Find out which.
                self.read(start, middle := (start // self.frames_per_file + 1) * self.frames_per_file, *part)
                self.read(middle, stop, *part)
            raise DamagedError(files[0]) from error

    def write(self, start: int, given: ArrayLike) -> None:
        values, length = np.asarray(given, self.stored.dtype), self.frames_per_file
        if values.shape[1:] != self.shape[1:] or (stop := start + len(values)) > self.shape[0]:
            raise ValueError(f"{self.folder} has shape {self.shape}: {values.shape} does not fit at {start}")
        if start % length or (stop % length and stop != self.shape[0]):
            raise ValueError(f"frames {start} to {stop} are not whole files of {self.folder} ({length} frames)")
        for file in self.files(start, stop):  # Zarr would first read the old one, which may be damaged.
            file.unlink(missing_ok=True)
        self.stored[start:stop] = values


def open_array(folder: Path) -> Array:
    try:
        return _opened(folder, (folder / METADATA).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise DamagedError(folder / METADATA if folder.exists() else folder) from error


@lru_cache(maxsize=256)
def _opened(folder: Path, metadata: bytes) -> Array:
    return Array(folder, zarr.open_array(folder, mode="r+", zarr_format=3).with_config({"write_empty_chunks": True}))


def create_array(
    folder: Path, shape: tuple[int, ...], dtype: np.dtype, variable: layout.Variable, dimensions: tuple[str, ...]
) -> None:
    frame = tuple(max(size, 1) for size in shape[1:])
    options: dict[str, Any] = {"chunks": (min(variable.chunk, max(shape[0], 1)), *frame)}
    if variable.chunk < layout.BLOCK:
        fitting = max(LARGEST_SHARD // (math.prod(frame) * dtype.itemsize), 1)
        length = min(layout.BLOCK, 1 << fitting.bit_length() - 1)
        piece = (1, *frame[1:]) if dimensions[1] == "view" else frame  # A video is made of one view's patches.
        options = {"chunks": (min(variable.chunk, length), *piece), "shards": (length, *frame)}
    # Blosc gathers the like bytes of numbers, or of pixels. On single bytes zstd alone is quicker, and smaller.
    width = dtype.itemsize * (4 if dimensions[-1] == "rgba" else 1)
    packing = BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", typesize=width) if width > 1 else ZstdCodec(level=1)
    zarr.create_array(
        folder,
        shape=shape,
        dtype=dtype,
        fill_value=np.nan if dtype.kind == "f" else 0,
        compressors=[packing, Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=dimensions,
        attributes={"units": variable.units, "long_name": variable.description},
        **options,
    )


def _has_its_length(file: Path) -> bool:
    """Format 1 has no checksums, and Blosc would read past the end of a file that is cut off."""
    with file.open("rb") as opened:
        return int.from_bytes(opened.read(16)[_BLOSC_LENGTH], "little") == file.stat().st_size
