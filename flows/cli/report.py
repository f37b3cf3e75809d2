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
    label: Annotated[
        list[str] | None, typer.Option(help="A label to show in the figures; repeat it for more.", show_default="all")
    ] = None,
    truth: Annotated[bool, typer.Option("--truth", help="Add the simulated truth to the comparison figure.")] = False,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write one session's report as a single file to mail.")
    ] = None,
) -> None:
    """Make the reports and the index again, and figures for papers.

    Simulated footage also gets its scores.
    """
    from polarcore.runs.remake import remake_reports

    for option, given in {"--frame": frame is not None, "--label": label, "--truth": truth}.items():
        if given and figures is None:
            raise typer.BadParameter("it belongs with --figures, which is missing", param_hint=option)
    choices = {"frame": frame, "labels": label, "truth": truth}
    index = remake_reports(folder, figures=figures, bundle=bundle and bundle.expanduser(), tell=typer.echo, **choices)
    typer.echo(f"Index: {index}")
