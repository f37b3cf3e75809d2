"""The real command, paced, on streams that these tests serve on loopback."""

import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import av
import httpx
import numpy as np
import psutil
import pytest
import rigs
from playwright.sync_api import expect

from polarcore.media.view import open_view
from polarcore.media.writer import Encoder
from polarcore.session.load import load_session
from polarcore.session.views import open_views

pytestmark = pytest.mark.slow
FPS = 15
PATIENCE = 120  # seconds, for a busy machine


class Camera:
    """Serves one view of a clip, back and forth. Each connection has a clock of its own."""

    def __init__(self, view):
        self.pictures = [*rigs.clip().images[:, view], *rigs.clip().images[-2:0:-1, view]]
        self.listener, self.plugged, self.start = socket.create_server(("127.0.0.1", 0)), True, time.monotonic()
        self.address = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError):
            while True:
                with self.listener.accept()[0] as connection, suppress(OSError, av.FFmpegError):
                    self.send(connection)

    def send(self, connection):
        with (
            connection.makefile("wb", 0) as file,
            av.open(file, "w", "mpegts", container_options={"flush_packets": "1"}) as output,
        ):
            encoder = Encoder(output, 480, 270, FPS, {"preset": "ultrafast", "tune": "zerolatency", "crf": "16"})
            for number in count(int((time.monotonic() - self.start) * FPS) + 1):
                if not self.plugged:
                    return
                time.sleep(max(self.start + number / FPS - time.monotonic(), 0))
                encoder.write_rgb(self.pictures[number % len(self.pictures)])


@pytest.fixture
def cameras():
    left, right = Camera(0), Camera(1)
    right.start = left.start
    with left.listener, right.listener:
        yield left, right


@contextmanager
def live(*arguments):
    command = [Path(sys.executable).with_name("polarcore"), "live", *arguments]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Open "), line
            yield process, re.findall(r"http\S+", line)[0]
        finally:
            if process.poll() is None:
                process.kill()


def wait_for(address, pattern):
    deadline = time.monotonic() + PATIENCE
    while not re.search(pattern, state := httpx.get(f"{address}state", trust_env=False, timeout=PATIENCE).text):
        assert time.monotonic() < deadline, state
        time.sleep(0.2)


def test_a_camera_is_unplugged_and_picked_up_and_ctrl_c_leaves_playable_files(cameras, tmp_path):
    with live(*(one.address for one in cameras), "--record", tmp_path / "take", "--out", tmp_path / "out") as (
        process,
        address,
    ):
        wait_for(address, r"pairs, [1-9]")
        cameras[1].plugged = False
        wait_for(address, f"{cameras[1].address} is gone")
        time.sleep(1)
        cameras[1].plugged = True
        wait_for(address, r"rig is ready|frames a second get through")
        time.sleep(1.5)
        helpers = process.children()
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0 and "is gone" in said and "Picked up again" in said and "Traceback" not in said
    assert len(helpers) == 2 and not any(helper.is_running() for helper in helpers)
    left, right = open_views(load_session(tmp_path / "take"))
    assert np.diff(left.timestamps).max() < 1.1 / FPS and np.diff(right.timestamps).max() > 1
    assert right.timestamps[-1] == pytest.approx(left.timestamps[-1], abs=0.5)
    for view in (left, right, *(open_view(tmp_path / "out" / name) for name in ("left.mp4", "right.mp4"))):
        assert len(list(view.frames())) == len(view.timestamps) > FPS


def test_a_call_is_sent_as_a_stream_and_the_recording_survives_a_kill(cameras, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        options = "--to", f"tcp://127.0.0.1:{listener.getsockname()[1]}", "--view", "side-by-side"
        with live(*(one.address for one in cameras), *options, "--record", tmp_path / "take") as (process, _):
            for _ in range(2):  # The second time, after the far end has hung up.
                with (
                    listener.accept()[0] as connection,
                    connection.makefile("rb", 0) as file,
                    av.open(file, format="mpegts") as call,
                ):
                    assert next(call.decode(video=0)).to_image().size == (960, 270)
            helpers = process.children()
            process.kill()
    assert not psutil.wait_procs(helpers, PATIENCE)[1] or all(one.status() == "zombie" for one in helpers)
    for view in open_views(load_session(tmp_path / "take")):
        assert len(list(view.frames())) > FPS


def test_the_page_shows_the_pictures_the_meters_and_what_to_do(page):
    with live(rigs.session(frames=24), "--loop") as (_, address):
        assert httpx.get(address.rsplit("/", 2)[0] + "/state", trust_env=False).status_code == 403
        page.goto(address)
        expect(page.locator("#next")).to_have_text(re.compile("rig is ready|get through"), timeout=1000 * PATIENCE)
        expect(page.locator("#dials div", has_text="Lens width")).to_have_text(re.compile(r"6\d px"))
        with page.expect_response(re.compile("close=true")) as answer:
            page.check("#close")
        assert answer.value.headers["content-type"] == "image/jpeg"
    expect(page.locator("#next")).to_contain_text("has ended")
