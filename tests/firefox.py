"""The machine's Firefox, driven over WebDriver BiDi. Playwright drives only its own build of it."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import runs
from websockets.sync.client import connect

ENTER, RIGHT = "\ue007", "\ue014"


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self.call("session.new", capabilities={})
        self._context = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 900})

    def call(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, address):
        self.call("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def evaluate(self, expression):
        """In the expression, `$(selector)` finds an element."""
        code = f"(($) => JSON.stringify(({expression}) ?? null))((selector) => document.querySelector(selector))"
        reply = self.call("script.evaluate", expression=code, target={"context": self._context}, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def wait_for(self, expression):
        return runs.wait_for(lambda: self.evaluate(expression))

    def click(self, selector, drag=(0, 0)):
        element = f"$({json.dumps(selector)})"
        self.wait_for(f"{element}?.checkVisibility() && !{element}.disabled")
        box = self.evaluate(f"{element}.scrollIntoView({{block: 'nearest'}}) ?? {element}.getBoundingClientRect()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        moves = [{"type": "pointerMove", "x": x + across, "y": y + down} for across, down in ((0, 0), drag)]
        self._act(
            "pointer", [moves[0], {"type": "pointerDown", "button": 0}, moves[1], {"type": "pointerUp", "button": 0}]
        )

    def type(self, keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def screenshot(self, selector):
        box = self.evaluate(f"$({json.dumps(selector)}).getBoundingClientRect()")
        clip = {"type": "box"} | {name: box[name] for name in ("x", "y", "width", "height")}
        return base64.b64decode(
            self.call("browsingContext.captureScreenshot", context=self._context, clip=clip)["data"]
        )

    def _act(self, device, actions):
        self.call(
            "input.performActions", context=self._context, actions=[{"type": device, "id": device, "actions": actions}]
        )


@contextmanager
def open_tab():
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        log = Path(profile) / "log"
        command = [executable, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as firefox:
            try:
                address = runs.wait_for(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\n)", log.read_text()))[0]
                with connect(f"{address}/session", proxy=None) as socket:
                    yield Tab(socket)
            finally:
                firefox.terminate()
