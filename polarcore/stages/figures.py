"""A session's figures for papers. They sit among the stages because the comparison may have to render a reversal."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from polarcore.analysis.figures import picture_grid, save_figure, spectrum_figure, trace_figure
from polarcore.analysis.folder import FILES, stores_by_name
from polarcore.analysis.panels import PANELS
from polarcore.analysis.player import source_pictures
from polarcore.analysis.traces import read_traces
from polarcore.errors import InputError
from polarcore.stages.enhance import render_patches
from polarcore.store import layout
from polarcore.store.store import Store


def write_figures(store: Store, suffix: str, frame: int | None = None) -> Path:
    """Write every plot, its spectrum and the comparison, as "svg" or "pdf". Returns their folder."""
    folder = store.path.parent / FILES / "figures"
    results = [read_traces(store, label) for label in store.labels()]
    save_figure(comparison_figure(store.path.parent, frame=frame), folder / f"comparison.{suffix}")
    for panel in PANELS:
        save_figure(trace_figure(results, panel.trace), folder / f"{panel.trace}.{suffix}")
        save_figure(spectrum_figure(results, panel.trace), folder / f"{panel.trace}_spectrum.{suffix}")
    return folder


def comparison_figure(*folders: Path | str, frame: int | None = None) -> Figure:
    """Source, reversal and results side by side, after the paper's Figure 7.

    One session gives a row for each camera, several a row each. `frame` defaults to the middle enhanced one.
    """
    stores = stores_by_name(*folders)
    if len(stores) == 1:
        (store,) = stores.values()
        return picture_grid({f"{name} camera": _row(store, view, frame) for view, name in enumerate(layout.VIEWS)})
    return picture_grid({name: _row(store, 0, frame) for name, store in stores.items()})


def _row(store: Store, view: int, frame: int | None) -> dict[str, np.ndarray]:
    labels = store.labels()
    frame = _middle_frame(store, labels[0]) if frame is None else frame
    source_frame = store.read(layout.PAIRS, "source_index", frame, frame + 1)[:, view]
    if frame < 0 or not (source_frame >= 0).any():
        raise InputError(store.path.parent, f"the {layout.VIEWS[view]} camera has no frame {frame}")
    patches, origins = render_patches(store, labels[0], "reversal", frame, frame + 1)
    height, width = patches.shape[2:4]
    return {
        "source": next(source_pictures(store, view, source_frame, origins[:, view], (width, height))),
        "reversal": patches[0, view, ..., :3],
        **{label: store.read(layout.result(label), "patch", frame, frame + 1)[0, view, ..., :3] for label in labels},
    }


def _middle_frame(store: Store, label: str) -> int:
    paired = (store.read(layout.PAIRS, "source_index") >= 0).all(1)
    strength = np.where(paired, store.read(layout.result(label), "strength").min(1), -1)
    frames = np.flatnonzero(strength == strength.max())
    return int(frames[len(frames) // 2])
