"""Files that appear whole or not at all."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from polarcore.errors import PolarcoreError

PARTIAL = ".partial"
"""Ends the name of anything half written. Zarr uses the same suffix."""
_LEFT_OVER = f"*{'[0-9a-f]' * 32}{PARTIAL}"


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path, which becomes `path` if the body succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _partial_name(path)
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def move_aside(path: Path, target: Path) -> Path:
    """Move a file or folder to `target`, or to a numbered name beside it if that is taken. Returns where it went."""
    names = (target.with_stem(f"{target.stem} ({number})") if number > 1 else target for number in count(1))
    target.parent.mkdir(parents=True, exist_ok=True)
    moved = path.rename(next(name for name in names if not os.path.lexists(name)))
    sync(moved.parent)
    return moved


def local_path(given: Path | str) -> Path:
    """A path as it was typed, with `~` expanded. A URL is refused, since it would become a folder named `s3:`."""
    path = Path(given).expanduser()
    if path.parts and re.fullmatch(r"[A-Za-z][\w+.:-]+:", path.parts[0]):
        raise PolarcoreError(
            f"{path.parts[0]}// is a URL, and polarcore works only on folders. Mount it, and give its path"
        )
    return path


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically. Bytes of a file name that are not UTF-8 are spelt out."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def remove_folder(path: Path) -> None:
    """Remove a folder, if it exists, so that a crash cannot leave a part of it under its name."""
    if path.exists():
        shutil.rmtree(path.rename(_partial_name(path)))


def remove_partial_files(folder: Path) -> None:
    """Remove what a killed run left half written, but not another program's download or copy."""
    for path in list(folder.rglob(_LEFT_OVER)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
