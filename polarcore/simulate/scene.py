"""Everything that can be chosen about a simulated capture."""

import zlib
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from polarcore.session.typed import RelativePath, Typed

Share = Annotated[float, Field(ge=0, le=1)]
EventKind = Literal["blink", "saccade", "cut", "light", "hand", "leave", "turn", "lean"]
FOREVER = 10**9


class Event(NamedTuple):
    """Something scripted, from frame `start` of the scene's clock up to but not including `stop`."""

    kind: EventKind
    start: int
    stop: int = FOREVER


class Scene(Typed):
    """A simulated capture. Lengths are in millimetres; docs/simulator.md explains each field."""

    seed: int = Field(default=0, ge=0)
    width: int = Field(default=1280, ge=64, le=4096, multiple_of=2)
    height: int = Field(default=720, ge=64, le=4096, multiple_of=2)
    frames: int = Field(default=60, ge=1, le=120_000)
    fps: float = Field(default=30, ge=1, le=240)
    lens_pixels: float | None = Field(default=None, ge=16, le=600)

    face: RelativePath | None = None
    eyes: tuple[float, float, float, float] | None = None
    skin: Share | None = None
    lively: bool = True
    motion: float = Field(default=1, ge=0, le=5)
    head_turn: float = Field(default=4, ge=0, le=45)
    second_wearer: bool = False
    events: tuple[Event, ...] = ()

    room: RelativePath | None = None
    screen: bool = True
    film: bool = False
    lamp_flicker: float = Field(default=0.015, ge=0, le=0.5)
    glare: float = Field(default=1, ge=0, le=20)

    glasses: bool = True
    lens: Literal["curved", "flat", "rippled"] = "curved"
    rim: Literal["moulded", "half", "wire", "plain"] = "moulded"
    rim_shape: Literal["tapered", "cat-eye", "rounded", "round", "square", "aviator"] = "tapered"
    rim_pattern: Literal["solid", "tortoise", "striped"] = "solid"
    rim_gloss: float = Field(default=0.9, ge=0, le=3)
    rim_colour: tuple[Share, Share, Share] = (0.11, 0.11, 0.12)
    rim_width: float = Field(default=3.5, ge=0.5, le=7)
    markers: bool = False
    shade: Share = 0.75
    back_reflection: Share = 0.6
    tint_mismatch: float = Field(default=0.02, ge=0, le=0.3)
    smudges: float = Field(default=0.3, ge=0, le=5)

    filters: bool = True
    swapped_filters: bool = False
    filter_cancelled: bool = False
    leak: float = Field(default=0.035, ge=0, le=0.2)
    purple: Share = 1
    exposure: float = Field(default=1, gt=0, le=8)
    gain_mismatch: float = Field(default=0.03, ge=-0.5, le=0.5)
    colour_mismatch: float = Field(default=0.01, ge=-0.3, le=0.3)
    exposure_wander: float = Field(default=0, ge=0, le=0.5)
    noise: float = Field(default=1, ge=0, le=10)
    noise_filter: Share = 0.4
    softness: float = Field(default=0, ge=0, le=5)
    shutter: Share = 0.5
    rolling_shutter: Share = 0.6
    contrast: Share = 0
    sharpening: float = Field(default=0, ge=0, le=2)

    shutter_offset: float = Field(default=0, ge=-1, le=1)
    head_start: int = Field(default=0, ge=-10_000, le=10_000)
    drift: float = Field(default=0, ge=-0.05, le=0.05)
    drop_rate: float = Field(default=0, ge=0, le=0.5)
    drops: tuple[tuple[Annotated[int, Field(ge=0, le=1)], int], ...] = ()
    timestamp_gaps: bool = True

    crf: int = Field(default=18, ge=0, le=51)
    audio: bool = False
    outlines: bool = True
    calibration: bool = True

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.face is None and self.eyes is not None:
            raise ValueError("eyes gives positions in a face picture, so it needs face")
        if self.face is not None and (self.happenings("blink") or self.happenings("saccade")):
            raise ValueError("only the drawn face can blink or glance on cue")
        if any(event.stop <= event.start for event in self.events):
            raise ValueError("an event must stop after it starts")
        return self

    @property
    def lens_width_in_pixels(self) -> float:
        side = min(self.width, self.height)
        return self.lens_pixels or max(0.135 * side, min(64, side / 4))

    def happenings(self, kind: EventKind) -> list[Event]:
        return [event for event in self.events if event.kind == kind]

    def random(self, purpose: str, *numbers: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that changing one option leaves the rest of the scene alone."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *numbers])
