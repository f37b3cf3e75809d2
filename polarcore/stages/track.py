"""Track: learn the glasses' shape from the whole clip, then outline the lenses in every stored window."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from polarcore.glasses.follow import Target
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, Rim
from polarcore.glasses.study import SAMPLES, Glasses, Glimpse, study_glasses
from polarcore.glasses.tracker import Status, track_frames
from polarcore.media.pixels import PixelFormat
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.ingest import PLANES
from polarcore.stages.job import Job
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 2

BLOCK_FRAMES = 256
HALO = 8


def run(job: Job) -> None:
    (survey,) = job.results("survey")
    start = {name: survey[name] for name in ("rim", "targets", "see_through")}
    key = make_key(VERSION, start, job.keys("ingest"))
    (studied,) = job.run("track.shape", [Block("shape", key, study_block, (job.store, start))])
    counts = job.run("track", [block for view in (0, 1) for block in _view_blocks(job, view, studied[view])])
    for view in (0, 1):
        own = [count for count, mark in zip(counts, job.marks("track"), strict=True) if mark.view == view]
        job.store.set_attrs(layout.track(view), warnings=_warnings(view, np.sum(own, axis=0)))


def _view_blocks(job: Job, view: int, glasses: dict[str, Any]) -> Iterator[Block]:
    count = len(job.views[view].timestamps)
    job.store.create(layout.track(view), {"source_frame": count})
    for start, stop in spans(count, BLOCK_FRAMES):
        first, last = max(start - HALO, 0), min(stop + HALO, count)
        drawn = {
            fix.frame: fix.lenses for fix in job.session.corrections if fix.view == view and first <= fix.frame < last
        }
        key = make_key(VERSION, start, stop, glasses, drawn, job.keys("ingest", first, last, view))
        arguments = (job.store, view, (start, stop), (first, last), glasses, drawn)
        yield Block(f"{layout.source(view)}-{start}", key, track_block, arguments, (start, stop), view)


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
