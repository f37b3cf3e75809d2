"""The measure stage: flicker in the delivered pictures, by block."""

from collections.abc import Iterator

import numpy as np

from polarcore.analysis.flicker import blink_frames, measure_flicker
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 3

BLOCK = 4 * layout.BLOCK  # long enough for the halo to cost little


def run(job: Job) -> None:
    store, label = job.store, job.label
    count = store.shape(layout.PAIRS, "time")[0]
    store.create(layout.measures(label), {"frame": count})
    rate, blocks = job.views[0].fps, []
    for start, stop in spans(count, BLOCK):
        key = make_key(VERSION, job.keys("enhance", *_with_halo(start, stop, rate)), count, rate)
        blocks.append(Block(str(start), key, measure_block, (store, label, start, stop, rate), (start, stop)))
    job.run("measure", blocks)


def measure_block(store: Store, label: str, start: int, stop: int, rate: float) -> None:
    (first, last), group = _with_halo(start, stop, rate), layout.result(label)
    present = store.read(layout.PAIRS, "source_index", first, last) >= 0
    outlines = _usable_outlines(store, group, first, last)
    traces = measure_flicker(_patches(store, group, first, last), outlines, present, rate)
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


def _patches(store: Store, group: str, start: int, stop: int) -> Iterator[np.ndarray]:
    for first in range(start - start % layout.PICTURE_CHUNK, stop, layout.PICTURE_CHUNK):
        yield from store.read(group, "patch", max(first, start), min(first + layout.PICTURE_CHUNK, stop))
