"""Frames that `--keep-frames` holds beside the store. They are a source, not a result, and may be the only copy."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.engine.keys import Place
from polarcore.errors import InputError
from polarcore.files import remove_folder, write_text
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.source import Sound, Source
from polarcore.media.timing import Timing
from polarcore.media.view import View
from polarcore.store import layout
from polarcore.store.arrays import DamagedError
from polarcore.store.store import STORE_NAME, Store

KEPT_NAME = "session.kept"

READING_KEYS = ("layout", "fps", "colour")
"""Keys of a session file that say how its sources are read. Kept frames were read once and for all."""


@dataclass(frozen=True)
class KeptView(Place):
    """One of the two places in a session's folder for a camera's frames, named as the camera was at the time."""

    folder: Path
    group: str

    @property
    def frames(self) -> Store:
        return Store(self.folder / KEPT_NAME / "frames.zarr")

    @property
    def audio(self) -> Path:
        return self.folder / KEPT_NAME / f"{self.group}.m4a"

    @property
    def _file(self) -> Path:
        return self.folder / KEPT_NAME / f"{self.group}.json"

    def description(self) -> dict[str, Any] | None:
        """None if nothing is kept here. It is written before the frames, and twice, since nothing can remake it."""
        try:
            return json.loads(self._file.read_bytes())
        except (FileNotFoundError, ValueError):
            if spare := self.frames.attrs(self.group).get("description"):
                return spare
        if self._file.exists() or (self.frames.path / self.group).exists():
            raise InputError(
                self._file, "this describes kept frames, and is lost or damaged. Put it back from a backup"
            )
        return None

    def describe(self, description: Mapping[str, Any]) -> None:
        write_text(self._file, json.dumps(description))
        self.frames.set_attrs(self.group, description=description)

    def is_described_as(self, description: Mapping[str, Any]) -> bool:
        twice = self._file.exists() and self.frames.has_attrs(self.group, {"description": description})
        return twice and self._file.read_bytes() == json.dumps(description).encode()

    def remove(self) -> None:
        """The frames first: without their description they could not be told from lost ones."""
        self.frames.remove(self.group)
        for file in (self.audio, self._file):
            file.unlink(missing_ok=True)
        if not any(self.frames.path.glob("*/")):
            remove_folder(self.frames.path)

    def view(self) -> View | None:
        if (saved := self.description()) is None:
            return None
        is_key = np.isin(np.arange(len(saved["ticks"])), saved["keyframes"])
        timing = Timing(saved["ticks"], is_key, Fraction(saved["time_base"]), saved["last_duration"])
        (width, height), fingerprint = saved["size"], saved["fingerprint"]
        source = KeptFrames(
            Path(saved["path"]), width, height, PixelFormat(**saved["format"]), timing, fingerprint, self
        )
        return View(source, 0, 0, width, height, fingerprint)

    def reading(self) -> dict[str, Any]:
        """The `READING_KEYS` as they were. Format 1 has them only in the store."""
        given = (self.description() or {}).get("reading")
        return reading_of(Store(self.folder / STORE_NAME).attrs().get("session", {})) if given is None else given

    def read(self, name: str, start: int, stop: int) -> np.ndarray:
        moved = (self.frames.path / self.group).exists()  # Format 1 has them in the store.
        store = self.frames if moved else Store(self.folder / STORE_NAME)
        if not moved and store.attrs().get("format_version", 1) != 1:
            raise DamagedError(self.frames.path / self.group)
        return store.read(self.group, name, start, stop)


@dataclass(frozen=True, eq=False)
class KeptFrames(Source):
    """Stands in for a source that is gone."""

    kept: KeptView

    @property
    def sound(self) -> Sound | None:
        return Sound(self.kept.audio, 0.0) if self.kept.audio.exists() else None

    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        chunk, shapes = layout.PICTURE_CHUNK, self.format.plane_shapes(self.width, self.height)
        for first in range(start - start % chunk, stop, chunk):
            try:
                decoded, *planes = (self.kept.read(name, first, first + chunk) for name in ("decoded", *layout.PLANES))
            except DamagedError as error:
                raise self.loss(error.path, f"kept frames from {self.timing.seconds[first]:.2f} s on") from None
            for index in range(max(first, start), min(first + chunk, stop)):
                if decoded[index - first]:
                    yield index, tuple(p[index - first, :h, :w] for p, (h, w) in zip(planes, shapes, strict=True))

    def loss(self, file: Path, what: str) -> InputError:
        cause = f"this file of {what} is missing or damaged, and cannot be remade while {self.path} is gone"
        return InputError(file, f"{cause}. Put back either one from a backup")


def kept_views(folder: Path) -> list[View]:
    """The views that a session's output folder keeps: usually both or none."""
    return [view for name in layout.VIEWS if (view := KeptView(folder, name).view())]


def places_for(folder: Path, views: tuple[View, View]) -> list[KeptView]:
    """Where each view's frames are kept, or would be. Footage that would replace kept frames is refused."""
    places = [KeptView(folder, name) for name in layout.VIEWS]
    held = [place.view() for place in places]
    for is_same in (lambda view, kept: view.fingerprint == kept.fingerprint, shows_the_same):
        for order in (1, -1):  # The cameras' names may have been swapped since.
            if all(kept is None or is_same(view, kept) for view, kept in zip(views, held[::order], strict=True)):
                return places[::order]
    raise other_footage(folder)


def other_footage(folder: Path) -> InputError:
    return InputError(
        folder / KEPT_NAME,
        "this keeps the frames of other footage, and may be their only copy. Give the new footage another `name:` in "
        "its session.yaml, or use another --out. If they are no longer wanted, delete this folder",
    )


def shows_the_same(view: View, kept: View) -> bool:
    """Whether footage has the kept frames exactly. Its fingerprint also changes with its container, tags or dates."""
    if view.fingerprint == kept.fingerprint:
        return True
    if (view.width, view.height, len(view.timestamps)) != (kept.width, kept.height, len(kept.timestamps)):
        return False
    return all(
        one and other and one.index == other.index and all(map(np.array_equal, one.planes, other.planes))
        for one, other in zip_longest(view.frames(), kept.frames())
    )


def reading_of(session: Mapping[str, Any]) -> dict[str, Any]:
    return {key: session[key] for key in READING_KEYS if session.get(key) is not None}


def describe(view: View, reading: Mapping[str, Any]) -> dict[str, Any]:
    """All that the frames lack to stand in for their source."""
    timing = view.source.timing
    return {
        "path": str(view.path),
        "size": (view.width, view.height),
        "format": asdict(view.format),
        "fingerprint": view.fingerprint,
        "time_base": str(timing.time_base),
        "last_duration": int(timing.last_duration),
        "keyframes": timing.keyframes.tolist(),
        "ticks": timing.ticks.tolist(),
        "reading": reading,
    }
