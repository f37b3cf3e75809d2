"""Running the real commands in tests, and comparing what they leave."""

import os
import socket
import subprocess
import sys
import time
import uuid
from collections import namedtuple
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
import psutil
import rigs
import xarray

from polarcore.engine.blocks import stage_of
from polarcore.engine.engine import run_inline
from polarcore.engine.processes import kill_descendants
from polarcore.runs.batch import Batch
from polarcore.runs.index import update_index
from polarcore.runs.options import Options
from polarcore.runs.progress import Progress
from polarcore.session.batch import Entry

TAG = "POLARCORE_TEST_RUN"


Result = namedtuple("Result", "outcomes stages")


def process(sessions, out, *, execute=run_inline, method="reversal", **options):
    """A real run with no cluster or server: its outcomes, and the stages in which blocks ran."""
    entries = [Entry(path) for path in (sessions if isinstance(sessions, list) else [sessions])]
    with Batch(entries, out, Options.parse(method, **options), Progress(quiet=True)) as batch:
        jobs = [job for run in batch.pending for job in run.jobs]
        for job in jobs:
            job.execute = execute
        outcomes = batch.outcomes + [run.finish() for run in batch.pending]
        update_index(out)
    return Result(outcomes, {stage_of(step) for job in jobs for step in +job.blocks_run})


def named_copy(folder, name="a", **options):
    session = rigs.session_copy(folder, **{"frames": 8} | options)
    lines = [line for line in (session / "session.yaml").read_text().splitlines() if not line.startswith("name:")]
    (session / "session.yaml").write_text("\n".join([*lines, f"name: {name}", ""]))
    return session


def append(session, line):
    with (session / "session.yaml").open("a") as file:
        file.write(f"{line}\n")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def program(name: str) -> str:
    return str(Path(sys.executable).with_name(name))


def polarcore(*arguments, **options) -> subprocess.CompletedProcess:
    command = [program("polarcore"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


@contextmanager
def started(name, *arguments, log: Path, env=None, **options):
    """A program in a process group of its own. Its `tag` finds all that it starts, even orphans."""
    tag = uuid.uuid4().hex
    with log.open("a") as output:
        process = subprocess.Popen(
            [program(name), *map(str, arguments)],
            stdout=output,
            stderr=output,
            env=os.environ | (env or {}) | {TAG: tag},
            start_new_session=True,
            **options,
        )
    process.tag, process.since = tag, time.time() - 2
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_descendants(process.pid)
            process.kill()
        process.wait()


def family(process) -> list[psutil.Process]:
    """The live processes that came from `started`."""
    found = []
    for other in psutil.process_iter():
        with suppress(psutil.Error):
            if other.create_time() > process.since and other.environ().get(TAG) == process.tag:
                found.append(other)
    return found


def wait_for(condition, seconds=180, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def marks(folder: Path, step: str) -> list[Path]:
    """The done marks of a step, in a session's output folder."""
    return [mark for owner in (".work", ".work/labels/*") for mark in folder.glob(f"{owner}/marks/{step}/*.json")]


def stored(folder: Path) -> dict:
    """Everything in a session's store, but for timings and provenance."""
    contents = {}
    for node in xarray.open_datatree(folder / "session.zarr", engine="zarr", consolidated=False).subtree:
        contents[node.path] = {key: value for key, value in node.attrs.items() if key not in ("provenance", "session")}
        contents |= {f"{node.path}/{name}": array.values for name, array in node.data_vars.items() if name != "seconds"}
    return contents


def decoded(video: Path) -> np.ndarray:
    with av.open(video) as container:
        return np.array([frame.to_ndarray() for frame in container.decode(video=0)])


def assert_same_results(folder: Path, reference: Path, label: str = "temporal") -> None:
    np.testing.assert_equal(stored(folder), stored(reference))
    for name in ("left.mp4", "right.mp4"):
        np.testing.assert_array_equal(decoded(folder / label / name), decoded(reference / label / name))
    assert not list(folder.rglob("*.partial"))
