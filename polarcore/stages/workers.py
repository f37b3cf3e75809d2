"""The local Dask workers, and the process that keeps them.

The keeper imports the stages once and then forks, so that the workers share both the cost and the memory. It replaces
a worker that dies. It reads the scheduler's address from its standard input, and ends with all its workers when that
pipe closes, which the operating system does however the run ends.
"""

import asyncio
import gc
import importlib
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

LOOPBACK = "127.0.0.1"

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
"""There is a process for each core, so libraries' own pools would only fight over them."""

KEEP_MEMORY = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
"""Each block needs what the last one freed. glibc would hand it back, and the kernel would clear it again."""

QUIET_DASK = {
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
"""Dask's self-monitoring costs processor time, and feeds a dashboard that a local run does not have."""

_MAX_DEATHS_EACH = 50


class LocalWorkers:
    """The run's handle on the keeper, which imports while the run goes on preparing."""

    def __init__(self, count: int, log: Path) -> None:
        self.count = count
        with log.open("ab") as output:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(count)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=KEEP_MEMORY | os.environ | ONE_THREAD,
            )

    def connect(self, address: str) -> None:
        assert self._keeper.stdin
        with suppress(BrokenPipeError):  # `is_alive` tells.
            os.write(self._keeper.stdin.fileno(), f"{address}\n".encode())

    def is_alive(self) -> bool:
        return self._keeper.poll() is None

    def close(self) -> None:
        """End the workers at once, which blocks are made to withstand."""
        assert self._keeper.stdin
        self._keeper.stdin.close()
        try:
            self._keeper.wait(timeout=0.3)
        except subprocess.TimeoutExpired:  # It is still importing.
            kill_descendants(self._keeper.pid)
            self._keeper.kill()
            self._keeper.wait()


def kill_descendants(pid: int) -> None:
    """Kill every process that `pid` has started."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def _keep(count: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, but the run decides.
    gc.disable()
    _import_stages()
    gc.freeze()
    gc.enable()
    if not (address := sys.stdin.readline().strip()):
        return
    workers = [_start_worker(address) for _ in range(count)]
    for _ in range(count * _MAX_DEATHS_EACH):
        ready = wait([sys.stdin.fileno(), *(worker.sentinel for worker in workers)])
        if sys.stdin.fileno() in ready:
            break
        workers = [_start_worker(address) if worker.sentinel in ready else worker for worker in workers]
    for worker in workers:
        worker.kill()
    for worker in workers:
        worker.join()


def _import_stages() -> None:
    from polarcore.stages.pipeline import STAGES

    for module in ("distributed", *(f"polarcore.stages.{stage}" for stage in STAGES)):
        importlib.import_module(module)


def _start_worker(address: str) -> BaseProcess:
    # Forking after these imports is safe on Linux only.
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
    worker = context.Process(target=_work, args=(address,))
    worker.start()
    return worker


def _work(address: str) -> None:
    import dask
    from distributed import Worker

    async def serve() -> None:
        # Without a host, Dask finds its own address by routing to a public one, and listens everywhere.
        local: dict[str, Any] = {"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
        async with Worker(address, nthreads=1, memory_limit=0, **local) as worker:
            await worker.finished()

    logging.getLogger("distributed").setLevel(logging.WARNING)
    threading.Thread(target=_end_with_keeper, daemon=True).start()
    with dask.config.set(QUIET_DASK):
        asyncio.run(serve())


def _end_with_keeper() -> None:
    if keeper := multiprocessing.parent_process():
        keeper.join()
        os._exit(1)


if __name__ == "__main__":
    _keep(int(sys.argv[1]))
    os._exit(0)  # Nothing needs saving, and unloading the libraries would keep the run waiting.
