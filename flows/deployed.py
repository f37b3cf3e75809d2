"""The flows that prefect.yaml deploys. A run starts in a temporary folder, so their paths must be absolute."""

from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout
from prefect import flow, get_run_logger
from prefect.client.schemas import State
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed
from pydantic import AfterValidator, Field

from polarcore.errors import InputError
from polarcore.methods.registry import DEFAULT
from polarcore.runs.batch import Batch
from polarcore.runs.options import Options, check_workers
from polarcore.runs.progress import Progress
from polarcore.runs.run import Outcome
from polarcore.session.batch import Entry, require_sessions
from polarcore.store.stereo import Stereo

from .inbox import SETTLE_SECONDS, arrivals
from .tasks import StageTasks, as_task, conclude


def _absolute(path: Path) -> Path:
    if not path.expanduser().is_absolute():
        raise ValueError(f"{path} must be an absolute path, because a deployed run starts in a temporary folder")
    return path.expanduser()


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]


def _name_after(parameter: str) -> str:
    """Such as "inbox, Mon 04 Jan 02:00"."""
    return f"{Path(flow_run.parameters[parameter]).name}, {flow_run.scheduled_start_time.astimezone():%a %d %b %H:%M}"


@flow(name="polarcore session", flow_run_name=lambda: _name_after("session"), persist_result=False)
def process_session(
    session: AbsolutePath,
    out: AbsolutePath,
    method: str = DEFAULT,
    settings: list[str] | None = None,
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    sweeps: list[str] | None = None,
) -> State:
    """Process a session, as `polarcore process` does.

    Args:
        session: A session file or folder, a folder of sessions, or a manifest.
        out: Folder for the results.
        method: How the eyes are recovered.
        settings: Changed settings, each as KEY=VALUE.
        label: Keep the results under this name instead of the method's.
        keep_frames: Store whole frames, not just the glasses.
        stereo: Also write both views as one 3D video.
        workers: Worker processes; by default one for each core.
        scheduler: The address of a running Dask cluster to use instead.
        sweeps: Settings to try in every combination, each as KEY=A,B.
    """
    options = Options.parse(method, settings or (), label, keep_frames, stereo, sweeps or ())
    batch = _process(require_sessions([session], skip=out), out, options, workers, scheduler)
    return conclude(batch, batch.outcomes)


@flow(name="polarcore inbox", flow_run_name=lambda: _name_after("inbox"), persist_result=False)
def process_inbox(
    inbox: AbsolutePath,
    out: AbsolutePath,
    method: str = DEFAULT,
    settings: list[str] | None = None,
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    sweeps: list[str] | None = None,
    settle_seconds: Annotated[float, Field(ge=0)] = SETTLE_SECONDS,
) -> State:
    """Process the new and changed sessions in a folder. The other parameters are those of the session flow.

    Args:
        inbox: The folder that recordings are copied into.
        out: Folder for the results.
        settle_seconds: How long a session's files must be still before it counts as copied.
    """
    options = Options.parse(method, settings or (), label, keep_frames, stereo, sweeps or ())
    if not inbox.is_dir():
        raise InputError(inbox, "no such folder")
    try:
        lock = FileLock(out / ".inbox.lock").acquire(timeout=0)
    except Timeout:
        return Cancelled(message="The previous run is still working")
    outcomes, batch = list[Outcome](), None
    with lock:
        for entries in arrivals(inbox, out, settle_seconds, get_run_logger().info):
            batch = _process(entries, out, options, workers, scheduler)
            outcomes += batch.outcomes
    return conclude(batch, outcomes) if batch else Completed(message="no sessions")


@flow(name="polarcore study videos", flow_run_name=lambda: _name_after("out"), persist_result=False)
def make_study_videos(
    results: AbsolutePath,
    out: AbsolutePath,
    study_file: AbsolutePath | None = None,
    participants: int | None = None,
) -> State:
    """Make a study's videos and plan, as `polarcore study make` does.

    Args:
        results: The output folder of `polarcore process`.
        out: Folder for the study.
        study_file: A file that describes the study.
        participants: How many people to plan for.
    """
    from polarcore.study.make import make_study

    make = as_task(make_study, "study videos", f"{out.name}: videos")
    made = make(results, out, study_file=study_file, participants=participants)
    for note in made.notes:
        get_run_logger().warning("%s", note)
    return Completed(message=f"{made.videos} videos of {made.clips} clips, {made.encoded} of them new")


def _process(entries: list[Entry], out: Path, options: Options, workers: int | None, scheduler: str | None) -> Batch:
    check_workers(workers, scheduler)
    with Batch(entries, out, options, Progress(quiet=True)) as batch:
        if batch.pending:
            from polarcore.engine.cluster import open_cluster

            tasks = StageTasks(batch)
            tasks.join_flow_run()
            with open_cluster(workers, scheduler, get_run_logger().info) as cluster, batch.running(cluster, tasks):
                tasks.follow()
    return batch
