"""One session's run from claim to status, such that stopping it anywhere loses nothing and fools no one."""

import errno
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from polarcore.errors import PolarcoreError, Stopped
from polarcore.files import remove_partial_files
from polarcore.methods.registry import ADDED
from polarcore.runs.folders import check_folder, forget_failures, hide_damaged_labels, list_own_files
from polarcore.runs.job import Job
from polarcore.runs.pipeline import describe_in_store
from polarcore.runs.provenance import record_provenance
from polarcore.runs.space import check_space
from polarcore.store import layout
from polarcore.store.lock import locked
from polarcore.store.status import State, Status, read_status, write_status
from polarcore.store.upgrade import is_format_1, upgrade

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


class SessionRun:
    """Holds a session's output folder, locked, from its construction until `close`. It has a job for each label."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs, self.job = jobs, jobs[0]
        self._notes: list[str] = []
        self._check_folder()
        with ExitStack() as stack:
            stack.enter_context(locked(self.job.folder))
            self._check_folder()  # Another run may have claimed it before we had the lock.
            self._claim()
            self._lock = stack.pop_all()

    @property
    def tasks(self) -> list[tuple[Job, str]]:
        """Each stage with its job, in order: those that the labels share, each label's own, then the report."""
        *stages, report = self.job.stages
        shared = [(self.job, stage.name) for stage in stages if not stage.per_label]
        own = [(job, stage.name) for job in self.jobs for stage in stages if stage.per_label]
        return [*shared, *own, (self.jobs[-1], report.name)]

    def _check_folder(self) -> None:
        for job in self.jobs:
            check_folder(job)

    def _claim(self) -> None:
        job, before = self.job, read_status(self.job.folder)
        forget_failures(job.folder.parent, job.session.file, keep=job.folder)
        if not (finished := before is not None and before.state == "finished"):
            remove_partial_files(job.folder)
        if is_format_1(job.store):
            check_space(self.jobs)
            self._notes.append(
                f"The results of an earlier release are now in {upgrade(job.folder)}, where they open as before. "
                "Delete that folder when you no longer need them."
            )
        list_own_files(job)
        describe_in_store(job)
        job.store.drop_damaged_metadata()
        self._notes += hide_damaged_labels(job, but=[job.label for job in self.jobs])
        self.is_up_to_date = self._has_nothing_to_do()
        if not self.is_up_to_date:
            check_space(self.jobs)
        if not (self.is_up_to_date and finished):
            self._set_status("finished" if self.is_up_to_date else "running")

    def _has_nothing_to_do(self) -> bool:
        try:
            return not any(job.engine.has_work(stage, job) for job, stage in self.tasks)
        except PolarcoreError:  # The run will meet it too, and report it.
            return False

    def close(self) -> None:
        self._lock.close()

    def finish(self, run_stage: StageRunner = Job.run) -> Outcome:
        """Do what is missing. A failure is returned and recorded, not raised."""
        errors: dict[str | None, str] = {}
        with self._lock:
            try:
                self._run_stages(run_stage, errors)
                if not errors:
                    self._set_status("finished")
                    return self.outcome("processed")
            except Stopped:
                raise
            except Exception as error:
                errors[None] = explain(error, self.job.session.file, self.job.folder)
            message = "\n".join(errors.values())
            with suppress(OSError):  # With no room for this, the status reads as interrupted.
                self._set_status("failed", message, next(iter(errors)))
            return Outcome(self.job.session.name, "failed", self.job.folder, message, self._all_notes())

    def outcome(self, state: Literal["processed", "up to date"]) -> Outcome:
        warnings = self.job.store.warnings([job.label for job in self.jobs])
        return Outcome(self.job.session.name, state, self.job.folder, warnings=(*warnings, *self._all_notes()))

    def _all_notes(self) -> tuple[str, ...]:
        notes = [*self._notes, *(note for job in self.jobs for note in job.engine.deliveries.notes)]
        for label in sorted(self.job.hidden - {job.label for job in self.jobs}):
            is_added = self.job.store.attrs(layout.result(label)).get("method") == ADDED
            advice = "Its videos stay; `polarcore add` them" if is_added else "Process with that label's options"
            notes.append(
                f"The results of {label!r} came from other footage, outlines, pairing, calibration or code, and were "
                f"withdrawn. {advice} again to update them."
            )
        return tuple(notes)

    def _run_stages(self, run_stage: StageRunner, errors: dict[str | None, str]) -> None:
        """A label's own fault goes into `errors`, and stops no other label."""
        own = {stage.name for stage in self.job.stages if stage.per_label}
        seconds: dict[str | None, dict[str, float]] = defaultdict(dict)
        for job, stage in self.tasks:
            label, started = job.label if stage in own else None, time.monotonic()
            if label in errors:
                continue
            if len(self.jobs) > 1:
                job.engine.records.refresh()  # Another label's job may have run since this one planned.
            try:
                run_stage(job, stage)
            except PolarcoreError as error:
                if label is None:
                    raise
                job.hide(label)
                errors[label] = f"{label}: {error}" if len(self.jobs) > 1 else str(error)
            seconds[label][stage] = time.monotonic() - started
            if stage == "export" and label not in errors:
                record_provenance(job, seconds[None] | seconds[label])

    def _set_status(self, state: State, error: str | None = None, label: str | None = None) -> None:
        job = self.job
        write_status(job.folder, Status(job.session.name, state, label or job.label, error, str(job.session.file)))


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
