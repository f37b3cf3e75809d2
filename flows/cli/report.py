"""`polarcore report`: reports and figures from results that exist."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `process`, or a session in it.")],
    figures: Annotated[FigureFormat | None, typer.Option(help="Also write figures for papers.")] = None,
    frame: Annotated[
        int | None, typer.Option(min=0, help="The frame in the comparison figure.", show_default="the middle one")
    ] = None,
) -> None:
    """Make the reports and the index again, and figures for papers.

    Simulated footage also gets its scores.
    """
    from polarcore.stages.remake import remake_reports

    if frame is not None and figures is None:
        raise typer.BadParameter("it chooses a frame for --figures, which is missing", param_hint="--frame")
    typer.echo(f"Index: {remake_reports(folder, figures=figures, frame=frame, tell=typer.echo)}")
