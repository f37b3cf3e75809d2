"""Track: learn the glasses' shape from the whole clip, then outline the lenses in every stored window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.glasses.follow import Target
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, Rim
from polarcore.glasses.study import SAMPLES, Glasses, Glimpse, study_glasses
from polarcore.glasses.tracker import Status, track_frames
from polarcore.media.pixels import PixelFormat
from polarcore.store import layout
from polarcore.store.declared import Arrays, Attributes
from polarcore.store.layout import PLANES
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Job

BLOCK_FRAMES = 256
HALO = 8


def steps(job: Job) -> Iterator[Step]:
    (survey,), store = job.results("survey"), job.store
    start = {name: survey[name] for name in ("rim", "targets", "see_through")}
    yield Step("track.shape", [Block("shape", study_block, (store, start), [Read("ingest")])])
    (studied,) = job.results("track.shape")
    arrays = [
        Arrays(
            store, layout.track(view), [*layout.variables(layout.track(view))], {"source_frame": len(source.timestamps)}
        )
        for view, source in enumerate(job.views)
    ]
    yield Step(
        "track", [block for view in (0, 1) for block in _view_blocks(job, view, studied[view], arrays[view])], arrays
    )
    counts = [np.sum([mark.result for mark in job.marks("track") if mark.view == view], axis=0) for view in (0, 1)]
    notes = [Attributes(store, layout.track(view), {"warnings": _warnings(view, counts[view])}) for view in (0, 1)]
    yield Step("track.note", states=notes)


STAGE = Stage("track", steps, inputs=("survey", "ingest"))


def _view_blocks(job: Job, view: int, glasses: dict[str, Any], arrays: Arrays) -> Iterator[Block]:
    count = len(job.views[view].timestamps)
    for start, stop in spans(count, BLOCK_FRAMES):
        first, last = max(start - HALO, 0), min(stop + HALO, count)
        drawn = {
            fix.frame: fix.lenses for fix in job.session.corrections if fix.view == view and first <= fix.frame < last
        }
        yield Block(
            f"{layout.source(view)}-{start}",
            track_block,
            (job.store, view, (start, stop), (first, last), glasses, drawn),
            [Read("ingest", (first, last), view)],
            writes=[arrays.frames(start, stop)],
            frames=(start, stop),
            view=view,
        )


def _warnings(view: int, counts: np.ndarray) -> list[str]:
    causes = {
        Status.NOT_FOUND: "the glasses were not found",
        Status.COVERED: "something covers a lens",
        Status.TURNED_AWAY: "the head is turned away or a lens is out of the picture",
    }
    return [
        f"In {counts[status]} of the {layout.VIEWS[view]} view's {counts.sum()} frames {cause}."
        for status, cause in causes.items()
        if counts[status]
    ]


def study_block(store: Store, start: dict[str, Any]) -> list[dict[str, Any]]:
    samples = [
        [next(_glimpses(store, view, frame, frame + 1)) for frame in _calm_frames(store, view)] for view in (0, 1)
    ]
    targets = [Target.from_json(target) for target in start["targets"]]
    studied = study_glasses(Rim.from_json(start["rim"]), targets, start["see_through"], samples)
    return [glasses.to_json() for glasses in studied]


def _calm_frames(store: Store, view: int) -> list[int]:
    """Frames with glasses, spread over the clip, each the one with least motion blur in its stretch."""
    centre = store.read(layout.source(view), "centre")
    step = np.linalg.norm(np.diff(centre, axis=0, prepend=centre[:1], append=centre[-1:]), axis=1)
    speed = np.nan_to_num(step[:-1] + step[1:], nan=np.inf)
    stretches = np.array_split(np.flatnonzero(np.isfinite(centre[:, 0])), SAMPLES)
    return [int(frames[speed[frames].argmin()]) for frames in stretches if len(frames)]


def track_block(
    store: Store, view: int, own: tuple[int, int], read: tuple[int, int], glasses: dict[str, Any], drawn: dict[int, Any]
) -> list[int]:
    """Track the frames `read` and store those that the block owns. Returns how many have each status."""
    corrections = {frame - read[0]: lenses for frame, lenses in drawn.items()}
    tracks = track_frames(Glasses.from_json(glasses), _glimpses(store, view, *read), corrections)
    kept = {name: values[own[0] - read[0] : own[1] - read[0]] for name, values in tracks._asdict().items()}
    store.write(layout.track(view), own[0], **kept)
    decoded = store.read(layout.source(view), "decoded", *own)
    return np.bincount(kept["status"][decoded].max(axis=1), minlength=len(Status)).tolist()


def _glimpses(store: Store, view: int, start: int, stop: int) -> Iterator[Glimpse]:
    group = layout.source(view)
    format = PixelFormat(**store.attrs(group)["format"])
    decoded, origins = (store.read(group, name, start, stop) for name in ("decoded", "origin"))
    poses = np.zeros((stop - start, TERMS, 2))
    poses[:, :3] = np.stack([store.read(group, name, start, stop) for name in ("centre", "axis", "upright")], axis=1)
    for first, last in spans(stop - start, 32):
        planes = [store.read(group, name, start + first, start + last) for name in PLANES]
        for k in range(first, last):
            shot = Shot(tuple(plane[k - first] for plane in planes), format, tuple(origins[k].tolist()))
            yield Glimpse(shot if decoded[k] else None, poses[k] if np.isfinite(poses[k]).all() else None)
