"""The command line. Commands import the library inside their functions, so that `--help` is quick."""

import sys

import typer

from polarcore.errors import PolarcoreError

from . import report, study

app = typer.Typer(
    help="Recover the eyes of people in polarized 3D glasses from filtered stereo video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(report.report)
app.add_typer(study.app, name="study")


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    """Run a command, showing what the user can put right as a message and not as a traceback."""
    try:
        app()
    except PolarcoreError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
