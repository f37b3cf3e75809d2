"""What a session file may say."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from polarcore.errors import InputError
from polarcore.session.calibration import Calibration
from polarcore.session.typed import RelativePath, Typed, locate, plain_key, read_model

SIDES = ("left", "right")
FOOTAGE_KEYS = frozenset({*SIDES, "stereo"})
MAX_NAME_BYTES = 200
MIN_LENS_AREA = 16


def check_name(name: str) -> str:
    """A name becomes a folder under --out, and must stay there."""
    if re.search(r"[/\\\x00-\x1f]", name) or name.startswith(".") or not name.strip():
        raise ValueError(f"{name!r} cannot name a folder: it must not be blank, start with a dot or hold a slash")
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise ValueError(f"longer than the limit of {MAX_NAME_BYTES} bytes")
    if name.lower() in ("index.html", "index.csv", "results.csv", "set-aside"):
        raise ValueError(f"{name!r} is taken by the index of the results")
    return name


def _check_exists(path: Path, info: ValidationInfo) -> Path:
    if (info.context or {}).get("need_footage") and not os.path.exists(path):  # noqa: PTH110 (it never raises)
        raise ValueError(f"no such file or folder: {path}")
    return path


def _side(value: Any) -> Any:
    word = str(value).strip().lower()
    if word not in (*SIDES, "0", "1"):
        raise ValueError(f"expected left or right, not {value!r}")
    return int(word in ("right", "1"))


def _per_camera(value: Any) -> Any:
    if isinstance(value, Mapping):
        by_camera = {plain_key(key): lens for key, lens in value.items()}
        value = [by_camera[side] for side in SIDES] if set(by_camera) == set(SIDES) else None
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("expected a lens for each camera, such as {left: right, right: left}")
    return value


def _check_different(lenses: tuple[int, int]) -> tuple[int, int]:
    if lenses[0] == lenses[1]:
        raise ValueError("the two cameras must see through different lenses")
    return lenses


def _check_outline(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    x, y = np.transpose(points)
    if abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 < MIN_LENS_AREA:
        raise ValueError("the outline encloses almost nothing; give points in pixels, in order around the lens")
    return points


def _left_lens_first(lenses: tuple[list, list]) -> tuple[list, list]:
    first, second = sorted(lenses, key=lambda outline: np.mean(outline, axis=0)[0])
    (one, one_size), (other, other_size) = ((np.mean(loop, 0), np.ptp(loop, axis=0)) for loop in (first, second))
    if other[0] - one[0] < 0.35 * (one_size[0] + other_size[0]):
        raise ValueError("the two outlines lie on one lens, or one above the other; outline each lens once")
    if not 1 / 4 < one_size[1] / other_size[1] < 4:
        raise ValueError("one outline is over four times as tall as the other, so they are not one pair of lenses")
    return first, second


def _seconds(value: Any) -> Any:
    """Accept m:ss and h:mm:ss beside plain seconds."""
    if isinstance(value, str) and re.fullmatch(r"\d+(:[0-5]?\d){1,2}(\.\d+)?", value):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(value.split(":"))))
    return value


def _tags(value: Any) -> Any:
    """A plain list of words is a set of tags whose value is 'yes'."""
    words = [word.strip() for word in value.split(",")] if isinstance(value, str) else value
    is_words = isinstance(words, list) and all(isinstance(word, str) for word in words)
    return dict.fromkeys(words, "yes") if is_words else value


def _calibration(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        return value
    try:
        path = locate(str(value), info)
        calibration = read_model(path, Calibration)
        if not any(calibration.for_view(view).model_dump(exclude_none=True) for view in (0, 1)):
            raise InputError(path, "it holds no t_g, t_b or response")
        return calibration
    except InputError as error:
        raise ValueError(f"{error.path}: {'; '.join(error.causes)}") from None


SourcePath = Annotated[RelativePath, AfterValidator(_check_exists)]
Side = Annotated[int, BeforeValidator(_side, json_schema_input_type=Literal["left", "right", 0, 1])]
Outline = Annotated[list[tuple[float, float]], Field(min_length=4, max_length=1000), AfterValidator(_check_outline)]
OutlinePair = Annotated[tuple[Outline, Outline], AfterValidator(_left_lens_first)]
Time = Annotated[float, Field(ge=0), BeforeValidator(_seconds, json_schema_input_type=float | str)]
Tags = Annotated[
    dict[str, str],
    BeforeValidator(_tags, json_schema_input_type=dict[str, str | float | bool | None] | list[str] | str),
]
Layout = Annotated[
    Literal["side-by-side", "top-bottom"], BeforeValidator(lambda word: plain_key(word).replace("_", "-"))
]
SeeThrough = Annotated[
    tuple[Side, Side],
    BeforeValidator(_per_camera, json_schema_input_type=dict[Literal["left", "right"], Side] | tuple[Side, Side]),
    AfterValidator(_check_different),
]
CalibrationOrFile = Annotated[Calibration, BeforeValidator(_calibration, json_schema_input_type=Calibration | str)]


def _colour_word(word: Any) -> str:
    """BT.709, Rec 709 and 709 are all bt709."""
    return re.sub(r"^(rec|bt)?(?=\d+$)", "bt", re.sub(r"[\s._-]", "", str(word).lower()))


class Colour(Typed):
    """How to read the videos' colour, in place of their tags. Anything left out is as tagged, or as players guess."""

    matrix: Annotated[Literal["bt601", "bt709", "bt2020"], BeforeValidator(_colour_word)] | None = None
    range: Annotated[Literal["limited", "full"], BeforeValidator(_colour_word)] | None = None
    transfer: (
        Annotated[Literal["srgb", "bt709", "gamma22", "gamma28", "linear", "hlg", "pq"], BeforeValidator(_colour_word)]
        | None
    ) = None


