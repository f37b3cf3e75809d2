"""Running blocks on Dask: on workers of our own, or on a cluster that shares the file system."""

import operator
import queue
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import cv2
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, Status
from threadpoolctl import threadpool_limits

from polarcore.engine.code import whole_code
from polarcore.engine.local import local_cluster
from polarcore.engine.records import WORK_FOLDER
from polarcore.errors import InputError, PolarcoreError, Stopped

WORKER_PATIENCE_SECONDS = 1800
"""How long a run waits while its cluster has no worker. A batch queue can be slow."""
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2


class ClusterError(PolarcoreError):
    """The workers cannot be used."""


class Cluster:
    """A Dask client that runs calls. It may be shared by the sessions' threads."""

    def __init__(self, client: Client, local: LocalCluster | None = None) -> None:
        self._client, self._local = client, local
        self._stopping = threading.Event()

    def slots(self) -> int:
        """How many blocks can run at once."""
        return len(self._local.worker_spec) if self._local else sum(self._client.nthreads().values())

    def stop(self) -> None:
        """Make every `execute` raise `Stopped`."""
        self._stopping.set()

    def check_running(self) -> None:
        if self._stopping.is_set():
            raise Stopped
        nannies = list(self._local.workers.values()) if self._local else []
        if nannies and all(nanny.status in (Status.closed, Status.failed) for nanny in nannies):
            raise ClusterError("the workers have ended unexpectedly; the log may say why")
        if self._client.status not in ("running", "connecting"):
            raise ClusterError("the connection to the Dask scheduler is lost. The same command resumes the work")

    def execute(
        self,
        step: str,
        calls: Sequence[Callable[[], None]],
        *,
        priority: int,
        on_progress: Callable[[str, float], None],
    ) -> None:
        """Run the calls, handing out only as many as can run, so that a failure leaves none queued or running."""
        waiting, ended, errors = deque(calls), queue.SimpleQueue[Future](), list[BaseException]()
        running, run = set[Future](), operator.call if self._local else _on_one_thread
        while running or (waiting and not errors):
            for _ in range(0 if errors else min(len(waiting), self._await_slots() - len(running))):
                future = self._client.submit(
                    run, waiting.popleft(), key=f"{step}-{uuid.uuid4().hex}", priority=priority
                )
                future.add_done_callback(ended.put)
                running.add(future)
            self.check_running()
            with suppress(queue.Empty):
                future = ended.get(timeout=_POLL_SECONDS)
                running.remove(future)
                errors += [] if future.status == "finished" else [_error_of(future, step)]
                if len(calls) > 1:
                    on_progress(step, 1 - (len(waiting) + len(running)) / len(calls))
        if errors:
            raise errors[0]

    def check_version(self) -> None:
        """Refuse workers that lack this release of polarcore."""

        def installed() -> str:  # Local, so that it is sent by value and runs without polarcore.
            try:
                return f"has polarcore {version('polarcore')}"
            except ImportError:
                return "does not have polarcore"

        self._await_slots()
        for worker, answer in self._client.run(installed).items():
            if answer != installed():
                raise ClusterError(f"the worker at {worker} {answer}, and this run {installed()}. Install the same")
        for worker, code in self._client.run(whole_code).items():
            if code != whole_code():
                raise ClusterError(f"the worker at {worker} has other polarcore code. Install the same, and restart it")

    def check_paths(self, folder: Path, sources: Sequence[Path]) -> None:
        """Refuse workers that do not see the session's footage and its very output folder."""
        if self._local:
            return
        token = folder / WORK_FOLDER / f"{uuid.uuid4().hex}.partial"
        token.touch()
        try:
            answers = self._client.run(_unseen, [*sources, token])
        finally:
            token.unlink()
        for worker, unseen in answers.items():
            for path in unseen:
                cause = f"the worker at {worker} cannot see this. All workers need it under the same absolute path"
                raise InputError(folder if path == token else path, cause)

    def _await_slots(self) -> int:
        deadline = time.monotonic() + WORKER_PATIENCE_SECONDS
        self.check_running()
        while not (slots := self.slots()):
            if time.monotonic() > deadline:
                raise ClusterError(f"the cluster has had no workers for {WORKER_PATIENCE_SECONDS // 60} minutes")
            time.sleep(_POLL_SECONDS)
            self.check_running()
        return slots


def open_cluster(
    workers: int | None, scheduler: str | None, say: Callable[[str], None]
) -> AbstractContextManager[Cluster]:
    """The cluster at `scheduler`, or else one of our own with a worker for each core, or as many as asked."""
    return _remote_cluster(scheduler, say) if scheduler else _own_cluster(workers or CPU_COUNT)


@contextmanager
def _own_cluster(count: int) -> Iterator[Cluster]:
    with local_cluster(count) as (local, client):
        yield Cluster(client, local)


@contextmanager
def _remote_cluster(address: str, say: Callable[[str], None]) -> Iterator[Cluster]:
    """Somebody's running cluster, once it has workers with our version."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        cluster = Cluster(client)
        if not cluster.slots():
            say(f"Waiting for a worker to join the scheduler at {address}")
        cluster.check_version()
        yield cluster


def _error_of(future: Future, step: str) -> BaseException:
    if future.status != "error":
        return ClusterError(f"the cluster dropped a block of {step}. The same command resumes the work")
    error = future.exception()
    if isinstance(error, KilledWorker):
        return ClusterError(f"each worker that took a block of {step} died, perhaps for lack of memory; try fewer")
    return error.with_traceback(future.traceback())


class _OneThread:
    """Limits the libraries of a worker that is not ours, for as long as any of our blocks runs on it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limits.callback(cv2.setNumThreads, cv2.getNumThreads())
                self._limits.enter_context(threadpool_limits(1))
                cv2.setNumThreads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_ONE_THREAD = _OneThread()


def _on_one_thread(call: Callable[[], None]) -> None:
    """As on our own workers. Sums that are split over threads round differently, which would change the results."""
    with _ONE_THREAD:
        call()


def _unseen(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]
