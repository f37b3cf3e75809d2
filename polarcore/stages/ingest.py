"""Ingest: decode each view once, follow the glasses, and store a window around them in the source's own planes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from polarcore.engine.blocks import Block, Stage, Step, spans
from polarcore.glasses.find import frame_range
from polarcore.glasses.follow import Follower, Target
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import Rim, pose_from_outlines
from polarcore.media.pixels import luma
from polarcore.media.view import View
from polarcore.store import layout
from polarcore.store.declared import Arrays, Attributes
from polarcore.store.layout import PLANES
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Job

BLOCK_FRAMES = 512
PAIRING_MARGIN = 10.0
"""Seconds that are read on each side of the session's start and end."""
ROOM = 1.2
"""The window is enlarged when it is less than this many times the glasses' width or height."""
GROWTH = np.array([1.4, 2.0])
"""An enlarged window, in the largest width and height that the glasses reached."""
ROWS = ("timestamp", "decoded", "centre", "axis", "upright", "thumbnail", "origin")

Plan = dict[str, Any]


def steps(job: Job) -> Iterator[Step]:
    (survey,) = job.results("survey")
    plan = {name: survey[name] for name in ("rim", "targets", "window")}
    if (results := job.recall(trial := _step(job, plan, trial=True))) is None:
        yield trial
        results = job.results("ingest")
    # Nothing more is done unless the wearer came closer than the survey saw.
    needed = np.max([result["span"] for result in results], axis=0)
    if (ROOM * needed > plan["window"]).any():
        plan["window"] = np.maximum(plan["window"], 16 * np.ceil(GROWTH * needed / 16)).astype(int).tolist()
    yield _step(job, plan)
    yield Step("ingest.note", states=[Attributes(job.store, layout.ROOT, {"ingest_plan": {"window": plan["window"]}})])


STAGE = Stage("ingest", steps, inputs=("survey",))


def _step(job: Job, plan: Plan, *, trial: bool = False) -> Step:
    blocks, states = list[Block](), list[Arrays | Attributes]()
    for index, view in enumerate(job.views):
        group, (width, height) = layout.source(index), map(min, plan["window"], (view.width, view.height))
        chroma_y, chroma_x = view.format.plane_shapes(width, height)[1]
        sizes = {
            "source_frame": len(view.timestamps),
            "y": height,
            "x": width,
            "chroma_y": chroma_y,
            "chroma_x": chroma_x,
        }
        arrays = Arrays(job.store, group, (*ROWS, *PLANES), sizes, dict.fromkeys(PLANES, view.format.dtype))
        attrs = {"width": view.width, "height": view.height, "fps": view.fps, "format": asdict(view.format)}
        states += [arrays, Attributes(job.store, group, attrs)]
        task = {"window": (width, height), "rim": plan["rim"], "target": plan["targets"][index]}
        blocks += _view_blocks(job, index, task, arrays)
    return Step("ingest", blocks, states, trial=trial)


def _view_blocks(job: Job, index: int, shared: dict[str, Any], arrays: Arrays) -> Iterator[Block]:
    view, session = job.views[index], job.session
    first, last = 0, len(view.timestamps)
    if index == 0 or session.offset is not None:
        first, last = frame_range(view, session, index, PAIRING_MARGIN)
    for start, stop in block_spans(view):
        drawn = {
            fix.frame: fix.lenses for fix in session.corrections if fix.view == index and start <= fix.frame < stop
        }
        yield Block(
            f"{layout.source(index)}-{start}",
            ingest_block,
            (job.store, index, view, start, stop, shared | {"wanted": start < last and stop > first}, drawn),
            sources=job.stamps_of(index),
            writes=[arrays.frames(start, stop)],
            frames=(start, stop),
            view=index,
        )


