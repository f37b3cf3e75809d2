"""A session's frames on demand, with a first guess at their outlines for as long as the tracker works."""

import threading
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from polarcore.errors import InputError
from polarcore.glasses.find import Finding, find_glasses, outline_frame
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import Frame, View
from polarcore.session.schema import Session
from polarcore.session.views import open_views

READ_ON = 30  # up to this many frames ahead, decoding on is quicker than seeking


class SessionFrames:
    """Opens whatever can be shown. Outlines that are wrong, or glasses that cannot be found, are only `problems`."""

    def __init__(self, session: Session) -> None:
        self.views = open_views(session.model_copy(update={"lenses": None, "corrections": []}))
        self._readers = [_Reader(view) for view in self.views]
        self._finding: Finding | None
        try:
            self._finding = find_glasses(open_views(session), session)
            self.problems = list(self._finding.warnings)
        except InputError as error:
            self._finding, self.problems = None, [f"{error.path.name}: {cause}." for cause in error.causes]

    @property
    def found(self) -> bool:
        return self._finding is not None

    def image(self, view: int, index: int) -> np.ndarray | None:
        """8-bit RGB, or None for a damaged frame."""
        return self._readers[view].read(index)

    def guess_outlines(self, view: int, index: int) -> np.ndarray | None:
        finding, image = self._finding, self.image(view, index)
        if finding is None or image is None:
            return None
        return finding.outlines[view] if index == finding.frames[view] else outline_frame(finding, view, image)


class _Reader:
    def __init__(self, view: View) -> None:
        self._view, self._lock = view, threading.Lock()
        self._frames: Iterator[Frame] = iter(())
        self._position: int | None = None
        self._cached = lru_cache(8)(self._decode)

    def read(self, index: int) -> np.ndarray | None:
        with self._lock:
            return self._cached(index)

    def _decode(self, index: int) -> np.ndarray | None:
        if self._position is None or not 0 < index - self._position <= READ_ON:
            self._frames = self._view.frames(index)
        frame = next((frame for frame in self._frames if frame.index >= index), None)
        self._position = frame.index if frame else None
        return to_rgb8(frame.planes, self._view.format) if frame and frame.index == index else None
