"""Export: encode the finished frames in segments on the workers, then join them with the source's timing and audio."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.files import atomic, remove_folder
from polarcore.media.finish import paste_rgb
from polarcore.media.join import join
from polarcore.media.pixels import Planes, to_rgb
from polarcore.media.view import View
from polarcore.media.writer import VideoWriter
from polarcore.stages import delivery, stereo
from polarcore.stages.blocks import Block, make_key
from polarcore.stages.job import Job
from polarcore.stages.options import Stereo
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 2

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


def run(job: Job) -> None:
    indices = job.store.read(layout.PAIRS, "source_index")
    segments, files = [], []
    for video, view, (start, stop) in _videos(job, indices):
        parts = _segment_blocks(job, video, _cuts(indices[:, view], job.views[view], start, stop))
        path = job.folder / job.label / f"{video.name}.mp4"
        joined = Block(video.name, make_key([part.key for part in parts]), _join, outputs=(path,))
        if not job.is_done("export.join", joined):
            _remove_outdated(path)
            segments += parts
        files.append((joined, video, parts))
    times = dict(zip((block.name for block in segments), job.run("export", segments), strict=True))
    joins = [
        replace(block, args=(video.source, {part.outputs[0]: times.get(part.name) for part in parts}, *block.outputs))
        for block, video, parts in files
    ]
    job.run("export.join", joins + _still_blocks(job))
    remove_folder(job.scratch / "segments")


def _remove_outdated(path: Path) -> None:
    """An old video must not pass for this run's; nor must 3D videos of the same frames that are not remade."""
    if path.exists() and path.stem in layout.VIEWS:
        for mode in get_args(Stereo):
            path.with_stem(mode).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _videos(job: Job, indices: np.ndarray) -> Iterator[tuple[Video, int, tuple[int, int]]]:
    """Each output, with the view that paces it and the rows that it covers."""
    for view, source in enumerate(job.views):
        frames = partial(_view_frames, job.store, job.label, view, source)
        yield Video(layout.VIEWS[view], source, frames), view, (0, len(indices))
    if job.stereo:
        paired = np.flatnonzero((indices >= 0).all(axis=1))
        pictures = partial(stereo.frames, job.store, job.label, job.views, job.stereo)
        yield Video(job.stereo, job.views[0], pictures), 0, (int(paired[0]), int(paired[-1]) + 1)


def _cuts(indices: np.ndarray, source: View, start: int, stop: int) -> list[int]:
    """The rows at which segments begin, then `stop`."""
    rows = start + np.flatnonzero(indices[start:stop] >= 0)
    cuts = [0]
    for place in np.flatnonzero(np.isin(indices[rows], source.keyframes)).tolist():
        if place - cuts[-1] >= SEGMENT and len(rows) - place >= SEGMENT // 4:
            cuts.append(place)
    return [*rows[cuts].tolist(), int(rows[-1]) + 1]


def _segment_blocks(job: Job, video: Video, cuts: list[int]) -> list[Block]:
    crf, preset = job.settings.encoding.crf, job.settings.encoding.preset
    attrs = job.store.attrs(layout.result(job.label))
    footage = [view.fingerprint for view in job.views], job.keys("pair")
    shared = make_key(VERSION, video.name, crf, preset, footage, attrs["deliver"], attrs["response"])
    blocks = []
    for start, stop in pairwise(cuts):
        name = f"{video.name}-{start:07d}"
        path = job.scratch / "segments" / f"{name}.mp4"
        key = make_key(shared, start, stop, job.keys("enhance", start, stop))
        blocks.append(
            Block(name, key, _encode, (video, start, stop, path, crf, preset), (start, stop), outputs=(path,))
        )
    return blocks


def _view_frames(store: Store, label: str, view: int, source: View, start: int, stop: int) -> Iterator[Finished]:
    indices = store.read(layout.PAIRS, "source_index", start, stop)[:, view]
    points = store.read(layout.result(label), "outline", start, stop)[:, view].reshape(stop - start, -1, 2)
    boxes = np.stack([np.fmin.reduce(points, axis=1) - RIM, np.fmax.reduce(points, axis=1) + RIM], axis=1)
    for row, planes in delivery.delivered_frames(store, label, view, start, stop, source=source):
        box = boxes[row - start]
        yield source.timestamps[indices[row - start]], planes, box if np.isfinite(box).all() else None


def _encode(video: Video, start: int, stop: int, path: Path, crf: float, preset: str) -> np.ndarray:
    """Write one segment, and return its frames' times."""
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
        crf=crf,
        preset=preset,
        transfer=format.transfer,
        primaries=format.primaries,
    ) as writer:
        for time, planes, lenses in chain([first], frames):
            writer.write_planes(planes, detail=lenses)
            times.append(time)
    return np.array(times)


def _join(source: View, segments: dict[Path, np.ndarray], path: Path) -> None:
    times, timing = np.concatenate(list(segments.values())), source.source.timing
    later = source.timestamps[source.timestamps > times[-1]]
    end = later[0] if len(later) else times[-1] + float(timing.last_duration * timing.time_base)
    join(list(segments), path, np.append(times, end), timing.time_base, source.source.sound, trim_end=len(later) > 0)


def _still_blocks(job: Job) -> list[Block]:
    blocks = []
    for view, source in enumerate(job.views):
        path = job.folder / job.label / f"{layout.VIEWS[view]}.png"
        if len(source.timestamps) == 1:
            key = make_key(VERSION, source.fingerprint, job.keys("enhance"))
            blocks.append(
                Block(path.name, key, _write_still, (job.store, job.label, view, source, path), outputs=(path,))
            )
    return blocks


def _write_still(store: Store, label: str, view: int, source: View, path: Path) -> None:
    """A pair of stills also gets pictures, at their own size and full colour resolution."""
    code = delivery.finisher(store, label, view, source).apply(to_rgb(next(source.frames()).planes, source.format))
    patch, origin = (store.read(layout.result(label), name)[0, view] for name in ("patch", "patch_origin"))
    image = paste_rgb(cv2.convertScaleAbs(code, alpha=255), patch, origin)
    with atomic(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", image[..., ::-1])[1].tobytes())
