"""`polarcore schedule`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polarcore.methods.registry import DEFAULT

from .options import KeepFrames, Label, MethodOption, Out, Overrides, Scheduler, StereoOption, Sweeps, Workers


def schedule(
    inbox: Annotated[Path, typer.Argument(metavar="INBOX", help="The folder that recordings are copied into.")],
    out: Out,
    cron: Annotated[str, typer.Option(help='When to run: "0 2 * * *" is every night at two.')],
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Such as Europe/Berlin. Default: local.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the local Prefect server; 0 picks one.")] = 4200,
    method: MethodOption = DEFAULT,
    overrides: Overrides = None,
    sweeps: Sweeps = None,
    label: Label = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep_frames: KeepFrames = False,
    stereo: StereoOption = None,
) -> None:
    """Process a folder's new and changed sessions on a timetable.

    It runs until it is stopped.
    """
    from polarcore.errors import InputError
    from polarcore.runs.options import Options, check_workers

    from ..schedule import check_timetable, serve_inbox
    from ..stopping import run_until_stopped

    inbox, out = inbox.expanduser().resolve(), out.expanduser().resolve()
    if not inbox.is_dir():
        raise InputError(inbox, "no such folder")
    if inbox == out:
        raise InputError(out, "the results need a folder of their own, apart from the inbox")
    timetable = check_timetable(cron, timezone)
    check_workers(workers, scheduler)
    options = Options.parse(method, overrides or (), label, keep_frames, stereo.value if stereo else None, sweeps or ())
    parameters = {
        "method": _absolute(method),
        "sweeps": sweeps,
        "settings": overrides,
        "label": options.label,
        "keep_frames": keep_frames,
        "stereo": options.stereo,
        "workers": workers,
        "scheduler": scheduler,
    }
    say = partial(print, file=sys.stdout, flush=True)
    run_until_stopped(lambda _: serve_inbox(inbox, out, timetable, parameters, port, say))


def _absolute(method: str) -> str:
    file, _, name = method.rpartition(":")
    return f"{Path(file).expanduser().resolve()}:{name}" if file.endswith(".py") else method
