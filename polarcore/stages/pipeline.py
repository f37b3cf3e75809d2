"""The order of the stages, and running them for one session. Nothing here needs Prefect or a cluster."""

import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from polarcore.stages.job import Job, Stereo

STAGES = ("survey", "ingest", "track", "pair", "estimate", "enhance", "measure", "export", "report")


def open_job(
    session: Path | str,
    out: Path | str,
    *,
    method: str = "temporal",
    overrides: Iterable[str] = (),
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
) -> Job:
    """Check a session and return its job, which runs blocks inline."""
    from polarcore.session.load import load_session
    from polarcore.session.views import open_views
    from polarcore.settings import parse_settings

    loaded = load_session(Path(session))
    folder = Path(out).absolute() / loaded.name
    job = Job(
        loaded, open_views(loaded), folder, parse_settings(method, overrides), label or method, keep_frames, stereo
    )
    job.store.check_version()
    job.store.set_attrs(name=loaded.name, tags=loaded.tags, session=loaded.model_dump(mode="json"))
    return job


def run_stages(job: Job, stages: Sequence[str] = STAGES) -> None:
    """Run the named stages, in the order given."""
    for stage in stages:
        importlib.import_module(f"polarcore.stages.{stage}").run(job)
