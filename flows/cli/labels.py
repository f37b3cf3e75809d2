"""`polarcore add` and `polarcore remove`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import local_folder


def add(
    results: Annotated[
        Path, typer.Argument(metavar="DIR/NAME", help="A processed session's output folder.", callback=local_folder)
    ],
    folder: Annotated[Path, typer.Argument(help="Holds the videos, as left.* and right.*.", callback=local_folder)],
    label: Annotated[str, typer.Option(metavar="NAME", help="What to call them.")],
) -> None:
    """Make a label of videos that were made elsewhere.

    They are then measured, reported, scored and studied like any method's.
    """
    from polarcore.runs.adding import add_videos

    typer.echo(f"Added: {add_videos(results, folder, label, typer.echo)}\nReport: {results / 'report.html'}")


def remove(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="The --out folder of `process`, or a session in it.", callback=local_folder),
    ],
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A label to remove. May be repeated.")] = None,
    kept_frames: Annotated[
        bool,
        typer.Option("--kept-frames", help="Remove the frames that --keep-frames stored, if the footage is there."),
    ] = False,
) -> None:
    """Free all the space of a label, or of kept frames."""
    from polarcore.runs import removing

    if not label and not kept_frames:
        raise typer.BadParameter("say what to remove: --label NAME or --kept-frames")
    removing.remove(folder, label or (), kept_frames=kept_frames, tell=typer.echo)
