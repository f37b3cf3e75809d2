"""`polarcore process`."""

import typer

from polarcore.methods.registry import DEFAULT

from .options import KeepFrames, Label, MethodOption, Out, Overrides, Scheduler, Sessions, StereoOption, Sweeps, Workers


def process(
    sessions: Sessions,
    out: Out,
    method: MethodOption = DEFAULT,
    overrides: Overrides = None,
    sweeps: Sweeps = None,
    label: Label = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep_frames: KeepFrames = False,
    stereo: StereoOption = None,
) -> None:
    """Recover the eyes, and write videos, traces and reports.

    A rerun does only what is missing.
    """
    from polarcore.runs.options import Options
    from polarcore.runs.run import summarize

    from ..local import process_here

    options = Options.parse(method, overrides or (), label, keep_frames, stereo.value if stereo else None, sweeps or ())
    outcomes = process_here(sessions, out.expanduser(), options, workers, scheduler)
    failures = [outcome for outcome in outcomes if outcome.error]
    if len(outcomes) > 1:
        for failure in failures:  # Again, since the first mention has scrolled away.
            typer.echo(failure)
    typer.echo(f"{summarize(outcomes)}. See {out / 'index.html'}")
    if failures:
        raise typer.Exit(1)
