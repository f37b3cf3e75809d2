"""The order of the stages, and running them for one session. Nothing here needs Prefect or a cluster."""

import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from polarcore.media.view import View
from polarcore.session.load import load_session
from polarcore.session.schema import Session
from polarcore.session.views import open_views
from polarcore.stages.job import Job
from polarcore.stages.options import Options, Stereo

STAGES = ("survey", "ingest", "track", "pair", "estimate", "enhance", "measure", "export", "report")


def make_job(session: Session, out: Path, options: Options, views: tuple[View, View] | None = None) -> Job:
    """The session's job, with its footage opened and checked unless `views` are given. Nothing is written yet."""
    views, folder = views or open_views(session), out.absolute() / session.name
    return Job(session, views, folder, options.settings, options.label, options.keep_frames, options.stereo)


def describe_in_store(job: Job) -> None:
    """Start the store, or bring its description of the session up to date."""
    job.store.check_version()
    # Whole frames may be the user's only copy, so a later run without --keep-frames leaves them be.
    job.keep_frames |= job.store.attrs().get("keep_frames", False)
    job.store.set_attrs(
        name=job.session.name,
        tags=job.session.tags,
        session=job.session.model_dump(mode="json"),
        footage=[view.fingerprint for view in job.views],
        keep_frames=job.keep_frames,
    )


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
    """A job for `run_stages` that runs its blocks inline, with no lock or status: for working on a stage."""
    job = make_job(load_session(session), Path(out), Options.parse(method, overrides, label, keep_frames, stereo))
    describe_in_store(job)
    return job


def run_stage(job: Job, stage: str) -> None:
    """Run one stage, importing it only now."""
    importlib.import_module(f"polarcore.stages.{stage}").run(job)


def run_stages(job: Job, stages: Sequence[str] = STAGES) -> None:
    """Run the named stages, in the order given."""
    for stage in stages:
        run_stage(job, stage)