def _matrix_alone(value: Any) -> Any:
    return {"matrix": value} if isinstance(value, str) else value


class Lenses(Typed):
    """Outlines in each view's first frame: the lens on the image's left, then the one on its right."""

    left: OutlinePair
    right: OutlinePair


class Correction(Typed):
    """Outlines that replace the tracked ones at one frame of one view."""

    view: Side
    frame: int = Field(ge=0, description="The frame's number in that view's own source, from 0.")
    lenses: OutlinePair


class SessionFile(Typed):
    """A polarcore session file. Only the footage is required; paths are relative to the file."""

    name: Annotated[str, AfterValidator(check_name)] | None = Field(
        default=None, description="Names the results' folder."
    )
    left: SourcePath | None = Field(default=None, description="The left camera's video, still or folder of images.")
    right: SourcePath | None = Field(default=None, description="The right camera's video, still or folder of images.")
    stereo: SourcePath | None = Field(default=None, description="Both views in one source, in place of left and right.")
    layout: Layout | None = Field(
        default=None, description="How `stereo` is stacked. The left or top half is the left view."
    )
    fps: float | None = Field(
        default=None, ge=0.01, le=1000, description="The frame rate of image folders, TIFF stacks and bare streams."
    )
    colour: Annotated[Colour, BeforeValidator(_matrix_alone, json_schema_input_type=Colour | str)] | None = Field(
        default=None, description="The videos' matrix, range and transfer curve, where their tags are missing or wrong."
    )
    start: Time | None = Field(
        default=None, description="Skip what comes before this time in the left view, in seconds."
    )
    end: Time | None = Field(
        default=None, description="Skip what comes from this time on in the left view, in seconds."
    )
    offset: float | None = Field(default=None, description="Seconds by which the right camera started after the left.")
    drift: float | None = Field(
        default=None, ge=-0.05, le=0.05, description="Seconds by which `offset` grows each second."
    )
    tags: Tags = Field(default={}, description="Free labels that the index groups sessions by.")
    see_through: SeeThrough | None = Field(
        default=None, description="For each camera, the image side of its clear lens."
    )
    calibration: CalibrationOrFile | None = Field(
        default=None, description="The filters' matrices, or a file that holds them."
    )
    lenses: Lenses | None = Field(default=None, description="First-frame outlines. Left out, the lenses are found.")
    corrections: list[Correction] = Field(
        default=[], description="Outlines at later frames, as `polarcore annotate` saves."
    )

    def given(self) -> dict[str, Any]:
        """The keys that were set, with their values."""
        return {key: getattr(self, key) for key in self.model_fields_set}

    def with_defaults(self, defaults: SessionFile | None) -> SessionFile:
        """Fill in the keys that were left out, and merge the tags."""
        if defaults is None:
            return self
        return defaults.model_copy(update=self.given() | {"tags": defaults.tags | self.tags})


class Session(SessionFile):
    """A session ready to run: it has a name and footage, and its paths are absolute."""

    name: Annotated[str, AfterValidator(check_name)]
    file: Path  # the session file, or the folder when there is none

    @property
    def sources(self) -> tuple[Path, ...]:
        """The stacked source alone, or the left and the right."""
        return tuple(path for path in (self.stereo, self.left, self.right) if path)
