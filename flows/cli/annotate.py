"""`polarcore annotate`."""

from pathlib import Path
from typing import Annotated

import typer


def annotate(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="A session file or folder.")],
    port: Annotated[int, typer.Option(help="The page's port on this computer.", show_default="any free one")] = 0,
) -> None:
    """Correct or draw the lenses' outlines in a browser.

    They are saved to the session file.
    """
    from polarcore.annotate.server import create_app
    from polarcore.serving import serve

    app = create_app(session.expanduser())
    serve(app, lambda address: typer.echo(f"Open {address}/ in a browser. Press Ctrl-C here to stop."), port=port)
