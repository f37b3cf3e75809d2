"""A session's figures for papers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from polarcore.analysis.figures import picture_grid, save_figure, spectrum_figure, trace_figure
from polarcore.analysis.folder import FILES, stores_by_name
from polarcore.analysis.layers_figure import layers_figure
from polarcore.analysis.panels import panels_for
from polarcore.analysis.player import cut_picture, source_pictures
from polarcore.analysis.scores import truth_session
from polarcore.analysis.traces import read_traces
from polarcore.errors import InputError, PolarcoreError
from polarcore.media.view import open_view
from polarcore.store import layout
from polarcore.store.patches import read_patches, render_patches
from polarcore.store.store import Store

REVERSAL = "reversal"  # can be shown without having been processed
SOURCE, TRUTH = "source ", "truth "  # The space keeps them apart from labels of those names.


def write_figures(
    store: Store, suffix: str, frame: int | None = None, labels: Sequence[str] | None = None, truth: bool = False
) -> Path:
    """Write every plot, its spectrum, the comparison and the layers, as "svg" or "pdf". Returns their folder."""
    folder = store.path.parent / FILES / "figures"
    comparison = comparison_figure(store.path.parent, frame=frame, labels=labels, truth=truth)
    save_figure(comparison, folder / f"comparison.{suffix}")
    results = [read_traces(store, label) for label in labels or store.labels() if label in store.labels()]
    for panel in panels_for(results) if results else ():
        save_figure(trace_figure(results, panel.trace), folder / f"{panel.trace}.{suffix}")
        save_figure(spectrum_figure(results, panel.trace), folder / f"{panel.trace}_spectrum.{suffix}")
    for traces in results:
        at = _middle_frame(store, traces.label) if frame is None else frame
        if (traces.values["status"][at] == 0).any():
            save_figure(layers_figure(store.path, traces.label, frame=at), folder / f"layers_{traces.label}.{suffix}")
    return folder


def comparison_figure(
    *folders: Path | str, frame: int | None = None, labels: Sequence[str] | None = None, truth: bool = False
) -> Figure:
    """The source and results side by side, after the paper's Figure 7.

    One session gives a row for each camera, several a row each. `frame` defaults to the middle enhanced one.
    `labels` are the columns in order, by default "reversal" and then all. `truth` adds a simulated session's.
    """
    stores = stores_by_name(*folders)
    known = list(dict.fromkeys([REVERSAL, *(label for store in stores.values() for label in store.labels())]))
    labels = [labels] if isinstance(labels, str) else labels or known
    if unknown := [label for label in labels if label not in known]:
        raise PolarcoreError(f"there is no label {unknown[0]!r}; choose from {', '.join(known)}")
    views = {f"{side} camera": view for view, side in enumerate(layout.VIEWS)} if len(stores) == 1 else {"": 0}
    rows = {title or name: (store, view) for name, store in stores.items() for title, view in views.items()}
    if truth and not any(map(truth_session, stores.values())):
        raise PolarcoreError("a truth column needs a simulated session, with its truth/ folder where it was processed")
    pictures = {title: _row(store, view, frame, labels, truth) for title, (store, view) in rows.items()}
    return picture_grid(pictures, [SOURCE, *labels, *[TRUTH] * truth])


def _row(store: Store, view: int, frame: int | None, labels: Sequence[str], truth: bool) -> dict[str, np.ndarray]:
    own = store.labels()
    like = next((label for label in labels if label in own), own[0])
    frame = _middle_frame(store, like) if frame is None else frame
    source_frame = store.read(layout.PAIRS, "source_index", frame, frame + 1)[:, view]
    if frame < 0 or not (source_frame >= 0).any():
        raise InputError(store.path.parent, f"the {layout.VIEWS[view]} camera has no frame {frame}")
    row = {label: read_patches(store, label, frame, frame + 1)[0, view, ..., :3] for label in labels if label in own}
    if REVERSAL in labels and REVERSAL not in row:
        row[REVERSAL] = render_patches(store, like, REVERSAL, frame, frame + 1)[0][0, view, ..., :3]
    origin = store.read(layout.result(like), "patch_origin", frame, frame + 1)[:, view]
    height, width = store.shape(layout.result(like), "patch")[2:4]
    row[SOURCE] = next(source_pictures(store, view, source_frame, origin, (width, height)))
    if truth and (session := truth_session(store)):
        video = open_view(session / "truth" / f"{layout.VIEWS[view]}.mp4")
        row[TRUTH] = cut_picture(next(video.frames(source_frame[0])).planes, video.format, origin[0], (width, height))
    return row


def _middle_frame(store: Store, label: str) -> int:
    paired = (store.read(layout.PAIRS, "source_index") >= 0).all(1)
    strength = np.where(paired, store.read(layout.result(label), "strength").min(1), -1)
    frames = np.flatnonzero(strength == strength.max())
    return int(frames[len(frames) // 2])
