"""Footage that `--keep-frames` holds in the store, standing in for a source that is gone."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.media.join import save_sound
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.source import Sound, Source
from polarcore.media.timing import Timing
from polarcore.media.view import View
from polarcore.session.load import load_session
from polarcore.session.schema import Session, SessionFile
from polarcore.session.views import open_views
from polarcore.stages.blocks import Block, make_key
from polarcore.stages.job import Job
from polarcore.store import layout, ledger
from polarcore.store.store import STORE_NAME, Store

VERSION = 1


@dataclass(frozen=True, eq=False)
class StoredFrames(Source):
    store: Store
    view: int

    @property
    def sound(self) -> Sound | None:
        path = _file(self.store, self.view, ".m4a")
        return Sound(path, 0.0) if path.exists() else None

    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        group, chunk = layout.source(self.view), layout.PICTURE_CHUNK
        decoded = self.store.read(group, "decoded", start, stop)
        shapes = self.format.plane_shapes(self.width, self.height)
        for first in range(start - start % chunk, stop, chunk):
            planes = [self.store.read(group, f"plane_{number}", first, first + chunk) for number in range(3)]
            for index in range(max(first, start), min(first + chunk, stop)):
                if decoded[index - start]:
                    yield index, tuple(p[index - first, :h, :w] for p, (h, w) in zip(planes, shapes, strict=True))


def keep(job: Job) -> None:
    """With `--keep-frames`, save what the store's frames lack: the audio, and the source's exact timing and name."""
    blocks = [
        Block(layout.VIEWS[number], make_key(VERSION, view.fingerprint), _save, (job.store, number, view), view=number)
        for number, view in enumerate(job.views)
    ]
    job.run("pair.keep", blocks if job.keep_frames else [])
    if not job.keep_frames:
        for number in (0, 1):
            _file(job.store, number, ".json").unlink(missing_ok=True)


def kept_views(store: Store) -> tuple[View, View] | None:
    """Both views as the store holds them, or None unless it was made with `--keep-frames`."""
    if all(_file(store, number, ".json").exists() for number in (0, 1)):
        return _load(store, 0), _load(store, 1)
    return None


def open_session(
    path: Path, defaults: Mapping[str, Any] | SessionFile | None, out: Path
) -> tuple[Session, tuple[View, View]]:
    """A session and its views. Where its footage is gone but its store under `out` kept the frames, those serve."""
    try:
        session = load_session(path, defaults)
    except InputError as error:
        try:
            session = load_session(path, defaults, need_footage=False)
        except InputError:
            raise error from None
        store = Store(out / session.name / STORE_NAME)
        views = kept_views(store)
        # The same name is not enough: the store must have been made from these very paths.
        if not views or store.attrs()["session"]["file"] != str(session.file):
            raise
        if not set(session.sources) <= {view.path for view in views}:
            raise
        return session, views
    return session, open_views(session)


def _file(store: Store, view: int, suffix: str) -> Path:
    return store.path.with_suffix(".kept") / f"{layout.VIEWS[view]}{suffix}"


def _save(store: Store, number: int, view: View) -> None:
    sound, audio, timing = view.source.sound, _file(store, number, ".m4a"), view.source.timing
    if sound and save_sound(sound, audio):
        ledger.note_files(audio)
    else:
        audio.unlink(missing_ok=True)
    description = {
        "path": str(view.path),
        "size": (view.width, view.height),
        "format": asdict(view.format),
        "fingerprint": view.fingerprint,
        "time_base": str(timing.time_base),
        "last_duration": timing.last_duration,
        "keyframes": timing.keyframes.tolist(),
        "ticks": timing.ticks.tolist(),
    }
    write_text(_file(store, number, ".json"), json.dumps(description))
    ledger.note_files(_file(store, number, ".json"))


def _load(store: Store, number: int) -> View:
    saved = json.loads(_file(store, number, ".json").read_bytes())
    is_key = np.isin(np.arange(len(saved["ticks"])), saved["keyframes"])
    timing = Timing(saved["ticks"], is_key, Fraction(saved["time_base"]), saved["last_duration"])
    (width, height), fingerprint = saved["size"], saved["fingerprint"]
    format = PixelFormat(**saved["format"])
    source = StoredFrames(Path(saved["path"]), width, height, format, timing, fingerprint, store, number)
    return View(source, 0, 0, width, height, fingerprint)
