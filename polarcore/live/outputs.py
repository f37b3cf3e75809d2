"""Where enhanced frames go. Each output has a thread, so that a slow or dead one holds up nothing else."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from polarcore.errors import PolarcoreError
from polarcore.live.sources import Address
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.stereo import anaglyph_planes, resized_like, side_by_side
from polarcore.media.writer import Encoder

Picture = Literal["left", "right", "side-by-side", "anaglyph"]

RETRY_SECONDS, STUCK_SECONDS = 1.0, 2.0
_FORMATS = {"udp": "mpegts", "tcp": "mpegts", "srt": "mpegts", "pipe": "mpegts", "rtp": "rtp_mpegts"}
_FORMATS |= {"rtmp": "flv", "rtmps": "flv", "rtsp": "rtsp"}
_STEADY = ("avi", "yuv4mpegpipe")  # formats that count frames and not time
_IN_FRAGMENTS = "+frag_keyframe+empty_moov+default_base_moof"  # An MP4 then plays however the program ends.
_QUICK = {"preset": "ultrafast", "tune": "zerolatency", "crf": "21", "aq-mode": "1"}
_THOROUGH = {"preset": "veryfast", "bf": "0", "crf": "16", "x264-params": "cpu-independent=1"}


class Finished(NamedTuple):
    """An enhanced pair."""

    planes: list[Planes]
    outlines: np.ndarray  # (view, lens, point, xy); NaN where the glasses are not found
    time: float  # seconds since the first pair
    arrived: float


@dataclass(frozen=True)
class Encoding:
    fps: float
    source: PixelFormat
    paced: bool


class Output:
    """One picture of each pair, encoded to a file, a stream or a device. Paced, it drops what it has no time for."""

    def __init__(
        self,
        address: Address,
        picture: Picture,
        encoding: Encoding,
        *,
        room: int,
        failed: Callable[[Exception], None],
        sent: Callable[[float], None] | None = None,
    ) -> None:
        """`room` is how many frames may wait. `sent` is told when each frame that has left had arrived."""
        self.address, self._picture, self._encoding, self._failed, self._sent = address, picture, encoding, failed, sent
        self._queue, self._changed = deque[Finished](maxlen=room), threading.Condition()
        self._container: OutputContainer | None = None
        self._closing, self._has_worked, self._time, self._retry_at = False, False, -1.0, 0.0
        self._shift = np.zeros(2)
        self._failure: str | None = None
        self._taken_at = time.monotonic()
        self.dropped = 0
        self._thread = threading.Thread(target=self._run, name=f"output {picture}", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        if self._encoding.paced and self._is_full() and time.monotonic() - self._taken_at > STUCK_SECONDS:
            return f"{self.address} takes no frames. Is anything reading it?"
        return self._failure

    def put(self, frame: Finished) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._encoding.paced or self._closing or not self._is_full())
            if not self._closing:
                self.dropped += self._is_full()
                self._queue.append(frame)
                self._changed.notify_all()

    def close(self) -> None:
        """Take no more frames, and end once those that wait are written."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def wait(self, seconds: float | None) -> None:
        self._thread.join(seconds)

    def _is_full(self) -> bool:
        return len(self._queue) == self._queue.maxlen

    def _run(self) -> None:
        try:
            while frame := self._next():
                if time.monotonic() >= self._retry_at:
                    self._try(frame)
            if self._container:
                with self._container, suppress(av.FFmpegError if self.address.is_url else ()):  # type: ignore[arg-type]
                    self._encoder.flush()
        except av.FFmpegError as error:
            self._failed(PolarcoreError(f"{self.address}: cannot be written: {error.strerror}"))
        except Exception as error:
            self._failed(error)
        self.close()

    def _next(self) -> Finished | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            self._changed.notify_all()
            self._taken_at = time.monotonic()
            return self._queue.popleft() if self._queue else None

    def _try(self, frame: Finished) -> None:
        """A stream or device that has worked once is opened again when it fails."""
        try:
            self._write(frame)
        except av.FFmpegError as error:
            if self._container:
                with suppress(av.FFmpegError):
                    self._container.close()
            self._container, self._retry_at = None, time.monotonic() + RETRY_SECONDS
            if (
                not (self._has_worked and self._encoding.paced)
                or self.address.is_file
                or "pipe:" in self.address.target
            ):
                raise
            self._failure = f"{self.address} cannot be written ({error.strerror}). It is being tried again."
        else:
            self._has_worked, self._failure = True, None
            if self._sent:
                self._sent(frame.arrived)

    def _write(self, frame: Finished) -> None:
        planes, detail = self._compose(frame)
        if not self._container:
            self._open(*planes[0].shape[::-1])
        self._time = max(frame.time, self._time + (1 if self._is_steady else 0.25) / self._encoding.fps)
        self._encoder.write_planes(planes, self._time, detail if self._is_h264 and np.isfinite(detail).all() else None)

    def _compose(self, frame: Finished) -> tuple[Planes, np.ndarray]:
        """The picture, and the corners of the box around its lenses."""
        left, right = frame.planes
        if self._picture in ("left", "right"):
            view = int(self._picture == "right")
            points = frame.outlines[view].reshape(-1, 2)
            return frame.planes[view], np.array([points.min(0) - 4, points.max(0) + 4])
        eyes, nowhere = (left, resized_like(right, left)), np.full((2, 2), np.nan)
        if self._picture == "side-by-side":
            return side_by_side(eyes), nowhere
        # The face is brought to the screen's depth, slowly enough not to be seen moving.
        if np.isfinite(frame.outlines).all():
            centres = frame.outlines.mean((1, 2))
            self._shift += 0.05 * (centres[1] * left[0].shape[1] / right[0].shape[1] - centres[0] - self._shift)
        return anaglyph_planes((left, _moved(eyes[1], self._shift)), self._encoding.source.transfer), nowhere

    def _open(self, width: int, height: int) -> None:
        encoding, format = self._encoding, output_format(self.address)
        target = self.address.target if self.address.is_url or format == "v4l2" else f"file:{self.address.path}"
        self._container = container = av.open(target, "w", format=format, container_options={"flush_packets": "1"})
        name, default = container.format.name, container.default_video_codec
        if name in ("mp4", "mov", "ipod"):
            container.container_options["movflags"] = _IN_FRAGMENTS
        takes_h264 = name in _FORMATS.values() or "libx264" in container.supported_codecs
        self._is_h264, self._is_steady = takes_h264 and default != "rawvideo", name in _STEADY
        options = (_QUICK if encoding.paced else _THOROUGH) | {"g": str(max(round(encoding.fps), 1))}
        self._encoder = Encoder(
            container,
            width,
            height,
            encoding.fps,
            options if self._is_h264 else {},
            steady=self._is_steady,
            codec="libx264" if self._is_h264 else default,
            transfer=encoding.source.transfer,
            primaries=encoding.source.primaries,
        )


