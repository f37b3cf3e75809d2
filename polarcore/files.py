"""Files that appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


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
