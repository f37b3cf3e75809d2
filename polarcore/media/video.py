"""A video file as a source of frames."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import av

from polarcore.errors import InputError
from polarcore.media import limits, tags
from polarcore.media.container import demux, open_container, video_stream
from polarcore.media.decoding import decode, frames_from
from polarcore.media.index import PacketIndex, declared_seconds, read_index
from polarcore.media.pixels import Planes
from polarcore.media.source import Sound, Source


@dataclass(frozen=True, eq=False)
class VideoFile(Source):
    index: PacketIndex
    turns: int
    stored_size: tuple[int, int]
    """Before the picture is turned, and its pixels are made square."""

    @property
    def sound(self) -> Sound | None:
        return Sound(self.path, float(int(self.timing.ticks[0]) * self.timing.time_base), self.index.shifts)

    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        wanted = start
        for number, frame in frames_from(self.path, self.index, start):
            if wanted <= number < stop and not frame.is_corrupt:
                yield number, self._planes(frame, number)
                wanted = number + 1
            if number >= stop - 1:
                return

    def _planes(self, frame: av.VideoFrame, number: int) -> Planes:
        planes = tags.upright_planes(frame, self.turns, (self.width, self.height))
        shapes = self.format.plane_shapes(self.width, self.height)
        if (frame.width, frame.height) != self.stored_size or tuple(plane.shape for plane in planes) != shapes:
            raise InputError(
                self.path,
                f"the picture changes size or format at frame {number}; split the file there, or "
                + tags.conversion(self.path),
            )
        return planes


def open_video(path: Path, fps: float, colour: tags.ColourOverride) -> VideoFile:
    """Read the first frame and the packet index, and refuse what cannot be used. `fps` is for a bare stream."""
    limits.check_file_size(path)
    with open_container(path) as container:
        if not container.streams.video:
            raise InputError(path, "the file holds no video")
        stream = video_stream(container)
        frame, aspect = _first_frame(path, stream), stream.sample_aspect_ratio
        limits.check_length(path, 0, declared_seconds(container))
    tags.check_supported(path, frame, colour)
    turns, stored = tags.quarter_turns(frame), (frame.width, frame.height)
    shown = tags.square_size(*stored, float(aspect or 1))
    limits.check_frame_size(path, *shown)
    width, height = shown[::-1] if turns % 2 else shown
    index, format = read_index(path, fps), tags.pixel_format(frame, colour)
    reading = (format, turns) if shown == stored else (format, turns, shown)
    notes = list(tags.colour_notes(frame, format, colour))
    if shown != stored:
        notes.append(f"stretched from {stored[0]}x{stored[1]}, whose pixels are not square")
    return VideoFile(
        path,
        width,
        height,
        format,
        index.timing,
        f"{index.fingerprint}-{zlib.crc32(repr(reading).encode()):08x}",
        index,
        turns,
        stored,
        has_rate=index.has_rate,
        notes=tuple(notes),
    )


def _first_frame(path: Path, stream: av.VideoStream) -> av.VideoFrame:
    decoder = stream.codec_context
    if decoder is None:
        raise InputError(path, f"its codec is not supported; with a program that reads it, {tags.conversion(path)}")
    if decoder.width:
        limits.check_frame_size(path, decoder.width, decoder.height)
    packets = enumerate(demux(stream.container, stream))  # type: ignore[arg-type]
    first = list(islice(packets, 1))
    for given in (first, chain(first, packets)):  # alone, a keyframe comes out without waiting for later frames
        for frame in decode(decoder, given, []):
            return frame
        decoder.flush_buffers()
    raise InputError(path, "no frame could be decoded: it is cut off or damaged")
