"""One pass over a video's packets: which frame each holds, when it is shown, and where reading can begin.

A packet is known by its place in the file, never by its timestamp, which may repeat or be missing.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType

from polarcore.errors import InputError
from polarcore.media import limits
from polarcore.media.container import demux, is_bare, may_restart, open_container, video_stream
from polarcore.media.stamps import fill_missing, find_restarts, splice, spread_repeats, usual_step
from polarcore.media.timing import PackedRows, Timing

LEAP = 10
"""Seconds by which a transport stream's clock must jump ahead to count as a new one, as in FFmpeg."""
_LANDMARK_PACKETS, _LANDMARK_BYTES = 32, 4_000_000
_SELF_CONTAINED_KEYFRAMES = frozenset(
    {"av1", "ffv1", "flv1", "h263", "h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "theora", "vc1", "vp8", "vp9"}
    | {"msmpeg4v2", "msmpeg4v3", "png", "wmv1", "wmv2", "wmv3"}
)
"""Beside codecs that have only keyframes. Others may carry state past one, such as a palette."""


@dataclass(frozen=True, eq=False)
class PacketIndex:
    timing: Timing
    numbers: PackedRows
    """One row: each packet's frame number, or -1 if it is not shown. Unless `is_stamped`, in the file's order."""
    is_stamped: bool
    """Whether the timestamps tell the order of reordered frames. If not, the decoder's output is counted."""
    landmarks: PackedRows
    """Rows of place, timestamp, byte position and size, for some keyframes: what a seek is checked against."""
    shifts: tuple[float, ...]
    """Seconds added to each part of a file whose clock restarts."""
    has_rate: bool
    fingerprint: str


@dataclass
class _Packets:
    """The video's packets, a list for each property."""

    shown: list[int | None] = field(default_factory=list)
    decoded: list[int | None] = field(default_factory=list)
    is_key: list[bool] = field(default_factory=list)
    is_hidden: list[bool] = field(default_factory=list)
    landmarks: list[tuple[int, int, int, int]] = field(default_factory=list)
    second_key: av.Packet | None = None
    last_duration: int = 0

    def add(self, packet: av.Packet, codec: str) -> None:
        place, stamp = len(self.shown), packet.dts if packet.pts is None else packet.pts
        self.shown.append(packet.pts)
        self.decoded.append(packet.dts)
        self.is_key.append(packet.is_keyframe)
        # An edit list hides packets, and VP8 has some that only later frames refer to.
        self.is_hidden.append(packet.is_discard or (codec == "vp8" and not memoryview(packet)[0] & 0x10))
        if self.is_hidden[-1]:
            return
        self.last_duration = packet.duration or 0
        if packet.is_keyframe and place:
            self.second_key = self.second_key or packet
            before, _, position, _ = self.landmarks[-1] if self.landmarks else (0, 0, 0, 0)
            ahead = (packet.pos or 0) - position
            if ahead > 0 and (place - before >= _LANDMARK_PACKETS or ahead >= _LANDMARK_BYTES):
                self.landmarks.append((place, stamp or 0, position + ahead, packet.size))


def read_index(path: Path, fps: float) -> PacketIndex:
    """Index a video, or refuse it as cut off. `fps` is for one with no timestamps."""
    packets, checksum, end, torn = _Packets(), 0, 0.0, False
    with open_container(path) as container:
        stream = video_stream(container)
        codec, is_avi = stream.codec_context.codec.canonical_name, container.format.name == "avi"
        for packet in demux(container):
            if is_avi:  # it stores no showing times, only an order; FFmpeg's are guesses
                packet.pts = packet.dts
            checksum, torn = zlib.crc32(packet, checksum), packet.is_corrupt
            end = max(end, ((packet.pts or packet.dts or 0) + (packet.duration or 0)) * float(packet.time_base))
            if packet.stream_index == stream.index:
                packets.add(packet, codec)
                limits.check_length(path, len(packets.shown), 0)
        index = _build(container, packets, fps, checksum)
        declared, listed = declared_seconds(container), stream.frames
    timing, count = index.timing, len(index.timing.ticks)
    limits.check_length(path, count, timing.seconds[-1])
    # What is left of a cut-off file may be too little to show its rate, so the packet's own duration counts too.
    period = min(1 / timing.fps, float(timing.last_duration * timing.time_base))
    if declared - end > max(3 * period, min(0.05 * declared, 1.0)):
        raise InputError(path, f"it is cut off: it declares {declared:.2f} s but ends after {end:.2f} s")
    if torn and listed - count > 3:  # frames are stored out of order, so a late one can hide the loss
        raise InputError(path, f"it is cut off: it lists {listed} frames but ends in the middle of frame {count}")
    return index


def declared_seconds(container: InputContainer) -> float:
    """The length that the file states, or 0."""
    stream = video_stream(container)
    if container.format.name == "avi":  # FFmpeg shrinks an AVI's duration to fit what is left of the file
        return stream.frames * float(stream.time_base or 0)
    is_guess = container.duration_estimation_method == "bitrate" or may_restart(container) or is_bare(container)
    return 0 if is_guess else (container.duration or 0) / av.time_base


def stands_alone(frame: av.VideoFrame) -> bool:
    """Whether nothing before this frame is needed. Intra-refresh video flags predicted frames as keyframes."""
    return frame.pict_type in (PictureType.I, PictureType.NONE) and not frame.is_corrupt


def _build(container: InputContainer, packets: _Packets, fps: float, checksum: int) -> PacketIndex:
    stream = video_stream(container)
    time_base, kept = Fraction(str(stream.time_base)), ~np.array(packets.is_hidden)
    stamps, is_key = _showing_times(packets)[kept], np.array(packets.is_key)[kept]
    decoded = [stamp for stamp, keep in zip(packets.decoded, kept.tolist(), strict=True) if keep]
    second = float(1 / time_base)
    leap = LEAP * max(second, usual_step(np.diff(np.sort(stamps)))) if may_restart(container) else np.inf
    restarts = find_restarts(stamps, decoded, is_key, second, leap)
    stamps, shifts = splice(stamps, restarts)
    ticks, finer = spread_repeats(np.sort(stamps))
    has_rate = bool(np.ptp(stamps)) and not is_bare(container)
    is_stamped = bool(
        has_rate
        and stream.codec_context.has_b_frames
        and None not in packets.shown
        and finer == 1
        and (np.diff(stamps) < 0).any()
        and is_key[restarts].all()
    )
    numbers = np.full(len(kept), -1)
    numbers[kept] = np.searchsorted(ticks, stamps) if is_stamped else np.arange(len(ticks))
    can_start = np.zeros(len(ticks), bool)
    can_start[numbers[kept]] = is_key & _keyframes_stand_alone(stream, packets.second_key)
    if has_rate:
        last_duration = finer * packets.last_duration or usual_step(np.diff(ticks))
        timing = Timing(ticks, can_start, time_base / finer, last_duration)
    elif len(ticks) == 1 and not is_bare(container):
        timing = Timing(ticks, can_start, time_base, packets.last_duration or max(1, round(second / 30)))
    else:
        timing = Timing.steady(can_start, fps)
    return PacketIndex(
        timing,
        PackedRows([numbers]),
        is_stamped,
        PackedRows(np.reshape(packets.landmarks, (-1, 4)).T),
        tuple(float(shift * time_base) for shift in shifts),
        has_rate,
        f"{checksum:08x}-{zlib.crc32(timing.seconds.data):08x}-{len(ticks)}",
    )


def _showing_times(packets: _Packets) -> np.ndarray:
    """Each packet's own, if all have one. If not, the decoding times, delayed as the first frame's is."""
    if None not in packets.shown or all(stamp is None for stamp in packets.decoded):
        return fill_missing(packets.shown)
    stamps, first = fill_missing(packets.decoded), packets.shown[0]
    return stamps if first is None else stamps + first - stamps[0]


def _keyframes_stand_alone(stream: av.VideoStream, sample: av.Packet | None) -> bool:
    decoder = stream.codec_context
    if sample is None or decoder.codec.intra_only:
        return True
    if decoder.codec.canonical_name not in _SELF_CONTAINED_KEYFRAMES:
        return False
    decoder.thread_count = 1
    try:
        return any(map(stands_alone, decoder.decode(sample) + decoder.decode(None)))
    except av.FFmpegError:  # it is damaged, which says nothing of the others; each is checked when it is used
        return True
