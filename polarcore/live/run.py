"""One live run: the threads between the sources and the outputs.

source > pairer > track and read > (the helper recovers the eyes) > paint > outputs and the page
"""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polarcore.errors import PolarcoreError
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import RAYS
from polarcore.live.enhancer import LiveEnhancer
from polarcore.live.outputs import Encoding, Finished, Output, Picture
from polarcore.live.pace import Pace
from polarcore.live.pairs import Arrival, Pair, Pairer
from polarcore.live.recording import Recorder, write_session_file
from polarcore.live.request import Request
from polarcore.live.sources import Address, Source
from polarcore.media.pixels import Planes, crop
from polarcore.media.tags import ColourOverride

CLOSING_SECONDS = 1.5  # that outputs get when the run is stopped
FILE_ROOM, STREAM_ROOM = 15, 2  # frames that may wait to be encoded
NOT_FOUND = np.full((2, 2, RAYS // 2, 2), np.nan)


class Shown(NamedTuple):
    """The latest pair, for the page."""

    recorded: list[Shot]
    finished: Finished
    enhanced: np.ndarray  # by lens


class Begun(NamedTuple):
    pair: Pair
    finish: Callable[[], list[Planes]]
    outlines: np.ndarray
    enhanced: np.ndarray


class Run:
    """Entering it opens everything, and `start` lets the frames in. Leaving it completes the files."""

    def __init__(self, request: Request) -> None:
        self.request, self.pace = request.checked(), Pace()
        self.shown: Shown | None = None
        self.pairs = self.enhanced_pairs = 0
        self.outputs: list[Output] = []
        self._views: list[Output] = []
        self._call: Output | None = None
        self._over, self._complete = threading.Event(), False
        self._error: BaseException | None = None
        self._begun, self._turns = queue.SimpleQueue[Begun | None](), threading.Semaphore(2)

    def __enter__(self) -> Run:
        with ExitStack() as stack:
            request = self.request
            recorders = [Recorder(request.record / f"{name}.mkv") for name in request.names if request.record]
            self._recorders = recorders
            # Cameras are opened last, since their frames would pile up while the kernels are loaded.
            early = self._open_sources(recorders) if all(one.is_file for one in request.sources) else None
            self.enhancer = stack.enter_context(LiveEnhancer(calibration=request.calibration, realtime=request.paced))
            self.sources = early or self._open_sources(recorders)
            self.fps = max(source.fps for source in self.sources)
            self.enhancer.restart(self.fps)
            self._check_sources()
            early_by = request.offset if request.offset and any(source.is_live for source in self.sources) else 0
            self.pairer = Pairer(self.fps, paced=request.paced, offset=early_by)
            stack.callback(self._close_outputs)
            self._open_outputs()
            for recorder in recorders:
                stack.callback(recorder.close)
            stack.callback(self.pairer.close)
            for source in self.sources:
                stack.callback(source.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._over.set()
        failure = self._error  # What the threads meet from now on comes of the closing.
        self._stack.close()
        if kind is None and (failure := failure or (self._error if self._complete else None)):
            raise failure

    def wait(self, seconds: float) -> bool:
        """Whether the run is over."""
        return self._over.wait(seconds)

    def troubles(self) -> list[str]:
        """What is wrong with the sources and outputs just now."""
        parts: list[Source | Output] = [*self.sources, *self.outputs]
        return [trouble for part in parts if (trouble := part.trouble)]

    def _open_sources(self, recorders: list[Recorder]) -> list[Source]:
        """Side by side, since one sender may feed both and wait for each."""
        colour, opening = ColourOverride(**dict(self.request.colour or {})), []
        for number, address in enumerate(self.request.sources):
            opening.append(Future[Source]())
            _in_thread(_settle, opening[-1], partial(Source, address, colour, recorders[number] if recorders else None))
        return [future.result() for future in opening]

    def _check_sources(self) -> None:
        for source in self.sources:
            if source.is_live and not self.request.paced:
                raise PolarcoreError(f"{source.address}: --unpaced is for files; a camera or stream sets its own pace")
            if self.request.loop and (source.is_live or not source.seconds):
                raise PolarcoreError(f"{source.address}: --loop is for files of a known length")

    def _open_outputs(self) -> None:
        request = self.request
        encodings = [
            Encoding(source.fps, source.format, request.paced) for source in (self.sources[0], self.sources[-1])
        ]
        if request.out:
            request.out.mkdir(parents=True, exist_ok=True)
            sides: tuple[Picture, Picture] = "left", "right"
            for side, encoding in zip(sides, encodings, strict=True):
                address = Address(str(request.out.absolute() / f"{side}.mp4"))
                self._views.append(Output(address, side, encoding, room=FILE_ROOM, failed=self._fail))
        if request.to:
            encoding = replace(encodings[request.picture == "right"], fps=self.fps)
            self._call = Output(
                request.to, request.picture, encoding, room=STREAM_ROOM, failed=self._fail, sent=self.pace.sent
            )
        self.outputs = [*self._views, *filter(None, [self._call])]

    def _close_outputs(self) -> None:
        deadline = time.monotonic() + CLOSING_SECONDS
        for output in self.outputs:
            output.close()
        for output in self.outputs:
            is_patient = self._complete and not output.address.is_url
            output.wait(None if is_patient else max(deadline - time.monotonic(), 0))

    def start(self) -> None:
        if self.request.record:
            write_session_file(self.request.record, self.request.session_keys())
        for recorder in self._recorders:
            recorder.start()
        now, offset = time.monotonic(), self.request.offset or 0
        loop = min(source.seconds or 0 for source in self.sources) if self.request.loop else None
        for number, source in enumerate(self.sources):
            late = max(offset if number else -offset, 0)
            self._guarded(self._read, number, source, now, late, loop)
        self._guarded(self._begin_pairs)
        self._guarded(self._finish_pairs)

    def _guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                self._fail(error)

        _in_thread(guarded)

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._over.set()

    def _read(self, number: int, source: Source, start: float, late: float, loop: float | None) -> None:
        """A file that is `late` starts later. A camera's frames count as later than they seem."""
        views = (0, 1) if self.request.layout else (number,)

        def deliver(frame: Arrival) -> None:
            shots = _halves(frame.shot, self.request.layout) if self.request.layout else [frame.shot]
            for view, shot in zip(views, shots, strict=True):
                self.pairer.put(view, Arrival(shot, frame.time + late * source.is_live, frame.arrived))

        source.play(start + late, deliver, paced=self.request.paced, loop=loop)
        for view in views:
            self.pairer.end(view)

    def _begin_pairs(self) -> None:
        # A pair is taken only when it can be begun, so that whatever must be dropped is dropped by the pairer.
        while self._turns.acquire() and (pair := self.pairer.take()):
            finish, sight = self.enhancer.begin(pair.shots, pair.borrowed), self.enhancer.sight
            self._begun.put(Begun(pair, finish, sight.outlines if sight else NOT_FOUND, self.enhancer.enhanced))
        self._begun.put(None)

    def _finish_pairs(self) -> None:
        origin = None
        while begun := self._begun.get():
            pair, planes = begun.pair, begun.finish()
            self._turns.release()
            origin = pair.time if origin is None else origin
            finished = Finished(planes, begun.outlines, pair.time - origin, pair.arrived)
            if self._call:
                self._call.put(finished)
            else:
                self.pace.sent(pair.arrived)
            for output, frame, own in zip(self._views, pair.frames, pair.own, strict=False):
                if own:
                    output.put(finished._replace(time=max(frame.time - origin, 0)))
            self.shown = Shown(pair.shots, finished, begun.enhanced)
            self.pairs, self.enhanced_pairs = self.pairs + 1, self.enhanced_pairs + bool(begun.enhanced.any())
        self._complete = not self._over.is_set()
        self._over.set()


def _in_thread(work: Callable[..., None], *arguments: Any) -> None:
    """As a daemon, since a camera's driver may never return."""
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _settle(future: Future, work: Callable[[], Any]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def _halves(shot: Shot, layout: str) -> list[Shot]:
    across, (whole_width, whole_height) = layout == "side-by-side", shot.shape
    width, height = (whole_width // 2, whole_height) if across else (whole_width, whole_height // 2)
    corners = (0, 0), (whole_width - width, whole_height - height)
    return [Shot(crop(shot.planes, shot.format, x, y, width, height), shot.format) for x, y in corners]
