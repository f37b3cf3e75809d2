"""The outlines that `polarcore process` will use, from its own stages, run beside the page in a temporary folder.

They run in a process of their own, so that the page stays quick and a save can cut them short.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.errors import InputError
from polarcore.session.schema import Session
from polarcore.store import layout

MAX_SECONDS = 600  # of footage: the tracker's windows take temporary space
TOO_LONG = (
    f"Only first guesses are shown, since the footage lasts over {MAX_SECONDS // 60} minutes. To see the tracker's "
    "outlines, narrow it with `start` and `end` in the session file."
)
_NOTES, _TRACKS = "notes.json", "tracks.npz"


@dataclass(frozen=True)
class Tracked:
    """`tracks` holds "outline_0", "status_0" and so on, by source frame, or nothing if there was no tracking."""

    found: bool
    problems: list[str]
    tracks: dict[str, np.ndarray] = field(default_factory=dict)


class Tracking:
    """Follows one session file. `latest` is the last result, which is out of date while `update` returns True."""

    def __init__(self, path: Path) -> None:
        self.latest: Tracked | None = None
        self._path, self._folder = path.absolute(), Path(tempfile.mkdtemp(prefix="polarcore-annotate-"))
        self._session: Session | None = None
        self._running: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _clean_up, self._running, self._folder)

    def update(self, session: Session) -> bool:
        """Start again if the session has changed, and take up a finished result. Returns whether work goes on."""
        with self._lock:
            if session != self._session:
                _stop(self._running)
                command = [sys.executable, "-P", "-m", __name__, str(self._path), str(self._folder)]
                self._running.append(subprocess.Popen(command, start_new_session=True))
                self._session = session
            elif self._running and self._running[0].poll() is not None:
                self.latest = self._read(self._running.pop().returncode)
            return bool(self._running)

    def _read(self, exit_status: int) -> Tracked:
        if exit_status:
            return Tracked(True, ["Tracking failed, so only first guesses are shown. The terminal has the cause."])
        with np.load(self._folder / _TRACKS) as tracks:
            return Tracked(**json.loads((self._folder / _NOTES).read_bytes()), tracks=dict(tracks))


def _stop(running: list[subprocess.Popen[bytes]]) -> None:
    while running:
        running[0].kill()
        running.pop().wait()


def _clean_up(running: list[subprocess.Popen[bytes]], folder: Path) -> None:
    _stop(running)
    shutil.rmtree(folder, ignore_errors=True)


def _track(path: Path, folder: Path) -> Tracked:
    """Blocks that a correction leaves alone are not done again, as in any run."""
    from polarcore.runs import pipeline

    try:
        job = pipeline.open_job(path, folder / "out")
        pipeline.run_stages(job, ["survey"])
        problems = list(job.store.attrs()["warnings"])
        if min(job.session.end or np.inf, job.views[0].timestamps[-1]) - (job.session.start or 0) > MAX_SECONDS:
            return Tracked(True, [*problems, TOO_LONG])
        pipeline.run_stages(job, ["ingest", "track"])
    except InputError as error:
        return Tracked(False, [f"{error.path.name}: {cause}." for cause in error.causes])
    names = [(name, view) for name in ("outline", "status") for view in (0, 1)]
    return Tracked(True, problems, {f"{name}_{view}": job.store.read(layout.track(view), name) for name, view in names})


def _main(path: Path, folder: Path) -> None:
    notes: dict[str, Any] = dict(vars(_track(path, folder)))
    np.savez(folder / _TRACKS, **notes.pop("tracks"))
    (folder / _NOTES).write_text(json.dumps(notes))


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
