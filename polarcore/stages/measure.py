"""The measure stage: flicker in the delivered pictures, by block."""

from collections.abc import Iterator

import numpy as np

from polarcore.analysis.flicker import measure_flicker
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 1

HALO = layout.PICTURE_CHUNK  # rows in which a block's first frames look for the frame before them
BLOCK = 4 * layout.BLOCK  # long enough for the halo to cost little
READ = 4 * layout.PICTURE_CHUNK


def run(job: Job) -> None:
    store, label = job.store, job.label
    count = store.shape(layout.PAIRS, "time")[0]
    store.create(layout.measures(label), {"frame": count})
    blocks = []
    for start, stop in spans(count, BLOCK):
        key = make_key(VERSION, job.keys("enhance", start - HALO, stop))
        blocks.append(Block(str(start), key, measure_block, (store, label, start, stop), (start, stop)))
    job.run("measure", blocks)


def measure_block(store: Store, label: str, start: int, stop: int) -> None:
    first, group = max(start - HALO, 0), layout.result(label)
    present = store.read(layout.PAIRS, "source_index", first, stop) >= 0
    traces = measure_flicker(_patches(store, group, first, stop), _usable_outlines(store, group, first, stop), present)
    store.write(layout.measures(label), start, **{name: values[start - first :] for name, values in traces.items()})


def _usable_outlines(store: Store, group: str, start: int, stop: int) -> np.ndarray:
    """Outlines in the patches' pixels; NaN where the lens is not enhanced, as when a hand covers it."""
    origins = store.read(group, "patch_origin", start, stop)[:, :, None, None]
    enhanced = store.read(group, "strength", start, stop)[:, None, :, None, None] > 0
    return np.where(enhanced, store.read(group, "outline", start, stop) - origins, np.nan)


def _patches(store: Store, group: str, start: int, stop: int) -> Iterator[np.ndarray]:
    for first in range(start, stop, READ):
        yield from store.read(group, "patch", first, min(first + READ, stop))
