"""One frame taken apart, after the paper's Figure 5."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from polarcore.analysis.figures import picture_grid
from polarcore.analysis.traces import EYES
from polarcore.model.colour import Curve
from polarcore.store.datasets import open_layers

_LIGHT = {
    "composite": "composite",
    "reflection": "reflection",
    "warped": "warped reflection",
    "transmission": "transmission",
    "recovered": "eye",
}


def layers_figure(path: Path | str, label: str | None = None, *, frame: int) -> Figure:
    """A row for each eye: composite, reflection, warped reflection, scale, transmission, eye and confidence.

    The pictures of light share one exposure. What the method has no part in is left out.
    """
    layers = open_layers(path, label, frame=frame)
    glass, scale = layers.glass.values, layers.scale.values.mean(-1)
    white = max(np.percentile(layers[name].values[glass], 99) / 0.9 for name in ("composite", "recovered"))
    columns = {title: _shown(layers[name].values / max(white, 0.05)) for name, title in _LIGHT.items()}
    order = list(columns)
    if np.isfinite(scale).any():
        low, high = np.percentile(scale[glass], (1, 99))
        columns[title := f"scale, {low:.2f} to {high:.2f}"] = _coloured((scale - low) / max(high - low, 1e-3))
        columns["confidence, 0 to 1"] = _coloured(layers.confidence.values)
        order = [*order[:3], title, *order[3:], "confidence, 0 to 1"]
    else:
        order.remove(_LIGHT["warped"])
    rows = {
        f"{EYES[eye]} eye": {
            title: np.where(glass[row, ..., None], each[row], 1).clip(0, 1) for title, each in columns.items()
        }
        for row, eye in enumerate(layers.eye.values)
    }
    return picture_grid(rows, order)


def _shown(light: np.ndarray) -> np.ndarray:
    return np.array([Curve.named("srgb").to_code(picture.astype(np.float32)) for picture in light])


def _coloured(values: np.ndarray) -> np.ndarray:
    return matplotlib.colormaps["viridis"](np.nan_to_num(values).clip(0, 1))[..., :3]
