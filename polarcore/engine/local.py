"""Dask workers of our own: a process for each core, on the loopback address, behind keys made for this run."""

import atexit
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from polarcore.engine.processes import LOOPBACK

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_ENVIRONMENT = {
    # There is a process for each core, so libraries' own pools would only fight over them.
    **dict.fromkeys(_THREADS, "1"),
    # Each block needs what the last one freed. glibc would hand it back, and the kernel would clear it again.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}
_CONFIG = {
    "distributed.nanny.pre-spawn-environ": _ENVIRONMENT,
    "distributed.worker.daemon": False,  # A user's method may start processes.
    # Blocks return nothing, so there is nothing to spill and no reason to pause. One that outgrows its share is ended.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.monitor-interval": "500ms",
    # Self-monitoring costs processor time, and feeds a dashboard that a local run does not have.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}
_LEAST_MEMORY = 4 << 30


@contextmanager
def local_cluster(count: int) -> Iterator[tuple[LocalCluster, Client]]:
    """The workers start in the background."""
    logging.getLogger("distributed").setLevel(logging.WARNING)
    # Without a host, Dask finds its own address by routing to a public one, and listens everywhere.
    loopback: dict[str, Any] = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        _leaving_no_trace(),
        dask.config.set(_CONFIG),
        _start_cluster(
            n_workers=0,
            threads_per_worker=1,
            security=True,
            memory_limit=max(MEMORY_LIMIT // count, min(MEMORY_LIMIT, _LEAST_MEMORY)),
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            preload=[__name__],
            **loopback,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        cluster.scale(count)  # only now, or the client would wait for them
        yield cluster, client


def _start_cluster(**options: Any) -> LocalCluster:
    """Its threads, and the workers that they start, inherit a blocked Ctrl-C: one that is starting cannot ignore it."""
    resource_tracker.ensure_running()  # Starting it later would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return LocalCluster(**options)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def dask_setup(worker: object) -> None:
    """Dask calls this in each new worker. Ctrl-C reaches it too, but the run decides."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(_leave)


def _leave() -> None:
    """Nothing needs saving, and unloading the libraries would keep the run waiting for a second."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(0)


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """Keep new processes from running the user's script again, and Dask from changing its environment for good."""
    main, before = (
        sys.modules["__main__"],
        {name: os.environ.get(name) for name in (*_ENVIRONMENT, "PYTHONHASHSEED", "__DASK_PARENT_PID")},
    )
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
