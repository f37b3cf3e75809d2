"""Roughly how long a session will take on this machine, and how much it will write."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from polarcore.glasses.find import frame_range
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import View
from polarcore.media.writer import VideoWriter
from polarcore.methods.registry import BUILT_IN, DEFAULT
from polarcore.runs.job import Job
from polarcore.runs.space import needed_bytes
from polarcore.settings import Encoding

TRIAL_PIXELS = 10_000_000
TRANSCODES = 1.5  # what ingest and export cost together
START_SECONDS = 6.0


@dataclass(frozen=True)
class Forecast:
    cpu_seconds: float
    disk_bytes: int


def forecast(job: Job) -> Forecast:
    """For a first run. Video is timed on a few of the session's own frames; the rest is a fixed cost for each frame."""
    frames = sum(len(range(*frame_range(view, job.session, number))) for number, view in enumerate(job.views))
    eyes = BUILT_IN.get(job.settings.method.name, BUILT_IN[DEFAULT]).cpu_seconds
    each = TRANSCODES * _transcode_seconds(job.views[0], job.settings.encoding) + eyes / 2
    return Forecast(frames * each, needed_bytes([job]))


def wall_seconds(cpu_seconds: float, cores: int) -> float:
    return START_SECONDS + cpu_seconds / cores


def _transcode_seconds(view: View, settings: Encoding) -> float:
    """CPU time to decode, convert and encode one frame."""
    count = min(len(view.timestamps), 24, max(3, TRIAL_PIXELS // (view.width * view.height)))
    with tempfile.TemporaryDirectory() as folder:
        started = 0.0
        path = Path(folder, "trial.mp4")
        with VideoWriter(path, view.width, view.height, view.fps, crf=settings.crf, preset=settings.preset) as writer:
            for frame in view.frames(0, count):
                writer.write_rgb(to_rgb8(frame.planes, view.format))
                started = started or time.thread_time()  # the first frame also loads the kernels
        return (time.thread_time() - started) / count
