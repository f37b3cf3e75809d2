"""Writing H.264 that every player shows in the right colours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph

from polarcore.files import atomic
from polarcore.media.pixels import Planes, to_output_planes
from polarcore.media.tags import TRANSFER_CODES, as_array
from polarcore.model.colour import HDR

_TIME_BASE = Fraction(1, 120_000)  # holds 24, 25, 30 and 60 frames a second and their NTSC rates exactly
_MACROBLOCK = 16
FINER = 18
"""By how much the quantiser is lowered in a frame's `detail`. Six halves its step."""


@contextmanager
def create_mp4(path: Path) -> Iterator[OutputContainer]:
    """An MP4 that can be played while it downloads. It appears at `path` only if the block ends without an error."""
    options = {"movflags": "+faststart", "movie_timescale": "48000"}
    with atomic(path) as partial, av.open(f"file:{partial}", "w", format="mp4", container_options=options) as output:
        yield output


class Encoder:
    """An 8-bit 4:2:0 BT.709 stream in an open container.

    An odd width or height is padded by one pixel. Frames given no `time` follow each other at `fps`.
    A `steady` stream counts time in whole frames, as some formats must.
    `transfer` and `primaries` are the source's. What is delivered of an HDR source is tagged as sRGB.
    """

    def __init__(
        self,
        container: OutputContainer,
        width: int,
        height: int,
        fps: float,
        options: dict[str, str],
        *,
        codec: str = "libx264",
        steady: bool = False,
        transfer: str = "srgb",
        primaries: int = 1,
        threads: int = 1,
    ) -> None:
        self._container, self._rate, self._count = container, Fraction(fps).limit_denominator(1001), 0
        self._detail_filter = lru_cache(maxsize=4)(_detail_filter)
        if transfer in HDR:
            transfer, primaries = "srgb", 1
        self._stream = cast(av.VideoStream, container.add_stream(codec, self._rate, options=options))
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        encoder.time_base = self._stream.time_base = self._tick = 1 / self._rate if steady else _TIME_BASE
        encoder.colorspace, encoder.color_range = 1, 1
        encoder.color_trc, encoder.color_primaries = TRANSFER_CODES[transfer], primaries
        encoder.thread_count, encoder.thread_type = threads, "FRAME"

    def flush(self) -> None:
        self._mux(self._stream.encode(None))

    def write_rgb(self, image: np.ndarray, time: float | None = None) -> None:
        """Add an image of uint8, or 0..1 float, code values."""
        self.write_planes(to_output_planes(image), time)

    def write_planes(self, planes: Planes, time: float | None = None, detail: np.ndarray | None = None) -> None:
        """Add even-sized planes in the default `PixelFormat`. `detail` is two corners of a box to encode finely."""
        frame = av.VideoFrame(planes[0].shape[1], planes[0].shape[0], "yuv420p")
        for target, plane in zip(frame.planes, planes, strict=True):
            as_array(target, np.uint8)[:] = plane
        frame.time_base = _TIME_BASE
        frame.pts = round((self._count / self._rate if time is None else time) / _TIME_BASE)
        self._count += 1
        self._mux(self._stream.encode(frame if detail is None else self._with_detail(frame, detail)))

    def _with_detail(self, frame: av.VideoFrame, corners: np.ndarray) -> av.VideoFrame:
        # The encoder takes whole macroblocks, so a box that barely moves needs no new filter.
        box = _MACROBLOCK * np.array([np.floor(corners[0] / _MACROBLOCK), np.ceil(corners[1] / _MACROBLOCK)], int)
        graph = self._detail_filter(frame.width, frame.height, *box.clip(0, (frame.width, frame.height)).flat)
        graph.vpush(frame)
        return graph.vpull()

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = max(1, round(1 / (self._rate * self._tick)))  # the last frame needs one
            self._container.mux(packet)


class VideoWriter(Encoder):
    """An H.264 MP4, which appears at `path` only when the `with` block ends without an error."""

    def __init__(
        self,
        path: Path | str,
        width: int,
        height: int,
        fps: float,
        *,
        crf: float = 16,
        preset: str = "veryfast",
        transfer: str = "srgb",
        primaries: int = 1,
        threads: int = 1,
    ) -> None:
        # Without cpu-independent, x264 gives a slightly different file each time on processors with AVX-512.
        options = {"crf": str(crf), "preset": preset, "x264-params": "cpu-independent=1"}
        with ExitStack() as stack:
            container = stack.enter_context(create_mp4(Path(path)))
            super().__init__(
                container, width, height, fps, options, transfer=transfer, primaries=primaries, threads=threads
            )
            self._cleanup = stack.pop_all()

    def __enter__(self) -> VideoWriter:
        self._cleanup.push(self._flush)
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    def _flush(self, error_type: type[BaseException] | None, *_: Any) -> None:
        if error_type is None:
            self.flush()


def _detail_filter(width: int, height: int, x: int, y: int, right: int, bottom: int) -> Graph:
    """Gives frames a region of interest, which PyAV can attach only through a filter."""
    graph = Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add_buffer(width=width, height=height, format=av.VideoFormat("yuv420p"), time_base=_TIME_BASE),
        graph.add("addroi", f"x={x}:y={y}:w={right - x}:h={bottom - y}:qoffset={-FINER}/51"),
        graph.add("buffersink"),
    )
    return graph
