"""The command line. Commands import the library inside their functions, so that `--help` is quick."""

import atexit
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

import polarcore
from polarcore.errors import PolarcoreError

from . import annotate, calibrate, check, demo, labels, live, process, report, schedule, score, simulate, study

app = typer.Typer(
    help="Recover the eyes of people in polarized 3D glasses from filtered stereo video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help shows flags as if they took a value.
)
app.command()(demo.demo)
app.command()(process.process)
app.command()(live.live)
app.command()(schedule.schedule)
app.command()(check.check)
app.command()(annotate.annotate)
app.command()(calibrate.calibrate)
app.command()(report.report)
app.command()(labels.add)
app.command()(labels.remove)
app.command()(simulate.simulate)
app.command()(score.score)
app.add_typer(study.app, name="study")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"polarcore {polarcore.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run a command, showing what the user can put right as a message and not as a traceback."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are small, and its idle threads spin.
    code = 1
    atexit.register(lambda: _leave(code))  # Registered first, so it runs after every library's own handler.
    try:
        app()
    except SystemExit as end:
        code = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise
    except PolarcoreError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")


def _leave(code: int) -> None:
    """Skip the interpreter's teardown, which aborts if it catches Prefect's server thread in native code."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)
