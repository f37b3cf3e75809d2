"""`polarcore simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from .bar import progress_bar
from .options import local_folder


def simulate(
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="DIR", help="A new folder for the session.", file_okay=False, callback=local_folder
        ),
    ],
    face: Annotated[Path | None, typer.Option(help="A frontal photo or clip.", show_default="a drawn face")] = None,
    room: Annotated[Path | None, typer.Option(help="A picture or .hdr panorama.", show_default="a drawn room")] = None,
    seed: Annotated[int | None, typer.Option(help="Varies the face, room, glasses and motion.")] = None,
    frames: Annotated[int | None, typer.Option(help="Frames in each view.", show_default="60")] = None,
    scene: Annotated[Path | None, typer.Option(help="Start from this scene file, such as a truth/scene.json.")] = None,
    random: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Start from random scene N: other glasses, light and cameras."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Change the scene, as in glare=2 or lens=flat. May be repeated."
        ),
    ] = None,
) -> None:
    """Render a session from a simulated rig, with its truth."""
    from polarcore.simulate.record import write_session
    from polarcore.simulate.request import requested_scene

    chosen = requested_scene(scene, overrides or [], random=random, face=face, room=room, seed=seed, frames=frames)
    with progress_bar("Simulating") as progress:
        write_session(chosen, out.expanduser(), progress)
    typer.echo(f"Simulated session: {out}")
