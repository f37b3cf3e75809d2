"""The two things that the product's own writer has no use for: lossless RGB truth, and a made-up soundtrack."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from polarcore.files import atomic

SAMPLE_RATE = 48_000


@contextmanager
def lossless_video(path: Path, width: int, height: int, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that appends an RGB frame."""
    with atomic(path) as partial, av.open(f"file:{partial}", "w", format="mp4") as container:
        options = {"qp": "0", "preset": "ultrafast", "threads": "1"}
        stream = container.add_stream("libx264rgb", Fraction(fps).limit_denominator(1001), options=options)
        stream.codec_context.width, stream.codec_context.height = width, height
        stream.codec_context.pix_fmt = "rgb24"
        yield lambda image: container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(image, format="rgb24")))
        container.mux(stream.encode(None))


def add_soundtrack(path: Path, began: float, seconds: float) -> None:
    """Give a video a beep on every second of the scene's clock, which read `began` at its first frame."""
    with atomic(path) as partial, av.open(f"file:{path}") as source, av.open(f"file:{partial}", "w", "mp4") as target:
        video = target.add_stream_from_template(source.streams.video[0])
        audio = target.add_stream("aac", SAMPLE_RATE, layout="mono")
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = video
                target.mux(packet)
        total = round(seconds * SAMPLE_RATE)
        for start in range(0, total, SAMPLE_RATE):
            clock = began + np.arange(start, min(start + SAMPLE_RATE, total)) / SAMPLE_RATE
            beeps = 0.3 * np.sin(2 * np.pi * 660 * clock) * np.exp(-25 * (clock % 1))
            frame = av.AudioFrame.from_ndarray(beeps.astype(np.float32)[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            target.mux(audio.encode(frame))
        target.mux(audio.encode(None))
