"""Reading the store by rows of the pairing table, with dropped frames bridged."""

from dataclasses import dataclass

import numpy as np

from polarcore.engine.blocks import spans
from polarcore.enhance.footage import Footage, cut_to_glasses
from polarcore.glasses.picture import Shot
from polarcore.glasses.stretches import stretches
from polarcore.glasses.tracker import Status, paintable
from polarcore.media.pixels import PixelFormat
from polarcore.store import layout
from polarcore.store.layout import PLANES
from polarcore.store.store import Store

LONGEST_BRIDGE = 2  # frames dropped in a row whose neighbours may still stand in
UNPAIRED = 4  # the status that follows the tracker's


@dataclass(frozen=True)
class Rows:
    """The tracks of both views on the common timeline."""

    source_index: np.ndarray  # (frame, view), with stand-ins for dropped frames; -1 for none
    borrowed: np.ndarray  # (frame, view): rows by which the stand-in is later
    outlines: np.ndarray  # (frame, view, lens, point, xy)
    status: np.ndarray  # (frame, lens), the worse of the two views'
    confidence: np.ndarray  # (frame, lens), likewise

    @property
    def paintable(self) -> np.ndarray:
        return paintable(self.status, self.confidence)


def bridge(source_index: np.ndarray) -> np.ndarray:
    """For each row and view, how many rows away the frame is that stands in for a dropped one."""
    borrowed = np.zeros(source_index.shape, int)
    for view in (0, 1):
        for gap in stretches(source_index[:, view] < 0):
            if len(gap) <= LONGEST_BRIDGE and gap.start > 0 and gap.stop < len(source_index):
                borrowed[gap, view] = [-1, 1][: len(gap)]
    return borrowed


def read_rows(store: Store, start: int, stop: int) -> Rows:
    first = max(start - LONGEST_BRIDGE, 0)
    index = store.read(layout.PAIRS, "source_index", first, stop + LONGEST_BRIDGE)
    borrowed = bridge(index)
    index = np.take_along_axis(index, np.arange(len(index))[:, None] + borrowed, 0)[start - first : stop - first]

    def tracked(name: str, missing: float) -> np.ndarray:
        return np.stack([_gather(store, layout.track(view), name, index[:, view], missing) for view in (0, 1)], 1)

    status, confidence = tracked("status", UNPAIRED).max(1), tracked("confidence", 0).min(1)
    return Rows(index, borrowed[start - first : stop - first], tracked("outline", np.nan), status, confidence)


def row_traces(rows: Rows) -> dict[str, np.ndarray]:
    """The traces that are the same for every method."""
    bridged = np.repeat(rows.borrowed.any(1, keepdims=True), 2, 1)
    return {"status": rows.status, "tracking_confidence": rows.confidence, "bridged": bridged}


def _gather(store: Store, group: str, name: str, index: np.ndarray, missing: float) -> np.ndarray:
    present = index >= 0
    first, last = (index[present].min(), index.max()) if present.any() else (0, 0)
    values = store.read(group, name, first, last + 1)[np.maximum(index - first, 0)]
    values[~present] = missing
    return values


def read_footage(store: Store, rows: Rows, patch_size: tuple[int, int]) -> Footage:
    """The rows' pictures, cut to `patch_size` around the glasses."""
    views = [
        _read_shots(store, view, rows.source_index[:, view], rows.outlines[:, view], patch_size) for view in (0, 1)
    ]
    return Footage(
        list(zip(*views, strict=True)), rows.outlines, rows.paintable, rows.borrowed, rows.status == Status.COVERED
    )


def _read_shots(
    store: Store, view: int, index: np.ndarray, outlines: np.ndarray, size: tuple[int, int]
) -> list[Shot | None]:
    group = layout.source(view)
    format = PixelFormat(**store.attrs(group)["format"])
    origins = _gather(store, group, "origin", index, 0)
    shots: list[Shot | None] = []
    # A few at a time, since the windows are larger than the patches.
    for start, stop in spans(len(index), 64):
        planes = [_gather(store, group, name, index[start:stop], 0) for name in PLANES]
        for k in range(start, stop):
            shot = Shot(tuple(plane[k - start] for plane in planes), format, tuple(origins[k].tolist()))
            shots.append(cut_to_glasses(shot, outlines[k], size) if index[k] >= 0 else None)
    return shots
