"""`polarcore demo`."""

import shlex
from pathlib import Path

import typer

from .bar import progress_bar
from .options import Out


def demo(out: Out = Path("demo")) -> None:
    """Simulate a capture, process it, and show before and after."""
    from polarcore.runs.options import Options
    from polarcore.runs.remake import remake_reports
    from polarcore.simulate.demo import SCENE, write_before_and_after
    from polarcore.simulate.record import holds_scene, write_session

    from ..local import process_here

    out = out.expanduser()
    session, results = out / "simulated", out / "results"
    if not holds_scene(session, SCENE):
        typer.echo(f"Simulating {SCENE.frames / SCENE.fps:g} seconds of footage in {session}")
        with progress_bar("Simulating") as progress:
            write_session(SCENE, session, progress)
    options = Options.parse("temporal")
    (outcome,) = process_here([session], results, options)
    if outcome.error or outcome.folder is None:
        raise typer.Exit(1)
    index = remake_reports(results)
    picture = out / "before-after.png"
    write_before_and_after(session, outcome.folder / options.label, picture)
    typer.echo(f"Before and after: {picture}\nVideos: {outcome.folder / options.label}\nReport: {index}")
    typer.echo(f"To watch it run live: polarcore live {shlex.quote(str(session))} --loop")
