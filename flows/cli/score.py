"""`polarcore score`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def score(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="A simulated session's folder, with truth/.")],
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="The enhanced videos' folder: DIR/NAME/METHOD.")],
) -> None:
    """Score videos against a simulated session's truth, as JSON."""
    from polarcore.simulate.score import score as compare

    typer.echo(json.dumps(compare(session.parent if session.is_file() else session, result)))
