"""One session's run from claim to status, such that stopping it anywhere loses nothing and fools no one."""

import errno
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NoReturn

from polarcore.errors import PolarcoreError
from polarcore.files import remove_partial_files
from polarcore.stages.folders import check_folder, forget_failures
from polarcore.stages.job import Executor, Job
from polarcore.stages.pipeline import STAGES, describe_in_store, run_stages
from polarcore.stages.provenance import record_provenance
from polarcore.stages.space import check_space
from polarcore.stages.stale import restore_label, withdraw_stale
from polarcore.store import layout
from polarcore.store.lock import locked
from polarcore.store.status import State, Status, read_status, write_status

log = logging.getLogger(__name__)

StageRunner = Callable[[Job, str], None]


@dataclass(frozen=True)
class Outcome:
    """How a session fared."""

    name: str
    state: Literal["processed", "up to date", "failed"]
    folder: Path | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}: {self.state}: {self.error or self.folder}"


def summarize(outcomes: Sequence[Outcome]) -> str:
    """One line of counts, such as "27 processed, 3 failed"."""
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{count} {state}" for state, count in sorted(counts.items(), reverse=True)) or "no sessions"


class Stopped(Exception):
    """Ends a session's stages because the whole run is being stopped."""


class _WorkToDo(BaseException):
    """Ends a dry run. Nothing that catches errors should take it for one."""


class SessionRun:
    """Holds a session's output folder, locked, from its construction until `close`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._withdrawn: list[str] = []
        check_folder(job)
        with ExitStack() as stack:
            stack.enter_context(locked(job.folder))
            check_folder(job)  # Another run may have claimed it before we had the lock.
            self._claim()
            self._lock = stack.pop_all()

    def _claim(self) -> None:
        job, before = self.job, read_status(self.job.folder)
        forget_failures(job.folder.parent, job.session.file, keep=job.folder)
        finished = before is not None and before.state == "finished"
        if not finished:
            remove_partial_files(job.folder)
        describe_in_store(job)
        self.is_up_to_date = finished and job.label in job.store.labels() and _has_nothing_to_do(job)
        if not self.is_up_to_date:
            check_space(job)
            self._set_status("running")

    def close(self) -> None:
        self._lock.close()

    def finish(self, execute: Executor, run_stage: StageRunner) -> Outcome:
        """Do what is missing. A failure is returned and recorded, not raised."""
        self.job.execute, self.job.before_change = execute, self._withdraw
        try:
            self._run_stages(run_stage)
            self._set_status("finished")
        except Stopped:
            raise
        except Exception as error:
            message = explain(error, self.job.session.file, self.job.folder)
            with suppress(OSError):  # With no room for this, the status reads as interrupted.
                self._set_status("failed", message)
            return Outcome(self.job.session.name, "failed", self.job.folder, message)
        finally:
            self.close()
        return self.outcome("processed")

    def outcome(self, state: Literal["processed", "up to date"]) -> Outcome:
        notes = [
            f"The results of {label!r} came from other footage, outlines or pairing and were withdrawn. "
            "Process with that label's options again to update them."
            for label in self._withdrawn
        ]
        job = self.job
        return Outcome(job.session.name, state, job.folder, warnings=(*job.store.warnings([job.label]), *notes))

    def _run_stages(self, run_stage: StageRunner) -> None:
        job, wall_seconds = self.job, dict[str, float]()
        restore_label(job)
        for stage in STAGES:
            if stage == "report":
                record_provenance(job, wall_seconds)
                job.store.set_attrs(layout.result(job.label), complete=True)
            started = time.monotonic()
            run_stage(job, stage)
            wall_seconds[stage] = time.monotonic() - started
        record_provenance(job, wall_seconds)

    def _withdraw(self, step: str) -> None:
        self._withdrawn += withdraw_stale(self.job, step)

    def _set_status(self, state: State, error: str | None = None) -> None:
        job = self.job
        write_status(job.folder, Status(job.session.name, state, job.label, error, str(job.session.file)))


def explain(error: Exception, session: Path, folder: Path) -> str:
    """A failure as the user should read it. The traceback of an unforeseen one goes to the log."""
    if isinstance(error, PolarcoreError):
        return str(error)
    log.error("%s failed", session, exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{folder}: the disk is full. Make room and run the same command again; finished work is kept"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or folder}: {error.strerror}"
    return f"{session}: {type(error).__name__}: {error}. This is a fault in polarcore; the log has the details"


def _has_nothing_to_do(job: Job) -> bool:
    """Walk through the stages with an executor that gives up at the first block."""

    def give_up(step: str, calls: Sequence[Callable[[], None]]) -> NoReturn:
        raise _WorkToDo

    try:
        run_stages(replace(job, execute=give_up))
    except (_WorkToDo, PolarcoreError):
        return False
    return True
