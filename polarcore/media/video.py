"""A video file as a source of frames."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from polarcore.errors import InputError
from polarcore.media import limits, tags
from polarcore.media.pixels import Planes
from polarcore.media.source import Sound, Source
from polarcore.media.timing import Timing


@dataclass(frozen=True, eq=False)
class VideoFile(Source):
    turns: int

    @property
    def sound(self) -> Sound | None:
        return Sound(self.path, float(int(self.timing.ticks[0]) * self.timing.time_base))

    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        wanted = start
        with open_container(self.path) as container:
            stream = video_stream(container)
            for frame in _decode(stream, self._packets(container, start), first_tick=int(self.timing.ticks[start])):
                index = self.timing.index(frame.pts)
                if index >= stop:
                    return
                if index >= wanted and self.timing.ticks[index] == frame.pts and not frame.is_corrupt:
                    yield index, self._planes(frame, index)
                    wanted = index + 1
                    if wanted == stop:
                        return

    def _packets(self, container: InputContainer, start: int) -> Iterator[av.Packet]:
        """Packets from a keyframe at or before frame `start`. Some containers seek late, so check and step back."""
        stream, keys = video_stream(container), self.timing.keyframes
        for key in keys[(keys > 0) & (keys <= start)][:-4:-1]:
            container.seek(int(self.timing.ticks[key]), stream=stream)
            packets = _demux(container, stream)
            first = next((packet for packet in packets if packet.is_keyframe), None)
            if first is not None and (first.pts or 0) <= self.timing.ticks[start]:
                yield first
                yield from packets
                return
        with open_container(self.path) as fresh:
            yield from _demux(fresh, video_stream(fresh))

    def _planes(self, frame: av.VideoFrame, index: int) -> Planes:
        planes = tags.upright_planes(frame, self.turns)
        if tuple(plane.shape for plane in planes) != self.format.plane_shapes(self.width, self.height):
            raise InputError(self.path, f"the picture changes size or format at frame {index}; split the file there")
        return planes


def open_video(path: Path) -> VideoFile:
    """Read the packet index and the first frame, and refuse what cannot be used."""
    limits.check_file_size(path)
    with open_container(path) as container:
        if not container.streams.video:
            raise InputError(path, "the file holds no video")
        stream = video_stream(container)
        frame = _first_frame(path, container)
        limits.check_length(path, 0, _declared_seconds(container, stream))
    tags.check_supported(path, frame)
    turns = tags.quarter_turns(frame)
    width, height = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
    timing, fingerprint = _index(path)
    format = tags.pixel_format(frame)
    return VideoFile(
        path, width, height, format, timing, f"{fingerprint}-{zlib.crc32(repr((format, turns)).encode()):08x}", turns
    )


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open a local file for reading; a playlist posing as a video cannot reach the network."""
    try:
        container = av.open(f"file:{path}", container_options={"protocol_whitelist": "file"})
    except (av.InvalidDataError, av.EOFError) as error:
        raise InputError(path, "not a readable video: it is cut off, damaged or another kind of file") from error
    except av.FFmpegError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    with container:
        yield container


def video_stream(container: InputContainer) -> av.VideoStream:
    """The main picture, not a cover image."""
    stream = container.streams.best("video")
    return stream if isinstance(stream, av.VideoStream) else container.streams.video[0]


def _demux(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """Packets up to the end, or to where the file stops making sense. AVI stores no showing times, only an order."""
    is_avi = container.format.name == "avi"
    with suppress(av.InvalidDataError):
        for packet in container.demux(*streams):
            if is_avi:
                packet.pts = packet.dts
            if packet.size and packet.pts is not None:
                yield packet


def _decode(stream: av.VideoStream, packets: Iterator[av.Packet], first_tick: float = -np.inf) -> Iterator:
    """Frames in showing order, without those that fail. Before `first_tick`, only what later frames need."""
    decoder = stream.codec_context
    decoder.thread_count = 1  # workers are the parallelism, and threads blur which frame was damaged
    in_turn = stream.container.format.name == "avi" and decoder.has_b_frames
    waiting: deque[int | None] = deque()
    for packet in chain(packets, [None]):
        decoder.skip_frame = "NONREF" if packet and not in_turn and (packet.pts or 0) < first_tick else "DEFAULT"
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue
        if in_turn and packet:
            waiting.append(packet.pts)
        for frame in frames:
            if waiting:
                frame.pts = waiting.popleft()
            if frame.pts is not None:
                yield frame


def _first_frame(path: Path, container: InputContainer) -> av.VideoFrame:
    stream = video_stream(container)
    if stream.codec_context is None:
        raise InputError(path, "its codec is not supported; convert it to H.264 or HEVC")
    if stream.codec_context.width:
        limits.check_frame_size(path, stream.codec_context.width, stream.codec_context.height)
    frame = next(_decode(stream, _demux(container, stream)), None)
    if frame is None:
        raise InputError(path, "no frame with a timestamp could be decoded: it is cut off, damaged or a bare stream")
    return frame


def _index(path: Path) -> tuple[Timing, str]:
    """One pass over the packets, decoding nothing: their times, and a checksum that names the footage."""
    is_key: dict[int, bool] = {}
    checksum, last_duration, end, torn = 0, 0, 0.0, False
    with open_container(path) as container:
        stream = video_stream(container)
        time_base, declared = Fraction(str(stream.time_base)), _declared_seconds(container, stream)
        listed = stream.frames
        for packet in _demux(container):
            tick = packet.pts or 0
            checksum, torn = zlib.crc32(packet, checksum), packet.is_corrupt
            end = max(end, (tick + (packet.duration or 0)) * float(packet.time_base))
            if packet.stream_index == stream.index and not packet.is_discard:
                is_key[tick], last_duration = packet.is_keyframe, packet.duration or 0
                limits.check_length(path, len(is_key), 0)
    ticks = np.array(sorted(is_key), np.int64)
    usual = int(np.median(np.diff(ticks))) if len(ticks) > 1 else max(1, round(1 / (30 * time_base)))
    timing = Timing(ticks, [is_key[tick] for tick in ticks.tolist()], time_base, last_duration or usual)
    limits.check_length(path, len(ticks), timing.seconds[-1])
    # What is left of a cut-off file may be too little to show its rate, so the packet's own duration counts too.
    period = min(1 / timing.fps, float(timing.last_duration * time_base))
    if declared - end > max(3 * period, min(0.05 * declared, 1.0)):
        raise InputError(path, f"it is cut off: it declares {declared:.2f} s but ends after {end:.2f} s")
    if torn and listed - len(ticks) > 3:  # frames are stored out of order, so a late one can hide the loss
        raise InputError(path, f"it is cut off: it lists {listed} frames but ends in the middle of frame {len(ticks)}")
    return timing, f"{checksum:08x}-{zlib.crc32(timing.seconds.data):08x}-{len(ticks)}"


def _declared_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if container.format.name == "avi":  # FFmpeg shrinks an AVI's duration to fit what is left of the file
        return stream.frames * float(stream.time_base or 0)
    is_guess = container.duration_estimation_method == "bitrate"
    return 0 if is_guess else (container.duration or 0) / av.time_base
