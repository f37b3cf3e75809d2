"""Export: encode the finished frames in segments on the workers, then join them with the source's timing and audio."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import cv2
import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step
from polarcore.errors import InputError
from polarcore.files import atomic
from polarcore.media.finish import paste_rgb
from polarcore.media.join import join
from polarcore.media.pixels import Planes, to_rgb
from polarcore.media.view import View
from polarcore.media.writer import VideoWriter
from polarcore.settings import Encoding
from polarcore.store import delivery, layout, stereo
from polarcore.store.declared import Attributes
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Job

SEGMENT = 200
"""The fewest frames in a segment. It ends at the source's next keyframe, so that no frame is decoded twice."""
RIM = 4
"""Pixels around the lenses that are encoded as finely as they are."""

Finished = tuple[float, Planes, np.ndarray | None]
"""A frame's time on the source's clock, its planes, and the corners of the box that holds the lenses."""


@dataclass(frozen=True)
class Video:
    """One output. It takes its rate, colour tags and audio from `source`."""

    name: str
    source: View
    frames: Callable[[int, int], Iterator[Finished]]
    """For a range of rows."""


def steps(job: Job) -> Iterator[Step]:
    indices, blocks = job.store.read(layout.PAIRS, "source_index"), []
    reads = [Read("pair"), Read("estimate.pool"), Read("composite")]
    for video, view, (start, stop) in _videos(job, indices):
        parts = _segment_blocks(job, video, _cuts(indices[:, view], job.views[view], start, stop))
        path, segments = job.folder / job.label / f"{video.name}.mp4", [part.args[3] for part in parts]
        blocks.append(
            Block(
                video.name,
                _join,
                (video.source, segments, path),
                reads,
                sources=job.stamps_of(view),
                delivers=[path],
                parts=parts,
                optional=video.name not in (*layout.VIEWS, job.stereo),
            )
        )
    for view, source in enumerate(job.views):
        if len(source.timestamps) == 1:
            path = job.folder / job.label / f"{layout.VIEWS[view]}.png"
            arguments = (job.store, job.label, view, source, path)
            blocks.append(
                Block(path.name, _write_still, arguments, reads, sources=job.stamps_of(view), delivers=[path])
            )
    yield Step("export", blocks)
    finished = {"settings": job.settings.as_typed(), "complete": True}
    yield Step("export.note", states=[Attributes(job.store, layout.result(job.label), finished)])


STAGE = Stage("export", steps, inputs=("pair", "estimate", "composite"), per_label=True)


def _videos(job: Job, indices: np.ndarray) -> Iterator[tuple[Video, int, tuple[int, int]]]:
    """Each output, with the view that paces it and the rows that it covers."""
    for view, source in enumerate(job.views):
        frames = partial(_view_frames, job.store, job.label, view, source)
        yield Video(layout.VIEWS[view], source, frames), view, (0, len(indices))
    paired = np.flatnonzero((indices >= 0).all(axis=1))
    for mode in get_args(stereo.Stereo):
        pictures = partial(stereo.frames, job.store, job.label, job.views, mode)
        yield Video(mode, job.views[0], pictures), 0, (int(paired[0]), int(paired[-1]) + 1)


def _cuts(indices: np.ndarray, source: View, start: int, stop: int) -> list[int]:
    """The rows at which segments begin, then `stop`."""
    rows = start + np.flatnonzero(indices[start:stop] >= 0)
    cuts = [0]
    for place in np.flatnonzero(np.isin(indices[rows], source.keyframes)).tolist():
        if place - cuts[-1] >= SEGMENT and len(rows) - place >= SEGMENT // 4:
            cuts.append(place)
    return [*rows[cuts].tolist(), int(rows[-1]) + 1]


def _segment_blocks(job: Job, video: Video, cuts: list[int]) -> list[Block]:
    blocks, made_from = [], job.engine.records.content(["pair", "estimate.pool", "composite"])
    for start, stop in pairwise(cuts):
        path = job.scratch / "segments" / f"{video.name}-{start:07d}.mp4"
        blocks.append(
            Block(
                path.stem,
                _encode,
                (video, start, stop, path, job.settings.encoding),
                looks_up=made_from,
                sources=job.stamps_of(0, 1),
                writes=[path, path.with_suffix(".npy")],
                frames=(start, stop),
            )
        )
    return blocks


def _view_frames(store: Store, label: str, view: int, source: View, start: int, stop: int) -> Iterator[Finished]:
    indices = store.read(layout.PAIRS, "source_index", start, stop)[:, view]
    points = store.read(layout.result(label), "outline", start, stop)[:, view].reshape(stop - start, -1, 2)
    boxes = np.stack([np.fmin.reduce(points, axis=1) - RIM, np.fmax.reduce(points, axis=1) + RIM], axis=1)
    for row, planes in delivery.delivered_frames(store, label, view, start, stop, source=source):
        box = boxes[row - start]
        yield source.timestamps[indices[row - start]], planes, box if np.isfinite(box).all() else None


def _encode(video: Video, start: int, stop: int, path: Path, encoding: Encoding) -> None:
    """Write one segment, and its frames' times beside it."""
    frames, format = video.frames(start, stop), video.source.format
    first = next(frames, None)
    if first is None:
        raise InputError(video.source.path, "its frames can no longer be decoded; has it changed?")
    times, (height, width) = [], first[1][0].shape
    with VideoWriter(
        path,
        width,
        height,
        video.source.fps,
        crf=encoding.crf,
        preset=encoding.preset,
        transfer=format.transfer,
        primaries=format.primaries,
    ) as writer:
        for time, planes, lenses in chain([first], frames):
            writer.write_planes(planes, detail=lenses)
            times.append(time)
    np.save(path.with_suffix(".npy"), times)


def _join(source: View, segments: list[Path], path: Path) -> None:
    times, timing = np.concatenate([np.load(file.with_suffix(".npy")) for file in segments]), source.source.timing
    later = source.timestamps[source.timestamps > times[-1]]
    end = later[0] if len(later) else times[-1] + float(timing.last_duration * timing.time_base)
    join(segments, path, np.append(times, end), timing.time_base, source.source.sound, trim_end=len(later) > 0)


def _write_still(store: Store, label: str, view: int, source: View, path: Path) -> None:
    """A pair of stills also gets pictures, at their own size and full colour resolution."""
    code = delivery.finisher(store, label, view, source).apply(to_rgb(next(source.frames()).planes, source.format))
    patch, origin = (store.read(layout.result(label), name)[0, view] for name in ("patch", "patch_origin"))
    image = paste_rgb(cv2.convertScaleAbs(code, alpha=255), patch, origin)
    with atomic(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", image[..., ::-1])[1].tobytes())
