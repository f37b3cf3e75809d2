"""The library's front door, for notebooks and scripts. None of it needs Prefect or a server."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from polarcore.errors import InputError, PolarcoreError
from polarcore.files import local_path
from polarcore.methods.registry import DEFAULT, MethodChoice
from polarcore.runs.batch import Batch
from polarcore.runs.options import Options, check_workers
from polarcore.runs.progress import Progress
from polarcore.session.batch import require_sessions
from polarcore.store.stereo import Stereo


def process(
    session: Path | str,
    out: Path | str,
    *,
    method: MethodChoice = DEFAULT,
    settings: Mapping[str, object] | None = None,
    sweep: Mapping[str, Iterable[object]] | None = None,
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Path:
    """Process one session as `polarcore process` does, and return its output folder.

    `settings` holds what `--set` would, and `sweep` the values to try for each key. A failure raises `PolarcoreError`.
    """
    overrides = [f"{key}={value}" for key, value in (settings or {}).items()]
    listed = {key: each if isinstance(each, str) else ",".join(map(str, each)) for key, each in (sweep or {}).items()}
    options = Options.parse(method, overrides, label, keep_frames, stereo, map("=".join, listed.items()))
    check_workers(workers, scheduler)
    session, out = local_path(session), local_path(out)
    if len(entries := require_sessions([session], skip=out)) > 1:
        raise InputError(session, f"this holds {len(entries)} sessions; process them one by one")
    with Progress(quiet=not progress) as shown, Batch(entries, out, options, shown) as batch:
        if batch.pending:
            from polarcore.engine.cluster import open_cluster

            with open_cluster(workers, scheduler, shown.say) as cluster, batch.running(cluster):
                batch.wait()
    (outcome,) = batch.outcomes
    if outcome.error or outcome.folder is None:
        raise PolarcoreError(outcome.error)
    return outcome.folder
