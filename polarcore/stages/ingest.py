"""Ingest: decode each view once, follow the glasses, and store a window around them in the source's own planes.

The plan (which glasses, and how large a window) is kept in the store and reused for as long as it holds every
outline, so that editing outlines decodes nothing again.
"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

import cv2
import numpy as np

from polarcore.glasses.find import frame_range
from polarcore.glasses.follow import Follower, Target
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import Rim, pose_from_outlines, size_of
from polarcore.media.pixels import luma
from polarcore.media.view import View
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.stages.kept import StoredFrames
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 2

BLOCK_FRAMES = 512
PAIRING_MARGIN = 10.0
"""Seconds that are read on each side of the session's start and end."""
ROOM = 1.2
"""The window is enlarged when it is less than this many times the glasses' width or height."""
GROWTH = np.array([1.4, 2.0])
"""An enlarged window, in the largest width and height that the glasses reached."""
LARGE_WINDOW = 1 << 19
"""Pixels above which planes are written a chunk at a time, to bound memory."""
PLANES = ("plane_0", "plane_1", "plane_2")

Plan = dict[str, Any]


def run(job: Job) -> None:
    (survey,) = job.results("survey")
    footage = make_key(VERSION, [view.fingerprint for view in job.views])
    fresh = {"footage": footage, "seeds": [], **{name: survey[name] for name in ("rim", "targets", "window")}}
    plan = job.store.attrs().get("ingest_plan", fresh)
    if plan["footage"] != footage:
        plan = fresh
    results = _ingest(job, plan)
    if plan != fresh and not all(_is_followed(job.store, view, survey["targets"][view]) for view in (0, 1)):
        results = _ingest(job, plan := fresh)
    if (amended := _amend(job, plan, results)) != plan:
        _ingest(job, amended)


def _ingest(job: Job, plan: Plan) -> list[dict[str, Any]]:
    job.store.set_attrs(ingest_plan=plan)
    return job.run("ingest", [block for index in (0, 1) for block in _view_blocks(job, plan, index)])


def _amend(job: Job, plan: Plan, results: list[dict[str, Any]]) -> Plan:
    """Make room for a wearer who came closer, and steer the window to corrections that it missed."""
    fixes = [fix.model_dump(mode="json") for fix in job.session.corrections]
    seeds = [
        fix
        for fix in fixes
        if fix in plan["seeds"] or not _is_stored(job.store, fix["view"], fix["frame"], fix["lenses"])
    ]
    drawn = [np.ptp(np.concatenate(fix["lenses"]), axis=0) for fix in seeds]
    needed, window = np.max([*drawn, *(result["span"] for result in results)], axis=0), plan["window"]
    if not job.keep_frames and (ROOM * needed > window).any():
        window = np.maximum(window, 16 * np.ceil(GROWTH * needed / 16)).astype(int).tolist()
    return {**plan, "seeds": seeds, "window": window}


def _is_followed(store: Store, view: int, target: dict[str, Any]) -> bool:
    """Whether the stored windows follow the wearer that the survey now names."""
    centre, pose = (
        store.read(layout.source(view), "centre", target["frame"], target["frame"] + 1),
        np.array(target["pose"]),
    )
    return bool(np.linalg.norm(centre - pose[0]) < 0.3 * size_of(pose))


def _is_stored(store: Store, view: int, frame: int, lenses: Any) -> bool:
    group = layout.source(view)
    points = np.concatenate(lenses) - store.read(group, "origin", frame, frame + 1)
    return bool(((points >= 0) & (points < store.shape(group, "plane_0")[:0:-1])).all())


def _view_blocks(job: Job, plan: Plan, index: int) -> Iterator[Block]:
    view, session = job.views[index], job.session
    whole = (view.width, view.height)
    width, height = whole if job.keep_frames else map(min, plan["window"], whole)
    _create(job.store, index, view, width, height)
    first, last = 0, len(view.timestamps)
    if not job.keep_frames and (index == 0 or session.offset is not None):
        first, last = frame_range(view, session, index, PAIRING_MARGIN)
    for start, stop in block_spans(view):
        seeds = [seed for seed in plan["seeds"] if seed["view"] == index and start <= seed["frame"] < stop]
        task = {
            "window": (width, height),
            "rim": plan["rim"],
            "target": plan["targets"][index],
            "seeds": seeds,
            "wanted": start < last and stop > first,
        }
        key = make_key(VERSION, view.fingerprint, view.timestamps[start:stop], start, task)
        arguments = (job.store, index, view, start, stop, task)
        yield Block(f"{layout.source(index)}-{start}", key, ingest_block, arguments, (start, stop), index)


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


def _create(store: Store, index: int, view: View, width: int, height: int) -> None:
    group, (chroma_y, chroma_x) = layout.source(index), view.format.plane_shapes(width, height)[1]
    sizes = {"source_frame": len(view.timestamps), "y": height, "x": width, "chroma_y": chroma_y, "chroma_x": chroma_x}
    store.create(group, sizes, dtypes=dict.fromkeys(PLANES, view.format.dtype))
    store.set_attrs(group, width=view.width, height=view.height, fps=view.fps, format=asdict(view.format))


def ingest_block(store: Store, index: int, view: View, start: int, stop: int, task: dict[str, Any]) -> dict[str, Any]:
    """Store one view's frames. Returns the largest span (width, height) of the glasses among them."""
    rim = Rim.from_json(task["rim"])
    follower, span = Follower(rim, Target.from_json(task["target"])), np.zeros(2)
    seeds = {seed["frame"]: pose_from_outlines(rim, seed["lenses"]) for seed in task["seeds"]}
    batches = _batches(view, start, stop if task["wanted"] else start)
    piece = layout.PICTURE_CHUNK if np.prod(task["window"]) > LARGE_WINDOW else layout.BLOCK
    rows, group = _blank_rows(view, start, stop), layout.source(index)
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
        if not isinstance(view.source, StoredFrames):  # Those are the only copy.
            store.write(group, start + first, **dict(zip(PLANES, planes, strict=True)))
    store.write(group, start, **rows)
    return {"span": span.tolist()}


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
