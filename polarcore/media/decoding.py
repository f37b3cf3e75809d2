"""Decoding any range of a video so that it equals that slice of one pass from the start."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from polarcore.errors import InputError
from polarcore.media.container import demux, is_bare, open_container, video_stream
from polarcore.media.index import PacketIndex, stands_alone

Numbered = Iterator[tuple[int, av.VideoFrame]]
Placed = Iterator[tuple[int, av.Packet]]

_TRIES = 3
_DEEPEST_REORDERING = 32


def frames_from(path: Path, index: PacketIndex, start: int) -> Numbered:
    """Frames with their numbers, from `start` or earlier. A keyframe that proves unsound is given up for an earlier."""
    (numbers,) = index.numbers.rows
    keys = np.flatnonzero(np.isin(numbers, index.timing.keyframes[1:]))
    for first in [*keys[numbers[keys] <= start][::-1][:_TRIES].tolist(), 0]:
        with ExitStack() as files:
            container = files.enter_context(open_container(path))
            decoder, failed = video_stream(container).codec_context, list[int]()
            if (
                first
                and decoder.has_b_frames
                and not index.is_stamped
                and not _key_follows(keys, first, start, numbers)
            ):
                continue
            packets = _packets_from(path, container, index, first, files)
            # Only H.264's decoder both leaves out nothing that is needed, and can be told to stop.
            can_skip = index.is_stamped and decoder.name == "h264"
            frames = decode(decoder, packets, failed, (numbers < start).take if can_skip else None)
            if first:
                key = next((frame for frame in islice(frames, _DEEPEST_REORDERING) if frame.pts == first), None)
                if key is None or not stands_alone(key):
                    continue
                frames = chain([key], frames)
            if index.is_stamped:
                numbered: Numbered = ((int(numbers[frame.pts]), frame) for frame in frames if frame.pts is not None)
            else:
                numbered = _counted(frames, decoder, numbers, set(keys[keys > first].tolist()), failed, first)
            head = next(numbered, None)
            if head and (head[0] <= start or not first):
                yield from chain([head], numbered)
                return


def decode(
    decoder: av.VideoCodecContext,
    packets: Iterable[tuple[int, av.Packet]],
    failed: list[int],
    is_unwanted: Callable[[int], object] | None = None,
) -> Iterator[av.VideoFrame]:
    """Frames in showing order, each with its packet's place as `pts`. `failed` gets the places of those that fail."""
    if not decoder.is_open:
        decoder.thread_count = 1  # workers are the parallelism, and threads blur which frame was damaged
    for place, packet in packets:
        packet.pts = packet.dts = place
        if is_unwanted:
            decoder.skip_frame = "NONREF" if is_unwanted(place) else "DEFAULT"
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            failed.append(place)
    with suppress(av.FFmpegError):
        yield from decoder.decode(None)


def _key_follows(keys: np.ndarray, first: int, start: int, numbers: np.ndarray) -> bool:
    return bool((numbers[keys[keys > first]] <= start).any())


def _counted(
    frames: Iterator[av.VideoFrame],
    decoder: av.VideoCodecContext,
    numbers: np.ndarray,
    keys: set[int],
    failed: list[int],
    first: int,
) -> Numbered:
    """Number frames as they come out, setting the count right at each keyframe.

    Before a keyframe come all earlier packets' frames, and in an open GOP a few later ones'. Those cannot be decoded,
    nor so counted, at the keyframe where decoding began, so reordered frames are numbered from the next one on.
    """
    number, recent = None if first else -1, deque[int](maxlen=_DEEPEST_REORDERING)
    for frame in frames:
        place = frame.pts if frame.pts is not None else -1
        lost = sum(earlier < place for earlier in failed)
        del failed[:lost]
        if place >= 0 and not decoder.has_b_frames:
            number = int(numbers[place])
        elif place in keys:
            number = int(numbers[place]) + sum(other > place for other in recent)
        elif number is not None:
            number += 1 + lost
        recent.append(place)
        if number is not None:
            yield number, frame


def _packets_from(path: Path, container: InputContainer, index: PacketIndex, first: int, files: ExitStack) -> Placed:
    """Packets with their places, from `first` on. A seek counts only once it has run into a known packet."""
    landmarks = index.landmarks.rows.T
    landmarks = landmarks[landmarks[:, 0] <= first]
    known = {(position, size): place for place, _, position, size in landmarks[-8 * _TRIES :].tolist()}
    count = len(index.numbers.rows[0])
    for _, stamp, position, _ in landmarks[::-1][:_TRIES].tolist():
        with suppress(av.FFmpegError, InputError, IndexError):
            source = container
            if is_bare(container) or len(index.shifts) > 1:  # no time names one place in it
                source = files.enter_context(open_container(path, container.format.name, position))
            else:
                container.seek(stamp, stream=video_stream(container))
            packets = demux(source, video_stream(source))
            for packet in packets:
                if place := known.get((packet.pos, packet.size)):
                    return islice(zip(range(place, count), chain([packet], packets), strict=False), first - place, None)
                if (packet.pos or 0) > landmarks[-1, 2]:
                    break
    if len(landmarks):
        container = files.enter_context(open_container(path))
    return islice(enumerate(demux(container, video_stream(container))), first, count)
