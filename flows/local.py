"""What `polarcore process` does: check, and only if there is work, start a cluster and run a flow."""

from collections.abc import Sequence
from pathlib import Path

from polarcore.session.batch import require_sessions
from polarcore.stages.batch import LOG_NAME, Batch
from polarcore.stages.options import Options, check_workers
from polarcore.stages.progress import Progress
from polarcore.stages.run import Outcome, Stopped

from .environment import log_to
from .server import check_users_server, start_passing_server, users_server
from .stopping import OnStop, run_until_stopped


def process_here(
    sessions: Sequence[Path], out: Path, options: Options, workers: int | None = None, scheduler: str | None = None
) -> list[Outcome]:
    """Process sessions from this command, and return how each fared."""
    outcomes: list[Outcome] = []

    def work(on_stop: OnStop) -> None:
        check_workers(workers, scheduler)
        entries = require_sessions(sessions, skip=out)
        log_to(out / LOG_NAME)
        with Progress() as progress, Batch(entries, out, options, progress) as batch:
            if batch.pending:
                _run_flow(batch, workers, scheduler, on_stop)
            outcomes.extend(batch.outcomes)

    run_until_stopped(work)
    return outcomes


def _run_flow(batch: Batch, workers: int | None, scheduler: str | None, on_stop: OnStop) -> None:
    from polarcore.stages.cluster import open_cluster

    log_to(batch.log_file)
    # The cluster first: its workers load on one core while Prefect loads on another.
    with open_cluster(batch.log_file, workers, scheduler, batch.progress.say) as cluster:
        if not scheduler:
            batch.start_survey(cluster)
        if users_server():
            check_users_server(batch.log_file)
        else:
            start_passing_server(batch.out, batch.log_file)
        from prefect import flow
        from prefect.client.schemas import State
        from prefect.states import Cancelled

        from .tasks import conclude, run_in_tasks, run_name

        @flow(name="polarcore process", flow_run_name=lambda: run_name(batch), persist_result=False)
        def process(sessions: list[str], out: str, label: str, settings: dict) -> State:
            try:
                run_in_tasks(batch, cluster)
            except Stopped:
                return Cancelled(message="Stopped by a signal")
            return conclude(batch, batch.outcomes)

        on_stop(cluster.stop)
        files = [str(run.job.session.file) for run in batch.pending]
        options = batch.options
        state = process(files, str(batch.out), options.label, options.settings.as_typed(), return_state=True)
        if batch.unfinished:
            state.result()  # Raises whatever broke the flow itself.