def block_spans(view: View) -> list[tuple[int, int]]:
    """Long blocks that start on a chunk soon after a keyframe, since a seek decodes from that keyframe."""
    count, keyframes, starts = len(view.timestamps), np.union1d([0], view.keyframes), [0]
    while count - starts[-1] > 1.5 * BLOCK_FRAMES:
        options = starts[-1] + np.arange(3 * BLOCK_FRAMES // 4, 3 * BLOCK_FRAMES // 2, layout.BLOCK)
        wasted = options - keyframes[np.searchsorted(keyframes, options, side="right") - 1]
        start = options[wasted.argmin()]
        if wasted.min() > BLOCK_FRAMES // 4:  # Keyframes are rare: go on to the next.
            start = -(-keyframes[keyframes > options[0]].min(initial=count) // layout.BLOCK) * layout.BLOCK
        if start >= count:
            break
        starts.append(int(start))
    return list(zip(starts, [*starts[1:], count], strict=True))


def ingest_block(
    store: Store, index: int, view: View, start: int, stop: int, task: dict[str, Any], drawn: dict[int, Any]
) -> dict[str, Any]:
    """Store one view's frames. Returns the largest span (width, height) of the glasses among them.

    The window is steered by those of the `drawn` outlines that it would otherwise miss.
    """
    span, origins = _store_windows(store, index, view, start, stop, task, {})
    points = {frame: np.concatenate(lenses) - origins[frame - start] for frame, lenses in drawn.items()}
    missed = {frame: drawn[frame] for frame, at in points.items() if ((at < 0) | (at >= task["window"])).any()}
    if missed:
        span, _ = _store_windows(store, index, view, start, stop, task, missed)
    span = np.max([span, *(np.ptp(points[frame], axis=0) for frame in missed)], axis=0)
    return {"span": span.tolist(), "format": asdict(view.format), "size": (view.width, view.height), "fps": view.fps}


def _store_windows(
    store: Store, index: int, view: View, start: int, stop: int, task: dict[str, Any], drawn: dict[int, Any]
) -> tuple[np.ndarray, np.ndarray]:
    rim = Rim.from_json(task["rim"])
    follower, span = Follower(rim, Target.from_json(task["target"])), np.zeros(2)
    seeds = {frame: pose_from_outlines(rim, lenses) for frame, lenses in drawn.items()}
    batches = _batches(view, start, stop if task["wanted"] else start)
    rows, group = _blank_rows(view, start, stop), layout.source(index)
    piece = max(layout.PICTURE_CHUNK, *(store.array(group, name).frames_per_file for name in PLANES))
    for first, last in spans(stop - start, piece):
        shapes = view.format.plane_shapes(*task["window"])
        planes = [np.zeros((last - first, *shape), view.format.dtype) for shape in shapes]
        for batch in filter(None, islice(batches, piece // layout.PICTURE_CHUNK)):
            known = {k: seeds[frame] for k, frame in enumerate(batch) if frame in seeds}
            poses, present = follower.follow(list(batch.values()), known)
            for (frame, shot), pose, seen in zip(batch.items(), poses, present, strict=True):
                window = shot.window(pose[0], task["window"])
                _fill_row(rows, frame - start, shot, pose if seen else None, window.origin)
                for stored, plane in zip(planes, window.planes, strict=True):
                    stored[frame - start - first] = plane
            if follower.found:
                span = np.maximum(span, np.ptp(rim.outlines(poses[-1]).reshape(-1, 2), axis=0))
        store.write(group, start + first, **dict(zip(PLANES, planes, strict=True)))
    store.write(group, start, **rows)
    return span, rows["origin"]


def _batches(view: View, start: int, stop: int) -> Iterator[dict[int, Shot]]:
    """The frames that decode, by number, for each short stretch of the range in turn."""
    batch: dict[int, Shot] = {}
    end = start + layout.PICTURE_CHUNK
    for frame, planes in view.frames(start, stop):
        while frame >= end:
            yield batch
            batch, end = {}, end + layout.PICTURE_CHUNK
        batch[frame] = Shot(planes, view.format)
    yield batch


def _blank_rows(view: View, start: int, stop: int) -> dict[str, np.ndarray]:
    count, sizes = stop - start, layout.FIXED_SIZES
    return {
        "timestamp": view.timestamps[start:stop],
        "decoded": np.zeros(count, bool),
        "origin": np.zeros((count, 2), np.int32),
        "thumbnail": np.zeros((count, sizes["thumbnail_y"], sizes["thumbnail_x"]), np.uint8),
        **{name: np.full((count, 2), np.nan, np.float32) for name in ("centre", "axis", "upright")},
    }


def _fill_row(
    rows: dict[str, np.ndarray], row: int, shot: Shot, pose: np.ndarray | None, origin: tuple[int, int]
) -> None:
    rows["decoded"][row], rows["origin"][row] = True, origin
    if pose is not None:
        rows["centre"][row], rows["axis"][row], rows["upright"][row] = pose[:3]
    height, width = rows["thumbnail"].shape[1:]
    # Eight by eight samples for each pixel cost a fraction of the whole frame's mean.
    sparse = cv2.resize(luma(shot.planes, shot.format), (8 * width, 8 * height), interpolation=cv2.INTER_LINEAR)
    rows["thumbnail"][row] = cv2.resize(sparse, (width, height), interpolation=cv2.INTER_AREA)
