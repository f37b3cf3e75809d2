"""Keep: with `--keep-frames`, store whole frames and the audio, so that the sources can go.

A file of kept frames that can be read is never written again. Without the source, the blocks only check.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from polarcore.engine.blocks import Block, Stage, State, Step, spans
from polarcore.engine.stamps import Seal, Stamp
from polarcore.glasses.find import frame_range
from polarcore.media.join import save_sound
from polarcore.media.pixels import Planes
from polarcore.media.view import View
from polarcore.store import layout
from polarcore.store.arrays import DamagedError
from polarcore.store.declared import Arrays
from polarcore.store.kept import KeptFrames, KeptView, describe, places_for, reading_of
from polarcore.store.layout import PLANES

if TYPE_CHECKING:
    from polarcore.runs.job import Job

BLOCK_FRAMES = 8 * layout.BLOCK


@dataclass(frozen=True)
class _Described:
    place: KeptView
    description: Mapping[str, Any]

    def holds(self) -> bool:
        return self.place.is_described_as(self.description)

    def apply(self) -> None:
        self.place.describe(self.description)


def steps(job: Job) -> Iterator[Step]:
    blocks, states = [], list[State]()
    for number, place in enumerate(places_for(job.folder, job.views) if job.keeps_frames else ()):
        view, stamps = job.views[number], job.stamps_of(number)
        stamp = stamps[0] if stamps else None
        (y, x), (chroma_y, chroma_x), _ = view.format.plane_shapes(view.width, view.height)
        sizes = {"source_frame": len(view.timestamps), "y": y, "x": x, "chroma_y": chroma_y, "chroma_x": chroma_x}
        arrays = Arrays(
            place.frames, place.group, ("decoded", *PLANES), sizes, dict.fromkeys(PLANES, view.format.dtype)
        )
        if not (is_gone := isinstance(view.source, KeptFrames)):
            states += [_Described(place, describe(view, reading_of(job.session.model_dump(mode="json")))), arrays]
        first, last = frame_range(view, job.session, number)
        for start, stop in spans(len(view.timestamps), BLOCK_FRAMES):
            blocks.append(
                Block(
                    f"{place.group}-{start}",
                    _keep_frames,
                    (place, view, start, stop, stamp),
                    sources=stamps,
                    writes=[arrays.frames(start, stop)],
                    optional=is_gone and (stop <= first or start >= last),
                )
            )
        blocks.append(Block(place.group, _keep_sound, (place, view, stamp), sources=stamps, writes=[_Audio(place)]))
    yield Step("keep", blocks, states)


STAGE = Stage("keep", steps)


def _keep_frames(place: KeptView, view: View, start: int, stop: int, stamp: Stamp | None) -> None:
    if isinstance(view.source, KeptFrames):
        deque(view.frames(start, stop), maxlen=0)
        return
    store, group, had = place.frames, place.group, _readable(place, "decoded", start, stop)
    decoded = np.zeros(stop - start, bool)
    shapes = dict(zip(PLANES, view.format.plane_shapes(view.width, view.height), strict=True))
    held = {
        name: np.zeros((store.array(group, name).frames_per_file, *shapes[name]), view.format.dtype) for name in PLANES
    }
    for index, planes in _every_frame(view, start, stop):
        decoded[index - start] = planes is not None
        for (name, file), plane in zip(held.items(), planes or (0, 0, 0), strict=True):
            file[row := index % len(file)] = plane
            if row + 1 < len(file) and index + 1 < stop:
                continue
            own = slice(index - row - start, index + 1 - start)
            if had is None or (decoded[own] > had[own]).any() or _readable(place, name, index - row, index + 1) is None:
                if stamp:
                    stamp.check()
                store.write(group, index - row, **{name: file[: row + 1]})
    if had is None or (decoded > had).any():
        store.write(group, start, decoded=decoded)


def _every_frame(view: View, start: int, stop: int) -> Iterator[tuple[int, Planes | None]]:
    """With None for a frame that cannot be decoded."""
    for index, planes in view.frames(start, stop):
        yield from ((missing, None) for missing in range(start, index))
        yield index, planes
        start = index + 1
    yield from ((missing, None) for missing in range(start, stop))


def _readable(place: KeptView, name: str, start: int, stop: int) -> np.ndarray | None:
    try:
        return place.frames.read(place.group, name, start, stop)
    except DamagedError:
        return None


@dataclass(frozen=True)
class _Audio:
    place: KeptView

    def files(self) -> list[Path]:
        return [self.place.audio] if self.place.audio.exists() else []


def _keep_sound(place: KeptView, view: View, stamp: Stamp | None) -> None:
    recorded = place.frames.attrs(place.group).get("audio")
    if recorded and Seal(recorded[0], recorded[1], 0).fits(place.audio):
        return
    if isinstance(view.source, KeptFrames):
        if recorded:
            raise view.source.loss(place.audio, "kept audio")
    elif (sound := view.source.sound) and save_sound(sound, place.audio):
        if stamp:
            stamp.check()
        place.frames.set_attrs(place.group, audio=Seal.of(place.audio)[:2])
