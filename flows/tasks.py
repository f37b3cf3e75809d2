"""A batch as Prefect sees it: a task for each stage of each session, artifacts, and one final state."""

import errno
import math
import threading
from collections.abc import Callable
from typing import Any, cast
from uuid import UUID

from prefect import Task, get_run_logger, task
from prefect.artifacts import create_progress_artifact, create_table_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from polarcore.stages.batch import Batch
from polarcore.stages.cluster import Cluster
from polarcore.stages.job import Job, stage_of
from polarcore.stages.pipeline import run_stage
from polarcore.stages.run import Outcome, summarize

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


def run_in_tasks(batch: Batch, cluster: Cluster) -> None:
    """Run a batch's pending sessions inside the current flow run."""
    artifact = cast(UUID, create_progress_artifact(0, description="Share of the work that is done"))
    shown, lock = 0.0, threading.Lock()

    def run_as_task(job: Job, stage: str) -> None:
        nonlocal shown
        _stage_task(job, stage)
        with lock:
            if (percent := 100 * batch.progress.fraction) >= shown + _PROGRESS_STEP:
                shown = percent
                update_progress_artifact(artifact, percent)

    batch.run(cluster, run_as_task)
    update_progress_artifact(artifact, 100)


def conclude(batch: Batch, outcomes: list[Outcome]) -> State:
    """Log the outcomes, attach the index, and return the flow's state: failed if any session did."""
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


def _stage_task(job: Job, stage: str) -> None:
    # The job stays out of the parameters, which Prefect would walk through and copy.
    def run() -> None:
        run_stage(job, stage)
        count = sum(count for step, count in job.blocks_run.items() if stage_of(step) == stage)
        get_run_logger().info("%s: %s ran %d blocks", job.session.name, stage, count)

    as_task(run, stage, f"{job.session.name}: {stage}")()


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
