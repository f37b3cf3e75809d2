"""An array's chunk files. Each holds whole frames and is compressed with Blosc.

Handling them directly is several times as fast as through Zarr for small chunks, and tells a lost chunk from zeros.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Self

import numpy as np
from numcodecs import blosc

from polarcore.errors import InputError
from polarcore.files import atomic

COMPRESSOR: Final = "lz4"
LEVEL = 5

_MISSING = "this chunk of the store is missing. Run `polarcore process` again to remake it"
_DAMAGED = "this chunk of the store is damaged. Delete it, and run `polarcore process` again to remake it"
_HEADER_LENGTH = slice(12, 16)
"""Where a Blosc header gives the length of its file."""


@dataclass(frozen=True)
class Chunks:
    folder: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    length: int
    """Frames in a chunk."""

    @classmethod
    def described_by(cls, metadata: dict[str, Any], folder: Path) -> Self:
        """From the contents of the array's zarr.json."""
        length = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        return cls(folder, tuple(metadata["shape"]), np.dtype(metadata["data_type"]), length)

    def files(self, start: int, stop: int) -> list[Path]:
        """The files that hold these frames."""
        if stop <= start or 0 in self.shape:
            return []
        rest = ".0" * (len(self.shape) - 1)
        return [
            self.folder / f"c.{index}{rest}" for index in range(start // self.length, (stop - 1) // self.length + 1)
        ]

    def check(self) -> None:
        for file in self.files(0, self.shape[0]):
            if not file.exists():
                raise InputError(file, _MISSING)

    def write(self, start: int, values: np.ndarray) -> list[Path]:
        """Replace whole chunks, each at once, and return their files."""
        self._check_write(start, values.shape)
        files = self.files(start, start + len(values))
        for index, file in enumerate(files):
            chunk = np.ascontiguousarray(values[index * self.length :][: self.length], self.dtype.newbyteorder("<"))
            if len(chunk) < self.length:  # Zarr stores the last chunk at full length too.
                chunk = np.concatenate([chunk, np.zeros((self.length - len(chunk), *chunk.shape[1:]), chunk.dtype)])
            with atomic(file) as temporary:
                temporary.write_bytes(blosc.compress(chunk, COMPRESSOR.encode(), LEVEL, blosc.SHUFFLE))
        return files

    def _check_write(self, start: int, shape: tuple[int, ...]) -> None:
        stop = start + shape[0]
        if shape[1:] != self.shape[1:] or stop > self.shape[0]:
            raise ValueError(f"{self.folder} has shape {self.shape}: {shape} does not fit at {start}")
        if start % self.length or (stop % self.length and stop != self.shape[0]):
            raise ValueError(f"frames {start} to {stop} are not whole chunks of {self.folder} ({self.length} frames)")

    def read(self, start: int, stop: int | None) -> np.ndarray:
        start, stop, _ = slice(start, stop).indices(self.shape[0])
        values = np.empty((max(stop - start, 0), *self.shape[1:]), self.dtype)
        for index, file in enumerate(self.files(start, stop), start // self.length):
            offset = index * self.length
            first, last = max(start, offset), min(stop, offset + self.length)
            values[first - start : last - start] = self._decode(file)[first - offset : last - offset]
        return values

    def _decode(self, file: Path) -> np.ndarray:
        try:
            data = file.read_bytes()
            # Blosc trusts its header, and would read past the end of a file that is cut off.
            if int.from_bytes(data[_HEADER_LENGTH], "little") != len(data) or not data:
                raise InputError(file, _DAMAGED)
            values = np.frombuffer(blosc.decompress(data), self.dtype.newbyteorder("<"))
            return values.reshape(self.length, *self.shape[1:])
        except FileNotFoundError:
            raise InputError(file, _MISSING) from None
        except (RuntimeError, ValueError) as error:
            raise InputError(file, _DAMAGED) from error
