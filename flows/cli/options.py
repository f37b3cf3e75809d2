"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from polarcore.files import local_path
from polarcore.methods.registry import BUILT_IN


class Stereo(StrEnum):
    side_by_side = "side-by-side"
    anaglyph = "anaglyph"


def local_folder(given: Path | None) -> Path | None:
    return given and local_path(given)


Sessions = Annotated[
    list[Path],
    typer.Argument(
        metavar="SESSION...", help="Session files or folders, folders of sessions, or manifests.", readable=False
    ),
]
Out = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Folder for the results.", file_okay=False, callback=local_folder)
]
MethodOption = Annotated[
    str,
    typer.Option(
        "--method",
        metavar="METHOD",
        help="".join(f"{method.name}: {method.summary}. " for method in BUILT_IN.values())
        + "FILE.py:NAME or MODULE:NAME: a function of your own.",
    ),
]
Sweeps = Annotated[
    list[str] | None,
    typer.Option(
        "--sweep", metavar="KEY=A,B", help="Try each value under a label of its own. Repeat it for all combinations."
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting, as in iterations=3. May be repeated. An unknown key lists the known ones.",
    ),
]
Label = Annotated[
    str | None, typer.Option(metavar="NAME", help="Keep the results under this name instead of the method's.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. Default: one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this running Dask cluster.")]
KeepFrames = Annotated[
    bool,
    typer.Option("--keep-frames", help="Store whole frames, so that the source can go: up to 300 GB an hour at 720p."),
]
StereoOption = Annotated[Stereo | None, typer.Option("--stereo", help="Also write both views as one 3D video.")]
