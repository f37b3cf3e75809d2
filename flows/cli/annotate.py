"""`polarcore annotate`."""

import signal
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

    # Closing the terminal must also remove the tracker's temporary folder.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGINT))
    app = create_app(session.expanduser())
    serve(app, lambda address: typer.echo(f"Open {address}/ in a browser. Press Ctrl-C here to stop."), port=port)
