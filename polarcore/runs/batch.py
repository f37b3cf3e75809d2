"""Many sessions at once, each failing alone."""

import logging
import resource
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from polarcore.engine.code import own_code
from polarcore.errors import InputError
from polarcore.runs.folders import record_failure
from polarcore.runs.index import check_index, update_index
from polarcore.runs.job import Job
from polarcore.runs.options import Options
from polarcore.runs.pipeline import make_jobs
from polarcore.runs.progress import Progress
from polarcore.runs.recording import open_recording
from polarcore.runs.run import Outcome, SessionRun, StageRunner, explain
from polarcore.session.batch import Entry, name_of
from polarcore.store.lock import BusyError
from polarcore.store.status import Status

if TYPE_CHECKING:
    from polarcore.engine.cluster import Cluster

log = logging.getLogger(__name__)

LOG_NAME = "polarcore.log"

MAX_OVERLAP = 16
"""Sessions in progress at once, however many workers there are."""


class Batch:
    """Checks and claims its sessions when it is made, which needs no cluster; `running` then does what is left."""

    def __init__(self, entries: Sequence[Entry], out: Path, options: Options, progress: Progress) -> None:
        self.out, self.options, self.progress = out.absolute(), options, progress
        self.outcomes: list[Outcome] = []
        self.pending: list[SessionRun] = []
        self.index_rows: list[dict[str, Any]] = []
        self._count = len(entries)
        self._claimed: list[Job] = []
        self._futures: list[Future[None]] = []
        own_code.cache_clear()
        _allow_many_locks()
        check_index(self.out)
        self.out.mkdir(parents=True, exist_ok=True)
        try:
            self._admit_all(entries)
        except BaseException:  # Or Ctrl-C in a notebook would leave the sessions locked against it.
            self._release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._release()
        if exception[0] is not None:
            self._update_index()

    @property
    def unfinished(self) -> bool:
        """Whether some session has no outcome yet."""
        return len(self.outcomes) < self._count

    @property
    def log_file(self) -> Path:
        return self.out / LOG_NAME

    @contextmanager
    def running(self, cluster: "Cluster", stage_runner: StageRunner = Job.run) -> Iterator[None]:
        """Process the pending sessions beside the body. They overlap, so that serial stages leave no worker idle."""
        for run in self.pending:
            self.progress.add(run)
        with ThreadPoolExecutor(min(max(2, cluster.slots()), MAX_OVERLAP), "session") as threads:
            finish = partial(self._finish, cluster, stage_runner)
            self._futures = [threads.submit(finish, rank, run) for rank, run in enumerate(self.pending)]
            try:
                yield
                self.wait()
            except BaseException:
                cluster.stop()
                threads.shutdown(cancel_futures=True)
                raise

    def wait(self) -> None:
        """Until the running sessions have ended."""
        for future in self._futures:
            future.result()

    def _release(self) -> None:
        for run in self.pending:
            run.close()

    def _admit_all(self, entries: Sequence[Entry]) -> None:
        refused = [status for entry in entries if (status := self._admit(entry))]
        # Only now, so that no failure's record takes the folder of a good session with the same name.
        for status in refused:
            record_failure(self.out, status)
        self._update_index()

    def _admit(self, entry: Entry) -> Status | None:
        """Claim a session. Returns the status to record if it is refused."""
        try:
            if entry.error:
                raise entry.error
            jobs = make_jobs(open_recording(entry, self.out), self.out, self.options)
            self._check_name_is_new(jobs[0])
            run = SessionRun(jobs)
        except Exception as error:
            name = name_of(entry.path)
            message = explain(error, entry.path, self.out / name)
            self._report(Outcome(name, "failed", error=message))
            is_typo = entry.defaults is None and not entry.path.exists()
            if is_typo or isinstance(error, BusyError):
                return None
            return Status(name, "failed", self.options.label, message, str(entry.path))
        self._claimed.append(run.job)
        if run.is_up_to_date:
            run.close()
            self._report(run.outcome("up to date"))
        else:
            self.pending.append(run)
        return None

    def _check_name_is_new(self, job: Job) -> None:
        for other in self._claimed if job.folder.exists() else ():
            if job.folder.samefile(other.folder):
                cause = f"the name {job.session.name!r} is taken by {other.session.file}"
                raise InputError(job.session.file, f"{cause}. Give one of them another `name:` in its session.yaml")

    def _finish(self, cluster: "Cluster", stage_runner: StageRunner, rank: int, run: SessionRun) -> None:
        def tracked_stage(job: Job, stage: str) -> None:
            cluster.check_running()
            self.progress.advance(job, stage, 0)
            if stage == "survey":
                cluster.check_paths(job.folder, list(job.stamps))
            job.execute = partial(cluster.execute, priority=-rank, on_progress=partial(self.progress.advance, job))
            stage_runner(job, stage)

        self._report(run.finish(tracked_stage))
        self._update_index()

    def _report(self, outcome: Outcome) -> None:
        log.info("%s", outcome)
        self.outcomes.append(outcome)
        self.progress.end(outcome)

    def _update_index(self) -> None:
        notes: list[str] = []
        try:
            self.index_rows = update_index(self.out, notes)
        except (OSError, InputError) as error:
            notes.append(f"The index in {self.out} could not be written: {getattr(error, 'strerror', error)}")
        for note in notes:
            self.progress.say(note)


def _allow_many_locks() -> None:
    """Each waiting session holds an open lock file, and the usual allowance is as low as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_000)), hard))
