"""Cameras, streams and files as sources of timed frames."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from polarcore.errors import InputError, PolarcoreError
from polarcore.glasses.picture import Shot
from polarcore.live.clock import Clock
from polarcore.live.pairs import Arrival
from polarcore.live.recording import Recorder
from polarcore.media import limits, tags
from polarcore.media.container import is_bare, open_container, video_stream

OPEN_SECONDS, READ_SECONDS = 10.0, 3.0  # of silence, after which a source is given up or opened again
RETRY_SECONDS = 0.5
STALL_SECONDS = 1.0
USUAL_FPS = 30.0
_QUICK_START = {"analyzeduration": "300000"}
_UDP = {"overrun_nonfatal": "1", "buffer_size": "4000000"}  # A keyframe comes as one burst.


@dataclass(frozen=True)
class Address:
    """What FFmpeg is to open, and how."""

    target: str
    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        """Without a URL's password, or its query, which may hold a key."""
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", self.target) if self.is_url else self.target

    @property
    def is_url(self) -> bool:
        return bool(re.match(r"[a-z][a-z0-9+]*://|pipe:", self.target))

    @property
    def path(self) -> Path:
        return Path(self.target).expanduser()

    @property
    def is_file(self) -> bool:
        return not self.is_url and self.path.is_file()

    @property
    def is_video_device(self) -> bool:
        return self.target.startswith(("/dev/video", "/dev/v4l/"))


class Source:
    """One input. It is opened and its first frame read at once, so that what is wrong with it is said at once."""

    def __init__(self, address: Address, colour: tags.ColourOverride, recorder: Recorder | None = None) -> None:
        self.address, self._recorder, self._open = address, recorder, ExitStack()
        self._heard, self._failure, self._stopped = time.monotonic(), "", threading.Event()
        try:
            self._connect()
            self._first = next(self._frames)
        except (av.FFmpegError, StopIteration) as error:
            self._open.close()
            raise PolarcoreError(f"{address}: cannot be read: {_cause(error)}") from None
        frame, stream = self._first[0], video_stream(self._container)
        tags.check_supported(Path(str(address)), frame, colour)
        self._turns, self._kind = tags.quarter_turns(frame), _kind(frame)
        self._size = tags.square_size(frame.width, frame.height, float(stream.sample_aspect_ratio or 1))
        self._size = self._size[::-1] if self._turns % 2 else self._size
        limits.check_frame_size(Path(str(address)), *self._size)
        self.format = tags.pixel_format(frame, colour)
        rates = (float(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate and 0 < rate <= 240)
        self.fps = next(rates, USUAL_FPS)
        self.seconds = self._container.duration / av.time_base if self._container.duration else None
        self.is_live = not (address.is_file or self.seconds or address.format == "lavfi")
        self._origin = frame.time or 0.0

    @property
    def trouble(self) -> str | None:
        if self._failure:
            return f"{self.address} is gone ({self._failure}). It will be picked up when it is back."
        if self.is_live and not self._stopped.is_set() and time.monotonic() - self._heard > STALL_SECONDS:
            return f"{self.address} has stalled. It will be picked up when it goes on."
        return None

    def play(self, start: float, deliver: Callable[[Arrival], None], *, paced: bool, loop: float | None = None) -> None:
        """Deliver frames until the end or `stop`. A file begins at `start`, and again every `loop` seconds."""
        self._heard = time.monotonic()
        with self._open:
            if self.is_live:
                return self._listen(deliver)
            frames: Iterator[tuple[av.VideoFrame, float]] = chain([self._first], self._frames)
            while True:
                for number, (frame, _) in enumerate(frames):
                    since = number / self.fps if frame.time is None else frame.time - self._origin
                    if loop and since > loop - 0.5 / self.fps:
                        break
                    if self._stopped.wait(start + since - time.monotonic() if paced else 0):
                        return
                    deliver(Arrival(self._shot(frame), start + since, start + since if paced else time.monotonic()))
                if not loop:
                    return
                self._connect()
                start, frames = start + loop, self._frames

    def stop(self) -> None:
        self._stopped.set()

    def _listen(self, deliver: Callable[[Arrival], None]) -> None:
        clock = Clock()
        while not self._stopped.is_set():
            try:
                frame, arrived = next(self._frames)
                shot = self._shot(frame)
            except (av.FFmpegError, StopIteration, _Changed) as error:
                if self.address.target.startswith("pipe:"):
                    return self.stop()
                self._failure, clock = _cause(error), Clock()
                self._reconnect()
            else:
                self._heard, self._failure = arrived, ""
                deliver(Arrival(shot, arrived if frame.time is None else clock.time_of(frame.time, arrived), arrived))

    def _reconnect(self) -> None:
        self._open.close()
        while not self._stopped.wait(RETRY_SECONDS):
            with suppress(av.FFmpegError, PolarcoreError):
                return self._connect()

    def _connect(self) -> None:
        self._open.close()
        self._container = self._open.enter_context(_open(self.address))
        if not self._container.streams.video or not video_stream(self._container).codec_context:
            raise PolarcoreError(f"{self.address}: it holds no video that can be decoded")
        self._frames = self._decode(self._container)

    def _decode(self, container: InputContainer) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame, and when the packet that completed it arrived. Damaged ones are left out."""
        stream = video_stream(container)
        stream.codec_context.thread_type = "SLICE"  # Frame threads would each hold one back.
        has_no_clock = is_bare(container) and not self.address.is_file
        with suppress(av.InvalidDataError):
            for packet in container.demux(stream, *container.streams.audio[:1]):
                arrived, frames = time.monotonic(), []
                if has_no_clock:  # FFmpeg would make up a rate.
                    packet.pts, packet.dts, packet.time_base = None, None, Fraction(1, 1000)
                if packet.stream is stream:
                    with suppress(av.InvalidDataError):
                        frames = stream.decode(packet)  # type: ignore[arg-type]
                if self._recorder:
                    self._recorder.add(packet, frames, arrived)
                yield from ((frame, arrived) for frame in frames if not frame.is_corrupt)

    def _shot(self, frame: av.VideoFrame) -> Shot:
        if _kind(frame) != self._kind:
            cause = "its picture was {}x{} {}, and is now {}x{} {}".format(*self._kind, *_kind(frame))
            raise _Changed(cause) if self.is_live else InputError(self.address.path, cause)
        return Shot(tags.upright_planes(frame, self._turns, self._size), self.format)


class _Changed(Exception):
    pass


def _kind(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, frame.format.name


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "nothing came in time"
    return "no more frames came" if isinstance(error, StopIteration) else getattr(error, "strerror", None) or str(error)


def _open(address: Address) -> AbstractContextManager[InputContainer]:
    if address.is_file and not address.options:
        return open_container(address.path, address.format)
    if not (address.is_url or address.format or address.path.exists()):
        raise InputError(address.path, "no such file or device")
    format = address.format or ("v4l2" if address.is_video_device else None)
    ours = {"protocol_whitelist": "file"} if address.is_file else _UDP if address.target.startswith("udp:") else {}
    options = _QUICK_START | ours | dict(address.options)
    try:
        return av.open(address.target, format=format, container_options=options, timeout=(OPEN_SECONDS, READ_SECONDS))
    except ValueError as error:
        if isinstance(error, av.FFmpegError):
            raise
        raise PolarcoreError(f"{address}: FFmpeg has no input format '{format}'") from None