def output_format(address: Address) -> str | None:
    """None leaves it to FFmpeg, which goes by the name's ending."""
    usual = _FORMATS.get(address.target.partition(":")[0]) if address.is_url else None
    return address.format or ("v4l2" if address.is_video_device else usual)


def check_target(address: Address) -> None:
    """Refuse an output that is sure to fail, or would replace a file."""
    if address.is_file:
        raise PolarcoreError(f"{address}: it exists already, and nothing is written over; choose another name")
    if address.is_video_device and not address.path.exists():
        raise PolarcoreError(f"{address}: no such device. The v4l2loopback kernel module makes one")
    if not (address.is_url or address.path.parent.is_dir()):
        raise PolarcoreError(f"{address}: there is no folder {address.path.parent}")
    try:
        av.open(address.target, "w", format=output_format(address))  # Nothing is opened until it is written to.
    except ValueError:
        raise PolarcoreError(f"{address}: FFmpeg knows no such output format; name one with --to-format") from None


def _moved(planes: Planes, shift: np.ndarray) -> Planes:
    """Moved back by whole chroma samples, with the border repeated."""
    steps, moved = np.rint(shift / 2).astype(int), []
    for plane, (x, y) in zip(planes, (2 * steps, steps, steps), strict=True):
        height, width = plane.shape
        padded = np.pad(plane, ((abs(y),) * 2, (abs(x),) * 2), "edge")
        moved.append(padded[abs(y) + y :, abs(x) + x :][:height, :width])
    return tuple(moved)
