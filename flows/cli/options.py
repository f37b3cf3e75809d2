"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Method(StrEnum):
    temporal = "temporal"
    paper = "paper"
    reversal = "reversal"


class Stereo(StrEnum):
    side_by_side = "side-by-side"
    anaglyph = "anaglyph"


Sessions = Annotated[
    list[Path],
    typer.Argument(
        metavar="SESSION...", help="Session files or folders, folders of sessions, or manifests.", readable=False
    ),
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the results.", file_okay=False)]
MethodOption = Annotated[
    Method,
    typer.Option(
        "--method",
        help="temporal: ours. paper: Ye, Zhang and Yang's, frame by frame. reversal: only undo the lens's tint.",
        case_sensitive=False,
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
