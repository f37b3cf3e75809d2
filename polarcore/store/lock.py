"""One run at a time in a session's output folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from polarcore.engine.records import WORK_FOLDER
from polarcore.errors import InputError

_GLANCE_SECONDS = 0.3
"""Outlasts `is_locked`, which holds the lock for an instant."""


class BusyError(InputError):
    """An output folder that another run is writing."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. The operating system owns it, so it ends with its process, however that dies."""
    lock = _lock(folder)
    try:
        lock.acquire(timeout=_GLANCE_SECONDS)
    except Timeout:
        raise BusyError(folder, "another polarcore run is working here. Wait for it to end, or stop it") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    """Whether a live run is working in the folder."""
    lock = _lock(folder)
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False  # A folder that we may not write is not ours to judge.


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / WORK_FOLDER / "lock", thread_local=False)
