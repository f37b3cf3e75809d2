"""The picture of a calibration: where the patches were read, how well the matrices predict them, and the curve."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from polarcore.calibrate.fit import CameraFit, MatrixFit
from polarcore.calibrate.shots import ChartShot
from polarcore.files import atomic
from polarcore.model.colour import Curve

SHOT_NAMES = ("Bare", "Filter", "Filter and lens")


def save_picture(path: Path, fits: Mapping[str, CameraFit]) -> None:
    """Two rows for each camera."""
    figure = Figure(figsize=(13, 7 * len(fits)), layout="constrained")
    for part, (camera, fit) in zip(figure.subfigures(len(fits), squeeze=False).flat, fits.items(), strict=True):
        part.suptitle(camera, fontweight="bold")
        above, below = part.subplots(2, 3)
        for axes, name, shot in zip(above, SHOT_NAMES, fit.shots, strict=True):
            _draw_shot(axes, name, shot)
        _draw_response(below[0], fit)
        _draw_errors(below[1], fit.t_g)
        _draw_errors(below[2], fit.t_b)
    with atomic(path) as temporary:
        figure.savefig(temporary, format="png", dpi=100)


def _draw_shot(axes: Axes, name: str, shot: ChartShot) -> None:
    corners = shot.chart.corners
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    margin = 0.12 * (high - low)
    (left, top), (right, bottom) = np.maximum(low - margin, 0).astype(int), (high + margin).astype(int)
    axes.imshow(shot.image[top:bottom, left:right])
    colours = ["red" if clipped else "white" for clipped in shot.chart.clipped]
    axes.add_collection(PolyCollection(corners - (left, top), facecolors="none", edgecolors=colours))
    axes.set_title(f"{name}: {shot.path.name[-32:]}\nred squares are clipped", parse_math=False)
    axes.set_axis_off()


def _draw_response(axes: Axes, fit: CameraFit) -> None:
    code = np.linspace(0, 1, 256)
    transfer = fit.shots[0].transfer
    axes.plot(255 * code, Curve.named(transfer).to_light(code), "--", color="grey", label=f"as tagged ({transfer})")
    if fit.response:
        axes.plot(255 * code, fit.response.to_light(code), label="from the grey patches")
    axes.set(title="Response curve", xlabel="code value", ylabel="linear light")
    axes.legend()


def _draw_errors(axes: Axes, fit: MatrixFit) -> None:
    axes.imshow(fit.measured.reshape(4, 6, 3))
    for patch, (row, column) in enumerate(np.ndindex(4, 6)):
        axes.add_patch(Rectangle((column - 0.3, row - 0.3), 0.6, 0.6, color=fit.predicted[patch]))
        text = f"{fit.errors[patch]:.1f}" if fit.used[patch] else "left\nout"
        ink = "black" if fit.predicted[patch, 1] > 0.5 else "white"
        axes.text(column, row, text, color=ink, ha="center", va="center")
    axes.set_title(f"{fit.name}: {fit.rms:.1f} levels RMS\nmeasured outside, predicted inside")
    axes.set_axis_off()
