"""One frame taken apart, after the paper's Figure 5."""

from pathlib import Path

import matplotlib
import numpy as np
import xarray
from matplotlib.figure import Figure

from polarcore.analysis.figures import WIDTH
from polarcore.analysis.traces import EYES
from polarcore.model.colour import Curve
from polarcore.store.datasets import open_layers


def layers_figure(path: Path | str, label: str | None = None, *, frame: int) -> Figure:
    """A row for each eye: composite, reflection, warped reflection, scale, transmission, eye and confidence.

    The pictures of light share one exposure. What the method has no part in is left out.
    """
    layers = open_layers(path, label, frame=frame)
    columns, glass = _columns(layers), layers.glass.values
    height = len(glass) * (WIDTH - 0.6) / len(columns) * glass.shape[1] / glass.shape[2] + 0.5
    figure = Figure((WIDTH, height), layout="compressed")
    for row, line in enumerate(figure.subplots(len(glass), len(columns), squeeze=False)):
        for letter, axes, (caption, pictures) in zip("abcdefg", line, columns.items(), strict=False):
            axes.imshow(np.where(glass[row, ..., None], pictures[row], 1).clip(0, 1), interpolation="none")
            axes.set(xticks=[], yticks=[], frame_on=False)
            if row == len(glass) - 1:
                axes.set_xlabel(f"({letter}) {caption}", fontsize=7)
        line[0].set_ylabel(f"{EYES[layers.eye.values[row]]} eye", fontsize=7)
    return figure


def _columns(layers: xarray.Dataset) -> dict[str, np.ndarray]:
    """RGB pictures (eye, v, u, rgb) by caption."""
    glass, scale = layers.glass.values, layers.scale.values.mean(-1)
    white = max(0.05, *(np.percentile(layers[name].values[glass], 99) / 0.9 for name in ("composite", "recovered")))

    def shown(name: str) -> np.ndarray:
        return np.array([Curve.named("srgb").to_code(light / np.float32(white)) for light in layers[name].values])

    seen = {"composite": shown("composite"), "reflection": shown("reflection")}
    found = {"transmission": shown("transmission"), "eye": shown("recovered")}
    if np.isnan(scale).all():
        return seen | found
    low, high = np.percentile(scale[glass], (1, 99))
    return {
        **seen,
        "warped\nreflection": shown("warped"),
        f"scale,\n{low:.2f} to {high:.2f}": _coloured((scale - low) / max(high - low, 1e-3)),
        **found,
        "confidence,\n0 to 1": _coloured(layers.confidence.values),
    }


def _coloured(values: np.ndarray) -> np.ndarray:
    return matplotlib.colormaps["viridis"](np.nan_to_num(values).clip(0, 1))[..., :3]
