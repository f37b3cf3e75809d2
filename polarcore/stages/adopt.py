"""Adopt: for a label whose videos were made elsewhere, take the place of `composite` by cutting patches from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.engine.keys import Label
from polarcore.enhance.painting import FADE, fade
from polarcore.errors import InputError
from polarcore.media.pixels import crop, to_rgb8
from polarcore.media.view import View
from polarcore.methods.registry import ADDED
from polarcore.store import layout
from polarcore.store.declared import Arrays
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows, row_traces

if TYPE_CHECKING:
    from polarcore.runs.job import Workspace

BLOCK_FRAMES = 2 * layout.BLOCK
RIM = 3
"""Pixels around the glass that a study shows of these videos, as far as our own painting reaches."""


def steps(job: Workspace) -> Iterator[Step]:
    """The job's views are the label's videos."""
    (plan,), store, group = job.results("estimate.plan"), job.store, layout.result(job.label)
    count, label, (x, y) = job.frame_count, Label(job.label), plan["patch_size"]
    arrays = Arrays(store, group, layout.PAINTED, {"frame": count, "y": y, "x": x})
    present = store.read(layout.PAIRS, "source_index") >= 0
    numbers = np.where(present, present.cumsum(0) - 1, -1)
    blocks = [
        Block(
            str(start),
            adopt_block,
            (store, label, job.views, numbers[start:stop], plan["patch_size"], start),
            **job.timeline(start - FADE, stop + FADE),
            sources=job.stamps_of(0, 1),
            writes=[arrays.frames(start, stop)],
            frames=(start, stop),
        )
        for start, stop in spans(count, BLOCK_FRAMES)
    ]
    yield Step("composite", blocks, [job.label_attributes(ADDED), arrays])
    traces = Arrays(store, group, [name for name in layout.TRACES if name != "strength"], {"frame": count})
    reads = [Read("track"), Read("pair")]
    block = Block("all", _write_traces, (store, label, traces.names, count), reads, writes=[traces.frames()])
    yield Step("composite.traces", [block], [traces])


STAGE = Stage("composite", steps, inputs=("ingest", "track", "pair", "estimate"), per_label=True)


def adopt_block(
    store: Store, label: str, videos: tuple[View, ...], numbers: np.ndarray, size: tuple[int, int], start: int
) -> None:
    """`numbers` (row, view) are the rows' frames in the videos; -1 where there is none."""
    first, stop = max(start - FADE, 0), start + len(numbers)
    strength = fade(read_rows(store, first, stop + FADE).paintable)[start - first : stop - first]
    footage = read_footage(store, read_rows(store, start, stop), size)
    patch, origin = np.zeros((len(numbers), 2, *size[::-1], 4), np.uint8), np.zeros((len(numbers), 2, 2), np.int32)
    for view, video in enumerate(videos):
        rows = {int(number): row for row, number in enumerate(numbers[:, view]) if number >= 0}
        for number, planes in video.frames(min(rows, default=0), max(rows, default=-1) + 1):
            row = rows.pop(number)
            origin[row, view] = x, y = footage.shot(row, view).origin
            lenses = footage.outlines[row, view][footage.usable[row]] - (x, y)
            patch[row, view, ..., :3] = to_rgb8(crop(planes, video.format, x, y, *size), video.format)
            patch[row, view, ..., 3] = _cover(lenses, size)
        if rows:
            raise InputError(video.path, f"frame {min(rows)} is damaged")
    store.write(
        layout.result(label), start, patch=patch, patch_origin=origin, outline=footage.outlines, strength=strength
    )


def _cover(lenses: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    alpha, polygons = np.zeros(size[::-1], np.uint8), list(lenses.round().astype(np.int32))
    return cv2.polylines(cv2.fillPoly(alpha, polygons, (255,)), polygons, True, (255,), 2 * RIM) if polygons else alpha


def _write_traces(store: Store, label: str, names: list[str], count: int) -> None:
    unknown = dict.fromkeys(names, np.full((count, 2), np.nan))
    store.write(layout.result(label), 0, **unknown | row_traces(read_rows(store, 0, count)))
