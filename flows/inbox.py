"""Telling which sessions in an inbox have finished arriving."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from polarcore.errors import InputError
from polarcore.session.batch import Entry, find_sessions
from polarcore.session.load import load_session

SETTLE_SECONDS = 20.0
PATIENCE_SECONDS = 3600
"""How long a run waits on files that keep changing, before it leaves them to the next."""

Snapshot = frozenset[tuple[Path, int, float]]


def arrivals(inbox: Path, out: Path, settle_seconds: float, say: Callable[[str], None]) -> Iterator[list[Entry]]:
    """Yield each session once, as soon as its files have been still for `settle_seconds`."""
    handled: set[Path] = set()
    seen: dict[Path, Snapshot] = {}
    for _ in range(1 + int(PATIENCE_SECONDS / max(settle_seconds, 1))):
        entries = [entry for entry in find_sessions(inbox, skip=out) if entry.path not in handled]
        now = {entry.path: _snapshot(entry) for entry in entries}
        looked = time.monotonic()
        # A second look that finds no change settles it even when the file server's clock is wrong.
        ready = [e for e in entries if _is_old(now[e.path], settle_seconds) or now[e.path] == seen.get(e.path)]
        handled.update(entry.path for entry in ready)
        if ready:
            yield ready
        if not (waiting := now.keys() - handled):
            return
        if waiting - seen.keys():
            say(f"Waiting for files that may still be arriving: {', '.join(sorted(map(str, waiting)))}")
        seen = now
        time.sleep(max(0, looked + settle_seconds - time.monotonic()))
    say("Some files are still changing, and are left for the next run")


def _is_old(snapshot: Snapshot, seconds: float) -> bool:
    return all(time.time() - changed >= seconds for _, _, changed in snapshot)


def _snapshot(entry: Entry) -> Snapshot:
    """Sizes and change times. Copying can keep a file's modification time, but not this one."""
    roots = [entry.path]
    with suppress(InputError):
        roots += load_session(entry.path, entry.defaults).sources
    found = set()
    for path in {file for root in roots for file in (root, *root.rglob("*"))}:
        with suppress(OSError):
            status = path.stat()
            found.add((path, status.st_size, status.st_ctime))
    return frozenset(found)
