"""`polarcore check`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polarcore.methods.registry import DEFAULT

from .options import KeepFrames, MethodOption, Sessions, local_folder

if TYPE_CHECKING:
    from polarcore.runs.check import Checkup


def check(
    sessions: Sessions,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The results' folder. It is checked too, gets the previews, and supplies any frames that were kept.",
            file_okay=False,
            callback=local_folder,
        ),
    ] = None,
    method: MethodOption = DEFAULT,
    keep_frames: KeepFrames = False,
) -> None:
    """Look at sessions without processing them.

    It shows problems, what is detected, a preview, and the time and disk space needed.
    """
    from polarcore.runs.check import check_sessions, space_problem
    from polarcore.runs.options import Options

    folder = out.expanduser() if out else Path(tempfile.mkdtemp(prefix="polarcore-check-"))
    folder.mkdir(parents=True, exist_ok=True)
    checkups = []
    for checkup in check_sessions(sessions, folder, Options.parse(method, keep_frames=keep_frames)):
        checkups.append(checkup)
        typer.echo(_describe(checkup))
    ready = [checkup for checkup in checkups if not checkup.problems]
    if len(checkups) > 1:
        typer.echo(f"{len(ready)} of {len(checkups)} sessions are ready" + (f": {_cost(ready)}." if ready else "."))
    if problem := out and space_problem(ready, folder):
        typer.echo(f"Problem: {problem}")
    if not out and not any(folder.iterdir()):
        folder.rmdir()
    if problem or len(ready) < len(checkups):
        raise typer.Exit(1)


def _describe(checkup: "Checkup") -> str:
    count = len(checkup.problems)
    rows = [("Problem", problem) for problem in checkup.problems]
    rows += [("Warning", warning) for warning in checkup.warnings]
    rows += checkup.facts.items()
    rows += [("Expect", _cost([checkup]))] if checkup.forecast else []
    rows += [("Preview", str(checkup.preview))] if checkup.preview else []
    verdict = f"{count} problem{'s' * (count > 1)}" if count else "ready"
    return f"{checkup.name}: {verdict}\n" + "".join(f"  {label:<12} {text}\n" for label, text in rows)


def _cost(checkups: "list[Checkup]") -> str:
    from dask.system import CPU_COUNT
    from rich.filesize import decimal

    from polarcore.runs.forecast import wall_seconds

    forecasts = [checkup.forecast for checkup in checkups if checkup.forecast]
    seconds = wall_seconds(sum(forecast.cpu_seconds for forecast in forecasts), CPU_COUNT)
    size = decimal(sum(forecast.disk_bytes for forecast in forecasts), precision=1)
    return f"about {_duration(seconds)} on {CPU_COUNT} core{'s' * (CPU_COUNT > 1)}, and {size} of disk"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
