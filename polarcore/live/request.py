"""What `polarcore live` is asked to do, checked before anything is opened."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polarcore.errors import InputError, PolarcoreError
from polarcore.live.outputs import Picture, check_target
from polarcore.live.pairs import MOST_WAITING
from polarcore.live.sources import Address
from polarcore.session.calibration import Calibration
from polarcore.session.load import load_session
from polarcore.session.schema import SIDES, Colour


@dataclass(frozen=True)
class Request:
    sources: Sequence[Address]
    layout: str | None = None
    calibration: Calibration | None = None
    colour: Colour | None = None
    offset: float | None = None  # seconds by which the right source started after the left
    record: Path | None = None
    out: Path | None = None
    to: Address | None = None
    picture: Picture = "left"
    paced: bool = True
    loop: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """Of the sources, as a session file has them."""
        return ("stereo",) if self.layout else SIDES

    def session_keys(self) -> dict[str, Any]:
        """Those of the recording. The offset of live sources is left to `process`, which measures it."""
        keys: dict[str, Any] = {name: f"{name}.mkv" for name in self.names}
        keys |= {"layout": self.layout, "offset": self.offset if self.sources[0].is_file else None}
        for name, model in (("calibration", self.calibration), ("colour", self.colour)):
            keys[name] = model and model.model_dump(exclude_none=True)
        return {name: value for name, value in keys.items() if value is not None}

    def checked(self) -> Request:
        """The same, with a session in place of the sources looked up."""
        request = self._from_session() if len(self.sources) == 1 and not self.layout else self
        request._check_sources()
        request._check_outputs()
        return request

    def _from_session(self) -> Request:
        (source,) = self.sources
        if source.is_url or not (source.path.is_dir() or source.path.suffix.lower() in (".yaml", ".yml")):
            raise PolarcoreError(f"{source}: give a second source, or --layout if this one holds both views")
        session = load_session(source.path)
        return replace(
            self,
            sources=[Address(str(path)) for path in session.sources],
            layout=session.layout,
            calibration=self.calibration or session.calibration,
            colour=session.colour,
            offset=session.offset if self.offset is None else self.offset,
        )

    def _check_sources(self) -> None:
        if self.layout and len(self.sources) > 1:
            raise PolarcoreError("--layout is for one source that holds both views, and two were given")
        if len(self.sources) > 1 and self.sources[0] == self.sources[1]:
            raise PolarcoreError(f"{self.sources[0]} is given twice; each camera needs its own source")
        for source in self.sources:
            if not source.is_url and source.path.is_dir():
                raise InputError(source.path, "a folder cannot be played; `polarcore process` takes folders of images")
        if self.offset and not math.isfinite(self.offset):
            raise PolarcoreError("--offset must be a number of seconds")
        if self.offset and abs(self.offset) > MOST_WAITING / 2 and not all(one.is_file for one in self.sources):
            raise PolarcoreError(f"--offset can be at most {MOST_WAITING / 2:g} s for cameras and streams")
        if self.loop and (self.record or not self.paced):
            raise PolarcoreError("--loop never ends, so it cannot go with --record or --unpaced")

    def _check_outputs(self) -> None:
        if self.record and self.record.exists() and (not self.record.is_dir() or any(self.record.iterdir())):
            raise InputError(self.record, "it is not empty, and a take is never recorded over; name a new folder")
        if self.record and self.out and self.record.resolve() == self.out.resolve():
            raise InputError(self.out, "--record and --out each need a folder of their own")
        for side in SIDES if self.out else ():
            if self.out and (path := self.out / f"{side}.mp4").exists():
                raise InputError(path, "it exists already, and nothing is written over; give --out a new folder")
        if self.to:
            check_target(self.to)
