"""Telling whether a file is still what it was."""

from __future__ import annotations

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from polarcore.engine.keys import Place
from polarcore.errors import InputError


class Seal(NamedTuple):
    """A file as we wrote it."""

    size: int
    checksum: int
    changed: int
    """Its change time, which no program can set back. While that stands, the file need not be read."""

    @staticmethod
    def of(path: Path) -> Seal:
        status, checksum = path.stat(), 0
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                checksum = zlib.crc32(piece, checksum)
        return Seal(status.st_size, checksum, status.st_ctime_ns)

    def fits(self, path: Path) -> bool:
        try:
            status = path.stat()
            return status.st_size == self.size and (
                status.st_ctime_ns == self.changed or Seal.of(path).checksum == self.checksum
            )
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False


@dataclass(frozen=True)
class Stamp(Place):
    """A user's file, or folder of files, as it was just before it was opened and its fingerprint taken."""

    path: Path
    state: int | None

    @staticmethod
    def of(path: Path) -> Stamp:
        try:
            files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
            states = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in map(os.stat, files)]
        except OSError:
            return Stamp(path, None)
        return Stamp(path, zlib.crc32(repr(states).encode()))

    def check(self) -> None:
        """Even a file that was put back counts as changed, since it may have been read in between."""
        if Stamp.of(self.path) != self:
            raise InputError(self.path, "it changed during the run. Run the same command again once it is still")
