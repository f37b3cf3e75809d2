"""Timing a command with all its child processes, and the bare transcode that speed.py holds it against."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(*commands: list, cores: set[int] | None = None, until: str | None = None) -> Cost:
    """Run commands side by side. A server is stopped once it has printed `until`."""
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    with tempfile.NamedTemporaryFile("a") as output:
        printed, cpu, started = Path(output.name), _children_cpu(), time.perf_counter()
        running = [subprocess.Popen(list(map(str, c)), stdout=output, stderr=output, preexec_fn=pin) for c in commands]
        peak, sampled = 0.0, started - MEMORY_SAMPLE_SECONDS + 0.1
        while None in [process.poll() for process in running] and not (until and until in printed.read_text()):
            if time.perf_counter() - sampled > MEMORY_SAMPLE_SECONDS:
                peak, sampled = max(peak, _megabytes()), time.perf_counter()
            time.sleep(0.01)
        wall, failed = time.perf_counter() - started, any(process.returncode for process in running)
        for process in running:
            process.terminate()
            process.wait()
        if failed:
            sys.exit(f"{commands} failed:\n{printed.read_text()}")
        return Cost(wall, _children_cpu() - cpu, peak)


def floor(session: Path) -> Cost:
    """Decode both views and encode them again, a process each."""
    with tempfile.TemporaryDirectory() as scratch:
        names = ("left.mp4", "right.mp4")
        return measure(*([sys.executable, __file__, session / name, Path(scratch, name)] for name in names))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _megabytes() -> float:
    """The sum of proportional set sizes, which counts a page that processes share once."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_full_info().pss
    return total / 1e6


def _transcode(source: str, target: str) -> None:
    """With PyAV alone, so that none of polarcore's own cost raises the floor."""
    import av

    with av.open(source) as reader, av.open(target, "w") as writer:
        video = reader.streams.video[0]
        stream = writer.add_stream("libx264", video.average_rate, options={"crf": "16", "preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = video.width, video.height, "yuv420p"
        video.thread_count = stream.thread_count = 1
        for frame in reader.decode(video):
            frame.pict_type = av.video.frame.PictureType.NONE
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode(None))


if __name__ == "__main__":
    _transcode(*sys.argv[1:])
