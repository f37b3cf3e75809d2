"""The calibration file, and the summary for the terminal."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from polarcore.calibrate.fit import CameraFit, MatrixFit
from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.session.calibration import Calibration
from polarcore.session.typed import validate

HEADER = "# Written by polarcore calibrate."


def check_destination(path: Path) -> None:
    """Only an earlier calibration of ours may be replaced."""
    if path.is_dir():
        raise InputError(path, "is a folder; give --out a file name, such as calibration.yaml")
    if path.exists():
        with path.open("rb") as file:
            if HEADER.encode() not in file.read(100):
                raise InputError(path, "exists and was not written by polarcore calibrate; give --out another name")


def write_calibration(path: Path, fit: CameraFit, right: CameraFit | None = None) -> None:
    """Write what a session's `calibration:` key can name. `fit` holds for both cameras unless `right` is given."""
    check_destination(path)
    lines = [f"{HEADER} Matrices act on columns of linear RGB."]
    for key, camera in ({"left": fit, "right": right} if right else {"": fit}).items():
        values = _values(camera)
        validate(values, Calibration, path)
        lines += [f"{key}:"] if key else []
        lines += [_entry(name, value, "  " if key else "") for name, value in values.items()]
    write_text(path, "\n".join(lines) + "\n")


def _values(fit: CameraFit) -> dict[str, list]:
    values = {
        "t_g": fit.t_g.matrix.astype(float).round(4).tolist(),
        "t_b": fit.t_b.matrix.astype(float).round(4).tolist(),
    }
    if fit.response:
        values["response"] = fit.response.samples.astype(float).round(6).tolist()
    return values


def _entry(name: str, value: list, indent: str) -> str:
    return textwrap.fill(
        f"{name}: {value}", 120, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )


def summarise(fits: Mapping[str, CameraFit]) -> str:
    lines = []
    for camera, fit in fits.items():
        curve = "fitted to the grey patches" if fit.response else f"as tagged ({fit.shots[0].transfer})"
        lines += [camera, *_describe(fit.t_g), *_describe(fit.t_b), f"  Response curve: {curve}"]
        if not np.allclose(fit.exposures, 1):
            lines.append("  Exposures, from EXIF: " + " : ".join(f"{exposure:.3g}" for exposure in fit.exposures))
        lines += [f"  Warning: {warning}" for warning in fit.warnings]
    return "\n".join(lines)


def _describe(fit: MatrixFit) -> list[str]:
    clipped = f" ({(~fit.used).sum()} clipped, left out)" if not fit.used.all() else ""
    return [
        f"  {fit.name} passes {fit.passed:.0%}. Error in 8-bit levels: {fit.rms:.1f} RMS, "
        f"{fit.errors[fit.used].max():.1f} at worst, over {fit.used.sum()} patches{clipped}",
        *("    " + " ".join(f"{value:7.4f}" for value in row) for row in fit.matrix),
    ]
