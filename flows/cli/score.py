"""`polarcore score`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def score(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR | SESSION",
            help="Alone: the --out folder of `process`, or a session in it. With RESULT: a simulated session's folder, "
            "with truth/, or a folder of them.",
        ),
    ],
    result: Annotated[
        Path | None, typer.Argument(metavar="[RESULT]", help="A folder with left.mp4 and right.mp4, DIR/NAME, or DIR.")
    ] = None,
) -> None:
    """Score videos against a simulated session's truth, as JSON."""
    session = folder.parent if folder.is_file() else folder
    if result is None:
        from polarcore.runs.scoring import score_results

        typer.echo(json.dumps(score_results(folder, partial(typer.echo, err=True)), indent=2))
    elif any((inside / "session.zarr").exists() for inside in (result, *result.glob("*/"))):
        from polarcore.runs.scoring import score_against

        typer.echo(json.dumps(score_against(session, result), indent=2))
    else:
        from polarcore.simulate.score import score as compare

        typer.echo(json.dumps(compare(session, result)))
