"""Measure `polarcore live`, and print the tables of live.md.

    python reports/live.py quality WORK SESSION...    against `process`, on sessions that have a truth/
    python reports/live.py pace WORK [--seconds 300]  two 720p streams on loopback, with the page open in Chromium
    python reports/live.py meters                     against the simulator's leak and clipping

WORK is a working folder; delete it after changing the code.
"""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import av
import cv2
import numpy as np
import psutil
import speed_footage
from speed import hardware, table

from polarcore import LiveEnhancer
from polarcore.live.recording import write_session_file
from polarcore.media.finish import Finisher
from polarcore.media.view import open_view
from polarcore.media.writer import Encoder, VideoWriter
from polarcore.model.colour import Curve
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.session.load import load_session
from polarcore.simulate.rig import Rig
from polarcore.simulate.scene import Scene
from polarcore.simulate.score import read_truth, score

LIVE = [Path(sys.executable).with_name("polarcore"), "live"]
SIDES = ("left", "right")
FPS, WARM_UP, FRAMES = 30, 60, 150


def back_and_forth(session: Path, made: Path) -> None:
    """The session played forwards and backwards, without loss and without outlines. The warm-up is not scored."""
    truth = read_truth(session)
    forwards = list(range(len(truth["outlines"])))
    order = list(islice(cycle(forwards + forwards[-2:0:-1]), FRAMES))
    for name in (f"{folder}{side}.mp4" for folder in ("", "truth/") for side in SIDES):
        view = open_view(session / name)
        convert = Finisher(view.format, np.eye(3), Curve.named(view.format.transfer))
        frames = [convert(frame.planes) for frame in view.frames(0, FRAMES)]
        with VideoWriter(made / name, view.width, view.height, FPS, crf=0, preset="ultrafast") as writer:
            for number in order:
                writer.write_planes(frames[number])
    visible = truth["visible"][order] if "visible" in truth else np.ones((FRAMES, 2, 2), bool)
    visible[:WARM_UP] = False
    partner = np.arange(FRAMES).repeat(2).reshape(-1, 2)
    changes = {"outlines": truth["outlines"][order], "visible": visible, "partner": partner}
    np.savez(made / "truth" / "lenses.npz", **truth | changes)
    calibration = load_session(session).calibration
    keys = {"calibration": calibration.model_dump(exclude_none=True)} if calibration else {}
    write_session_file(made, {side: f"{side}.mp4" for side in SIDES} | keys | {"offset": 0})


def quality(work: Path, sessions: list[Path]) -> Iterator[str]:
    yield table(
        [
            "Take",
            "`eye`, live",
            "`process`",
            "`flicker`, live",
            "`process`",
            "`lost`, live",
            "`process`",
            "`detail`, live",
            "`process`",
        ],
        [],
    )
    for session in sessions:
        made, out = work / session.name, work / "live" / session.name
        if not (made / "session.yaml").exists():
            back_and_forth(session, made)
        job = open_job(made, work / "processed")
        run_stages(job, [stage for stage in STAGES if stage not in ("measure", "report")])
        shutil.rmtree(out, ignore_errors=True)
        subprocess.run([*LIVE, made, "--unpaced", "--out", out], check=True, capture_output=True)
        both = score(made, out), score(made, job.folder / job.label)
        places = {"eye": 1, "flicker": 2, "lost": 3, "detail": 2}
        yield (
            f"| `{session.name}` | "
            + " | ".join(f"{one[key]:.{n}f}" for key, n in places.items() for one in both)
            + " |"
        )


def camera_packets(video: Path) -> tuple[list[tuple[bytes, bool]], av.VideoStream]:
    """One cycle of the footage as a network camera would encode it: no B-frames, and a keyframe each second."""
    path = video.with_name(f"{video.stem}-camera.ts")
    if not path.exists():
        view = open_view(video)
        frames = [frame.planes for frame in view.frames()]
        with av.open(str(path), "w") as output:
            options = {"crf": "20", "preset": "veryfast", "tune": "zerolatency", "g": str(FPS)}
            encoder = Encoder(output, view.width, view.height, FPS, options)
            for planes in frames + frames[-2:0:-1]:
                encoder.write_planes(planes)
            encoder.flush()
    stream = av.open(str(path)).streams.video[0]
    return [(bytes(packet), packet.is_keyframe) for packet in stream.container.demux() if packet.size], stream


