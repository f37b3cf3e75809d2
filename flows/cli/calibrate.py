"""`polarcore calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def calibrate(
    bare: Annotated[Path, typer.Argument(help="Photo or clip of a 24-patch chart, with no filter.")],
    filtered: Annotated[Path, typer.Argument(help="The same, through the camera's filter.")],
    both: Annotated[Path, typer.Argument(help="The same, through the filter and the lens that it sees through.")],
    right: Annotated[
        tuple[Path, Path, Path] | None,
        typer.Option(
            metavar="BARE FILTERED BOTH", help="The right camera's shots; the first three are then the left's."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The calibration file to write.")] = Path("calibration.yaml"),
    response: Annotated[bool, typer.Option(help="Fit the response curve to the grey patches.")] = True,
) -> None:
    """Measure the filters from three shots of a colour chart."""
    from polarcore.calibrate.fit import fit_camera
    from polarcore.calibrate.output import check_destination, summarise, write_calibration
    from polarcore.calibrate.picture import save_picture

    out = out.expanduser()
    check_destination(out)
    shots = (
        {"Left camera": (bare, filtered, both), "Right camera": right}
        if right
        else {"Both cameras": (bare, filtered, both)}
    )
    fits = {camera: fit_camera(*paths, response=response) for camera, paths in shots.items()}
    picture = out.with_name(f"{out.name}.png")
    write_calibration(out, *fits.values())
    save_picture(picture, fits)
    typer.echo(summarise(fits))
    typer.echo(f"Wrote {out} and {picture}. To use it, add this to a session file or to a manifest's defaults:")
    typer.echo(f"calibration: {json.dumps(str(out.absolute()), ensure_ascii=False)}")
