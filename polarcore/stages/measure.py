"""The measure stage: flicker and the faults of the delivered pictures, by block."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from polarcore.analysis.flicker import FlickerMeter, blink_frames
from polarcore.analysis.picture_quality import PictureMeter
from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.engine.keys import Label
from polarcore.media.pixels import to_rgb8
from polarcore.store import layout
from polarcore.store.declared import Arrays
from polarcore.store.patches import read_patches, stored_patch_size, stored_rig
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows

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
    see_through = store.attrs(group)["see_through"]
    flicker, picture = (
        FlickerMeter(outlines, present, see_through, rate),
        PictureMeter(outlines, present, see_through, first),
    )
    for frame, (patches, sources) in enumerate(_pictures(store, label, first, first + len(present))):
        flicker.add(frame, patches, sources)
        picture.add(frame, patches, sources)
    own = slice(start - first, stop - first)
    traces = {name: values[own] for name, values in (flicker.traces() | picture.traces()).items()}
    store.write(layout.measures(label), start, eye_confidence=_confidence(store, group, start, stop), **traces)


def _with_halo(start: int, stop: int, rate: float) -> tuple[int, int]:
    reach = blink_frames(rate)
    return max(start - reach - 1, 0), stop + reach


def _usable_outlines(store: Store, group: str, start: int, stop: int) -> np.ndarray:
    """Outlines in the patches' pixels; NaN where the lens is not enhanced, or is fading as it is meant to."""
    origins = store.read(group, "patch_origin", start, stop)[:, :, None, None]
    enhanced = store.read(group, "strength", start, stop)[:, None, :, None, None] >= 1
    return np.where(enhanced, store.read(group, "outline", start, stop) - origins, np.nan)


def _pictures(store: Store, label: str, start: int, stop: int) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """Each frame's patches, and what the cameras recorded there."""
    size = stored_patch_size(store, label)
    for first in range(start - start % _HELD, stop, _HELD):
        first, last = max(first, start), min(first + _HELD, stop)
        footage = read_footage(store, read_rows(store, first, last), size)
        for patches, shots in zip(read_patches(store, label, first, last, footage), footage.shots, strict=True):
            yield (
                patches,
                [
                    to_rgb8(shot.planes, shot.format) if shot else patch
                    for shot, patch in zip(shots, patches, strict=True)
                ],
            )


def _confidence(store: Store, group: str, start: int, stop: int) -> np.ndarray:
    """The mean over each glass; NaN where the lens is not enhanced, and for videos made elsewhere."""
    strength = store.read(group, "strength", start, stop)
    if "confidence" not in store.names(group):
        return np.full_like(strength, np.nan)
    fields, grids = store.read(group, "confidence", start, stop), stored_rig(store.attrs(group)).optics.grids
    means = np.column_stack([fields[:, eye, grid.glass].mean(1) / 255 for eye, grid in enumerate(grids)])
    return np.where(strength > 0, means, np.nan)
