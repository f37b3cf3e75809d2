"""Saving a source's own packets, in a file that plays however the program ends."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import OutputContainer
from av.stream import Stream
from ruamel.yaml import YAML

from polarcore.errors import InputError
from polarcore.files import atomic, sync
from polarcore.media import tags

SETTLING = 1.0  # seconds after a source is opened again, in which it is learnt how its new clock stands to the old
JUMP = 5.0  # seconds by which a stream's clock steps back when it has started again
_MILLISECOND = Fraction(1, 1000)
_RAW = ("rawvideo", "wrapped_avframe")
_QUICK_LOSSLESS = {"qp": "0", "preset": "ultrafast", "tune": "zerolatency", "g": "30"}
_DURABLE = {"cluster_time_limit": "250", "flush_packets": "1"}


class _Piece(NamedTuple):
    packet: av.Packet
    frames: list[av.VideoFrame]
    arrived: float

    @property
    def stream(self) -> Any:
        return self.packet.stream

    @property
    def stamp(self) -> float:
        """When it is decoded, on its source's clock."""
        ticks = self.packet.pts if self.packet.dts is None else self.packet.dts
        return self.arrived if ticks is None else float(ticks * (self.packet.time_base or 0))


class Recorder:
    """A Matroska file of one source, with its sound. Uncompressed frames are packed without loss.

    Nothing is written before `start`. A source that is opened again goes on in the same file, after a gap as long as
    it was away.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._output: OutputContainer | None = None
        self._streams: dict[str, Any] = {}
        self._waiting: list[_Piece] = []
        self._input: object = None
        self._shift: float | None = None  # from the source's clock to the file's
        self._written: dict[str, float] = {}  # the last stamp of each kind of stream
        self._began = float("inf")  # when the file's clock did, by `time.monotonic`
        self._started = self._closed = False

    def start(self) -> None:
        with self._lock:
            self._started = True

    def add(self, packet: av.Packet, frames: list[av.VideoFrame], arrived: float) -> None:
        with self._lock:
            if self._closed or not packet.size:
                return
            piece = _Piece(packet, frames, arrived)
            is_video = piece.stream.type == "video"
            stepped_back = self._shift is not None and piece.stamp + self._shift < self._written.get("video", 0) - JUMP
            if piece.stream.container is not self._input or (is_video and stepped_back):
                if not (is_video and (packet.is_keyframe or frames)):  # What comes before cannot be decoded.
                    return
                self._write_waiting()
                self._input, self._shift = piece.stream.container, None
            self._waiting.append(piece)
            if self._shift is not None or not self._output or arrived - self._waiting[0].arrived > SETTLING:
                self._write_waiting()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            try:
                self._write_waiting()
            finally:
                if self._output:
                    self._output.close()
                if self.path.exists():
                    sync(self.path)

    def _write_waiting(self) -> None:
        if not (self._started and self._waiting):
            return
        pieces, self._waiting = self._waiting, []
        try:
            if self._shift is None:
                self._shift = self._settle(pieces)
            for piece in pieces:
                self._write(piece, self._shift)
        except av.FFmpegError as error:
            raise InputError(self.path, f"cannot be written: {error.strerror}") from None

    def _settle(self, pieces: list[_Piece]) -> float:
        if not self._output:
            self._create(pieces[0])
            return -pieces[0].stamp
        shift = min(piece.arrived - piece.stamp for piece in pieces) - self._began
        return max(shift, self._written["video"] + 0.01 - pieces[0].stamp)

    def _create(self, first: _Piece) -> None:
        self._output = output = av.open(f"file:{self.path}", "w", format="matroska", container_options=_DURABLE)
        video = first.stream
        if video.codec_context.name in _RAW or not _fits(video, output):
            self._streams["frames"] = _lossless_stream(output, video, first.frames[0])
        else:
            self._streams["video"] = output.add_stream_from_template(video, opaque=True)
        for sound in video.container.streams.audio[:1]:
            if _fits(sound, output):
                self._streams["audio"] = output.add_stream_from_template(sound, opaque=True)

    def _write(self, piece: _Piece, shift: float) -> None:
        assert self._output
        packet, kind, stamp = piece.packet, piece.stream.type, piece.stamp + shift
        if stamp < self._written.get(kind, 0):
            return
        self._written[kind] = stamp
        if kind == "video":
            self._began = min(self._began, piece.arrived - stamp)
        if kind in self._streams:
            assert packet.time_base
            shown_later = 0 if packet.pts is None or packet.dts is None else packet.pts - packet.dts
            dts = round(stamp / packet.time_base)
            packet.stream, packet.dts, packet.pts = self._streams[kind], dts, dts + shown_later
            self._output.mux(packet)
        elif kind == "video":
            for frame in piece.frames:
                copy = _copy(tags.planar(frame), self._streams["frames"].codec_context.pix_fmt)
                copy.time_base, copy.pts = _MILLISECOND, round(stamp / _MILLISECOND)
                self._output.mux(self._streams["frames"].encode(copy))


def _fits(stream: Stream, output: OutputContainer) -> bool:
    return stream.codec_context is not None and stream.codec_context.name in output.supported_codecs


def _lossless_stream(output: OutputContainer, source: av.VideoStream, frame: av.VideoFrame) -> av.VideoStream:
    planar = tags.planar(frame)
    format = planar.format.name.replace("yuvj", "yuv")
    is_usual = format in ("yuv420p", "yuv422p", "yuv444p") and frame.width % 2 == frame.height % 2 == 0
    codec, options = ("libx264", _QUICK_LOSSLESS) if is_usual else ("ffv1", {})  # FFV1 takes anything, but slowly.
    stream: Any = output.add_stream(codec, source.guessed_rate or 30, options=dict(options))
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, format
    encoder.time_base, encoder.thread_count = _MILLISECOND, 1
    for tag in ("colorspace", "color_range", "color_trc", "color_primaries"):
        setattr(encoder, tag, getattr(planar, tag))
    return stream


def _copy(frame: av.VideoFrame, format: str) -> av.VideoFrame:
    """The same samples, with no timestamp that the source's reader still needs."""
    copy = av.VideoFrame(frame.width, frame.height, format)
    for target, plane in zip(copy.planes, frame.planes, strict=True):
        kind = "uint8" if frame.format.components[0].bits <= 8 else "uint16"
        tags.as_array(target, kind)[:] = tags.as_array(plane, kind)  # type: ignore[arg-type]
    return copy


def write_session_file(folder: Path, keys: Mapping[str, Any]) -> None:
    with atomic(folder / "session.yaml") as partial:
        yaml = YAML(typ="safe")
        yaml.default_flow_style = None
        yaml.dump(dict(keys), partial)