def send(listener: socket.socket, packets: list[tuple[bytes, bool]], like: av.VideoStream, start: float) -> None:
    """Be a camera that has been running since `start`, until the other end hangs up."""
    with listener.accept()[0] as connection, suppress(OSError, av.FFmpegError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        output = av.open(connection.makefile("wb", 0), "w", format="mpegts", container_options={"flush_packets": "1"})
        stream = output.add_stream_from_template(like)
        for number in range(int((time.monotonic() - start) * FPS) + 1, sys.maxsize):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, like.time_base, is_keyframe
            packet.pts = packet.dts = round(number / FPS / like.time_base)
            time.sleep(max(start + number / FPS - time.monotonic(), 0))
            output.mux(packet)


def swallow(listener: socket.socket) -> None:
    with listener.accept()[0] as connection:
        while connection.recv(1 << 20):
            pass


def pace(work: Path, seconds: int) -> Iterator[str]:
    from playwright.sync_api import sync_playwright

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    rendered = speed_footage.session(work, 720, speed_footage.RENDERED_FRAMES // FPS)
    cameras = [camera_packets(rendered / f"{side}.mp4") for side in SIDES]
    with ExitStack() as stack:
        chromium = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(viewport={"width": 1280, "height": 800})
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        left, right, call = (f"tcp://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners)
        start = time.monotonic()
        for listener, camera in zip(listeners, cameras, strict=False):
            threading.Thread(target=send, args=(listener, *camera, start), daemon=True).start()
        threading.Thread(target=swallow, args=(listeners[2],), daemon=True).start()
        live = stack.enter_context(psutil.Popen([*LIVE, left, right, "--to", call], stderr=subprocess.PIPE, text=True))
        stack.callback(lambda: live.poll() is None and live.kill())
        page.goto(re.findall(r"http\S+", live.stderr.readline())[0])
        began, ours, megabytes = time.monotonic(), [live, *live.children()], []
        cpu, everything = _cpu(ours), _busy()
        page.wait_for_function("() => /pairs, [1-9]/.test(document.getElementById('summary').textContent)")
        first = time.monotonic() - began
        for tenth in range(1, 11):
            time.sleep(max(began + seconds * tenth / 10 - time.monotonic(), 0))
            megabytes.append(sum(process.memory_info().rss for process in ours) / 1e6)
            print(page.inner_text("#summary"), page.inner_text("#next"), file=sys.stderr)
        cpu, everything = (_cpu(ours) - cpu) / seconds, (_busy() - everything) / seconds
        stopping = time.monotonic()
        live.send_signal(signal.SIGINT)
        said, stopping = live.communicate()[1], time.monotonic() - stopping
        page.screenshot(path=work / "page.png")
    yield f"On {hardware()}, for {seconds} s:\n\n> {said.strip()}\n"
    rows = [
        ["From the page's address to the first enhanced pair", f"{first:.1f} s"],
        [
            "Resident memory of its three processes, at each tenth of the run",
            f"{', '.join(f'{one:.0f}' for one in megabytes)} MB",
        ],
        ["Cores busy with it; with the cameras and the browser too", f"{cpu:.2f}; {everything:.2f}"],
        ["From Ctrl-C to its exit", f"{stopping:.2f} s"],
    ]
    yield table(["Measure", "Result"], rows)


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _busy() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.softirq


def meters() -> Iterator[str]:
    yield table(["Scene", "True leak", "Read", "True share clipped", "Read"], [])
    for change in [{"leak": leak} for leak in (0.02, 0.05, 0.1, 0.2)] + [{"exposure": exposure} for exposure in (3, 4)]:
        rig = Rig(Scene(seed=speed_footage.SEED, width=640, height=360, frames=60, **change))
        enhancer, clipped = LiveEnhancer(), []
        for pair, outlines in zip(rig.pairs(), rig.outlines, strict=True):
            enhancer(pair[0][0], pair[1][0])
            clipped.append([[_clipped(pair[view][0], lens) for lens in outlines[view]] for view in (0, 1)])
        read = enhancer.meters
        cells = [
            f"{rig.scene.leak:.2f}",
            "{:.2f}, {:.2f}".format(*read.leak),
            f"{np.mean(clipped, 0).max():.3f}",
            f"{read.clipped.max():.3f}",
        ]
        yield "| `{}={}` | ".format(*change.popitem()) + " | ".join(cells) + " |"


def _clipped(picture: np.ndarray, outline: np.ndarray) -> float:
    mask = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [np.rint(outline).astype(np.int32)], 1)
    return float((picture[mask > 0].max(-1) == 255).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["quality", "pace", "meters"])
    parser.add_argument("work", type=Path, nargs="?", default=Path("live-report"))
    parser.add_argument("sessions", type=Path, nargs="*")
    parser.add_argument("--seconds", type=int, default=300)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    work = given.work.absolute()
    measures = {"quality": quality(work, given.sessions), "pace": pace(work, given.seconds), "meters": meters()}
    for line in measures[given.what]:
        print(line, flush=True)


if __name__ == "__main__":
    main()
