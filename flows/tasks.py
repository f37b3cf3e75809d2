"""A batch as Prefect sees it: a task for each stage of each session, artifacts, and one final state.

Prefect is imported only when it is used, so that work can begin while it loads.
"""

from __future__ import annotations

import contextvars
import errno
import math
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast
from uuid import UUID

from polarcore.engine.blocks import stage_of
from polarcore.runs.batch import Batch
from polarcore.runs.job import Job
from polarcore.runs.run import Outcome, summarize

if TYPE_CHECKING:
    from prefect import Task
    from prefect.client.schemas import State

_RETRY_DELAYS: list[float] = [2, 20]
_PASSING = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.EBUSY}
"""What a network file system raises when it stumbles."""
_PROGRESS_STEP = 5
"""Per cent between updates of the progress artifact."""


def is_passing_fault(error: object) -> bool:
    """Whether trying again may help. It never does for bad input, a full disk or a bug."""
    if isinstance(error, ConnectionError | TimeoutError) or (isinstance(error, OSError) and error.errno in _PASSING):
        return True
    return isinstance(error, BaseException) and is_passing_fault(error.__cause__)


def as_task(function: Callable[..., Any], name: str, run_name: str) -> Task:
    """A task that is tried again after a passing fault. Prefect caches nothing: done marks do that."""
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    return task(
        name=name,
        task_run_name=lambda: run_name,  # As a text, it would be taken for a template.
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=lambda _task, _run, state: is_passing_fault(state.data),
    )(function)


def run_name(batch: Batch) -> str:
    """Such as "alice and 29 more (temporal)"."""
    first, *others = (run.job.session.name for run in batch.pending)
    return f"{first}{f' and {len(others)} more' if others else ''} ({batch.options.label})"


class StageTasks:
    """Runs each stage as a task of the flow run. Work need not wait for that run: what came before it is told late."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._lock = batch, threading.Lock()
        self._context: contextvars.Context | None = None
        self._untold: list[tuple[Job, str]] = []
        self._shown = 0.0

    def __call__(self, job: Job, stage: str) -> None:
        if self._context:
            return self._context.copy().run(self._run_task, job, stage, job.run)
        try:
            job.run(stage)
        except Exception as error:
            if not is_passing_fault(error):
                raise
            job.run(stage)
        self._untold.append((job, stage))

    def join_flow_run(self) -> None:
        """From now on, stages are tasks of the flow run that this is called in."""
        from prefect.artifacts import create_progress_artifact

        self._artifact = cast(UUID, create_progress_artifact(0, description="Share of the work that is done"))
        self._context = contextvars.copy_context()

    def follow(self) -> None:
        """Wait for the batch."""
        from prefect.artifacts import update_progress_artifact

        self._catch_up()
        self._batch.wait()
        self._catch_up()
        update_progress_artifact(self._artifact, 100)

    def _catch_up(self) -> None:
        while self._untold:
            self._run_task(*self._untold.pop(0), lambda stage: None)

    def _run_task(self, job: Job, stage: str, run_stage: Callable[[str], None]) -> None:
        from prefect import get_run_logger
        from prefect.artifacts import update_progress_artifact

        def run() -> None:  # The job stays out of the parameters, which Prefect would walk through and copy.
            run_stage(stage)
            count = sum(count for step, count in job.blocks_run.items() if stage_of(step) == stage)
            get_run_logger().info("%s: %s ran %d blocks", job.session.name, stage, count)

        swept = f" ({job.label})" if len(self._batch.options.labels) > 1 else ""
        as_task(run, stage, f"{job.session.name}{swept}: {stage}")()
        with self._lock:
            if (percent := 100 * self._batch.progress.fraction) >= self._shown + _PROGRESS_STEP:
                self._shown = percent
                update_progress_artifact(self._artifact, percent)


def conclude(batch: Batch, outcomes: list[Outcome]) -> State:
    """Log the outcomes, attach the index, and return the flow's state: failed if any session did."""
    from prefect import get_run_logger
    from prefect.artifacts import create_table_artifact
    from prefect.states import Completed, Failed

    logger = get_run_logger()
    for outcome in outcomes:
        (logger.error if outcome.error else logger.info)("%s", outcome)
        for warning in outcome.warnings:
            logger.warning("%s: %s", outcome.name, warning)
    if batch.index_rows:
        rows = [{key: _plain(value) for key, value in row.items()} for row in batch.index_rows]
        create_table_artifact(rows, key="polarcore-index", description="All sessions in the output folder, worst first")
    reasons = [f"{outcome.name}: {outcome.error}" for outcome in outcomes if outcome.error]
    message = "\n".join([summarize(outcomes), *reasons])
    return Failed(message=message) if reasons else Completed(message=message)


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
