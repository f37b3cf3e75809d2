"""The measure stage: flicker in the delivered pictures, by block."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from polarcore.analysis.flicker import blink_frames, measure_flicker
from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.engine.keys import Label
from polarcore.store import layout
from polarcore.store.declared import Arrays
from polarcore.store.patches import read_patches
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Workspace

BLOCK = 2 * layout.BLOCK  # long enough for the halo to cost little
_HELD = 4 * layout.PICTURE_CHUNK  # patches in memory at once


def steps(job: Workspace) -> Iterator[Step]:
    store, group, count = job.store, layout.measures(job.label), job.frame_count
    arrays = Arrays(store, group, [*layout.variables(group)], {"frame": count})
    rate, blocks = store.attrs(layout.source(0))["fps"], []
    for start, stop in spans(count, BLOCK):
        read = _with_halo(start, stop, rate)
        blocks.append(
            Block(
                str(start),
                measure_block,
                (store, Label(job.label), start, stop, rate),
                **job.timeline(*read, Read("estimate.pool"), Read("separate", read), Read("composite", read)),
                writes=[arrays.frames(start, stop)],
                frames=(start, stop),
            )
        )
    yield Step("measure", blocks, [arrays])


STAGE = Stage("measure", steps, inputs=("ingest", "track", "pair", "estimate", "separate", "composite"), per_label=True)


def measure_block(store: Store, label: str, start: int, stop: int, rate: float) -> None:
    (first, last), group = _with_halo(start, stop, rate), layout.result(label)
    present = store.read(layout.PAIRS, "source_index", first, last) >= 0
    outlines = _usable_outlines(store, group, first, last)
    traces = measure_flicker(_patches(store, label, first, last), outlines, present, rate)
    own = slice(start - first, stop - first)
    store.write(layout.measures(label), start, **{name: values[own] for name, values in traces.items()})


def _with_halo(start: int, stop: int, rate: float) -> tuple[int, int]:
    reach = blink_frames(rate)
    return max(start - reach - 1, 0), stop + reach


def _usable_outlines(store: Store, group: str, start: int, stop: int) -> np.ndarray:
    """Outlines in the patches' pixels; NaN where the lens is not enhanced, or is fading as it is meant to."""
    origins = store.read(group, "patch_origin", start, stop)[:, :, None, None]
    enhanced = store.read(group, "strength", start, stop)[:, None, :, None, None] >= 1
    return np.where(enhanced, store.read(group, "outline", start, stop) - origins, np.nan)


def _patches(store: Store, label: str, start: int, stop: int) -> Iterator[np.ndarray]:
    for first in range(start - start % _HELD, stop, _HELD):
        yield from read_patches(store, label, max(first, start), min(first + _HELD, stop))
