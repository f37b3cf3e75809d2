"""What `polarcore process` does: check, and only if there is work, start a cluster and run a flow."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from polarcore.errors import Stopped
from polarcore.runs.batch import LOG_NAME, Batch
from polarcore.runs.index import check_index
from polarcore.runs.options import Options, check_workers
from polarcore.runs.progress import Progress
from polarcore.runs.run import Outcome
from polarcore.session.batch import require_sessions

from .environment import log_to
from .server import check_users_server, passing_server, users_server
from .stopping import OnStop, run_until_stopped
from .tasks import StageTasks, conclude, run_name


def process_here(
    sessions: Sequence[Path], out: Path, options: Options, workers: int | None = None, scheduler: str | None = None
) -> list[Outcome]:
    """Process sessions from this command, and return how each fared."""
    outcomes: list[Outcome] = []

    def work(on_stop: OnStop) -> None:
        check_workers(workers, scheduler)
        entries = require_sessions(sessions, skip=out)
        check_index(out)
        log_to(out / LOG_NAME)
        with Progress() as progress, Batch(entries, out, options, progress) as batch:
            if batch.pending:
                _run_flow(batch, workers, scheduler, on_stop)
            outcomes.extend(batch.outcomes)

    run_until_stopped(work)
    return outcomes


def _run_flow(batch: Batch, workers: int | None, scheduler: str | None, on_stop: OnStop) -> None:
    from polarcore.engine.cluster import open_cluster

    if users_server():
        check_users_server(batch.log_file)
    log_to(batch.log_file)
    tasks = StageTasks(batch)
    # The work begins on the workers' cores while Prefect loads on this one.
    with (
        open_cluster(workers, scheduler, batch.progress.say) as cluster,
        batch.running(cluster, tasks),
        nullcontext() if users_server() else passing_server(batch.out, batch.log_file),
    ):
        from prefect import flow
        from prefect.client.schemas import State
        from prefect.states import Cancelled

        @flow(name="polarcore process", flow_run_name=lambda: run_name(batch), persist_result=False)
        def process(sessions: list[str], out: str, labels: dict) -> State:
            tasks.join_flow_run()
            try:
                tasks.follow()
            except Stopped:
                return Cancelled(message="Stopped by a signal")
            return conclude(batch, batch.outcomes)

        on_stop(cluster.stop)
        files = [str(run.job.session.file) for run in batch.pending]
        labels = {label: settings.as_typed() for label, settings in batch.options.labels.items()}
        state = process(files, str(batch.out), labels, return_state=True)
        if batch.unfinished:
            state.result()  # Raises whatever broke the flow itself.
