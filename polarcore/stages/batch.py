"""Many sessions at once, each failing alone."""

import contextvars
import logging
import resource
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from polarcore.analysis.index import write_index
from polarcore.errors import InputError
from polarcore.session.batch import Entry, name_of
from polarcore.stages.folders import record_failure
from polarcore.stages.job import Job
from polarcore.stages.kept import open_session
from polarcore.stages.options import Options
from polarcore.stages.pipeline import make_job, run_stage
from polarcore.stages.progress import Progress
from polarcore.stages.run import Outcome, SessionRun, StageRunner, explain
from polarcore.store.lock import BusyError
from polarcore.store.status import Status

if TYPE_CHECKING:
    from polarcore.stages.cluster import Cluster

log = logging.getLogger(__name__)

LOG_NAME = "polarcore.log"

MAX_OVERLAP = 16
"""Sessions in progress at once, however many workers there are."""


class Batch:
    """Checks and claims its sessions when it is made, which needs no cluster; `run` then does what is left."""

    def __init__(self, entries: Sequence[Entry], out: Path, options: Options, progress: Progress) -> None:
        self.out, self.options, self.progress = out.absolute(), options, progress
        self.outcomes: list[Outcome] = []
        self.pending: list[SessionRun] = []
        self.index_rows: list[dict[str, Any]] = []
        self._count = len(entries)
        self._claimed: list[Job] = []
        self._early_survey: threading.Thread | None = None
        self._index_lock = threading.Lock()
        _allow_many_locks()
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

    def start_survey(self, cluster: "Cluster") -> None:
        """Begin the first session's survey, to use the workers while the caller is busy. `run` takes it over."""
        job = self.pending[0].job
        job.execute = partial(cluster.execute, priority=0, on_progress=lambda *_: None)

        def survey() -> None:
            with suppress(Exception):  # `run` meets the same fault, and reports it.
                run_stage(job, "survey")

        self._early_survey = threading.Thread(target=survey, name="survey", daemon=True)
        self._early_survey.start()

    def run(self, cluster: "Cluster", stage_runner: StageRunner = run_stage) -> None:
        """Process the pending sessions. They overlap, so that one's serial stages leave no worker idle."""
        for run in self.pending:
            self.progress.add(run.job)
        with ThreadPoolExecutor(min(max(2, cluster.slots()), MAX_OVERLAP), "session") as threads:
            # The context carries a Prefect flow run into the threads.
            futures = [
                threads.submit(contextvars.copy_context().run, partial(self._finish, cluster, stage_runner, rank, run))
                for rank, run in enumerate(self.pending)
            ]
            try:
                for future in futures:
                    future.result()
            except BaseException:
                cluster.stop()
                threads.shutdown(cancel_futures=True)
                raise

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
            session, views = open_session(entry.path, entry.defaults, self.out)
            job = make_job(session, self.out, self.options, views)
            self._check_name_is_new(job)
            run = SessionRun(job)
        except Exception as error:
            name = name_of(entry.path)
            message = explain(error, entry.path, self.out / name)
            self._report(Outcome(name, "failed", error=message))
            is_typo = entry.defaults is None and not entry.path.exists()
            if is_typo or isinstance(error, BusyError):
                return None
            return Status(name, "failed", self.options.label, message, str(entry.path))
        self._claimed.append(job)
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
                cluster.check_paths(job.folder, job.session.sources)
            if self._early_survey and rank == 0:
                self._early_survey.join()
            stage_runner(job, stage)

        execute = partial(cluster.execute, priority=-rank, on_progress=partial(self.progress.advance, run.job))
        self._report(run.finish(execute, tracked_stage))
        self._update_index()

    def _report(self, outcome: Outcome) -> None:
        log.info("%s", outcome)
        self.outcomes.append(outcome)
        self.progress.end(outcome)

    def _update_index(self) -> None:
        with self._index_lock:
            try:
                self.index_rows = write_index(self.out)
            except OSError as error:
                self.progress.say(f"The index in {self.out} could not be written: {error.strerror}")


def _allow_many_locks() -> None:
    """Each waiting session holds an open lock file, and the usual allowance is as low as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_000)), hard))
