"""Running the stages for one session in this process, with no lock, status, cluster or server."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from polarcore.methods.registry import DEFAULT, MethodChoice
from polarcore.runs.job import PIPELINE, Job
from polarcore.runs.options import Options
from polarcore.runs.recording import Recording, open_recording
from polarcore.session.batch import Entry
from polarcore.store.stereo import Stereo

STAGES = tuple(stage.name for stage in PIPELINE)


def make_jobs(recording: Recording, out: Path, options: Options) -> list[Job]:
    """A job for each label. Nothing is written yet."""
    return [
        Job(
            **recording._asdict(),
            folder=out.absolute() / recording.session.name,
            label=label,
            settings=settings,
            keep_frames=options.keep_frames,
            stereo=options.stereo,
        )
        for label, settings in options.labels.items()
    ]


def describe_in_store(job: Job) -> None:
    """Start the store, or bring its description of the session up to date."""
    job.store.check_version()
    job.store.set_attrs(
        name=job.session.name,
        tags=job.session.tags,
        session=job.session.model_dump(mode="json"),
        footage=[view.fingerprint for view in job.views],
        keep_frames=job.keeps_frames,
    )


def open_job(
    session: Path | str,
    out: Path | str,
    *,
    method: MethodChoice = DEFAULT,
    overrides: Iterable[str] = (),
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
) -> Job:
    """A job for `run_stages`: for working on a stage."""
    options = Options.parse(method, overrides, label, keep_frames, stereo)
    (job,) = make_jobs(open_recording(Entry(Path(session)), Path(out)), Path(out), options)
    describe_in_store(job)
    return job


def run_stages(job: Job, stages: Sequence[str] = STAGES) -> None:
    """Run the named stages, in the order given."""
    for stage in stages:
        job.run(stage)
