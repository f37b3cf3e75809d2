"""`polarcore process`."""

import typer

from .options import KeepFrames, Label, Method, MethodOption, Out, Overrides, Scheduler, Sessions, StereoOption, Workers


def process(
    sessions: Sessions,
    out: Out,
    method: MethodOption = Method.temporal,
    overrides: Overrides = None,
    label: Label = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep_frames: KeepFrames = False,
    stereo: StereoOption = None,
) -> None:
    """Recover the eyes, and write videos, traces and reports.

    A rerun does only what is missing.
    """
    from polarcore.stages.options import Options
    from polarcore.stages.run import summarize

    from ..local import process_here

    options = Options.parse(str(method), overrides or (), label, keep_frames, stereo.value if stereo else None)
    outcomes = process_here(sessions, out.expanduser(), options, workers, scheduler)
    failures = [outcome for outcome in outcomes if outcome.error]
    if len(outcomes) > 1:
        for failure in failures:  # Again, since the first mention has scrolled away.
            typer.echo(failure)
    typer.echo(f"{summarize(outcomes)}. See {out / 'index.html'}")
    if failures:
        raise typer.Exit(1)
