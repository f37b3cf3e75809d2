"""What a study file may say. Every key is optional."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from polarcore.session.schema import Side, Time, check_name
from polarcore.session.typed import Typed, plain_key
from polarcore.study.plan import Mode

MAX_PARTICIPANTS = 2000
MAX_CLIPS = 200
MIN_CROP = 64
MAX_QUESTION = 200

INSTRUCTIONS = """\
You will see short videos of a person, each in three versions side by side: A, B and C.

Imagine that you are in a video call with this person. Watch to the end, replay as often as you like, and rank \
the versions from the one that you like best to the one that you like least. There are no right or wrong answers."""

QUESTION = "Which version do you like best?"
NEUTRAL_QUESTION = "Rank the versions as the instructions asked."

CONSENT = """\
Taking part is voluntary, and you may stop at any time by closing this page. We record your rankings, their timing \
and the size at which the videos were shown. They are kept under a participant number, without your name or network \
address."""
GLASSES_CONSENT = " So is the result of a short check of the 3D glasses."
TEXTS = ("instructions", "question", "consent")


def _listed(value: Any) -> Any:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return values


def _three(values: tuple[str, ...]) -> tuple[str, ...]:
    if len(values) != 3:
        raise ValueError(f"expected three, not {len(values)}")
    return _distinct(values)


def _mode(value: Any) -> str:
    return {"anaglyph": "3d"}.get(plain_key(value), plain_key(value))


def _crop(value: Any) -> Any:
    if plain_key(value) in ("face", "frame"):
        return plain_key(value)
    try:
        x, y, width, height = (round(float(number)) for number in _listed(value))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"expected face, frame or [x, y, width, height] in pixels, not {value!r}") from None
    if min(x, y) < 0 or min(width, height) < MIN_CROP:
        raise ValueError(f"x and y must not be negative, and the width and height must be at least {MIN_CROP}")
    return x, y, width, height


Crop = Annotated[Literal["face", "frame"] | tuple[int, int, int, int], BeforeValidator(_crop)]
Three = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_three)]
Modes = Annotated[
    tuple[Annotated[Mode, BeforeValidator(_mode)], ...], BeforeValidator(_listed), AfterValidator(_distinct)
]


class ClipChoice(Typed):
    """A stretch of one processed session."""

    session: Annotated[str, AfterValidator(check_name)]
    start: Time | None = None
    end: Time | None = None
    crop: Crop | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError("end must come after start")
        return self


ClipOrSession = Annotated[ClipChoice, BeforeValidator(lambda v: {"session": v} if isinstance(v, str) else v)]


class StudyFile(Typed):
    """A study's design. `versions` and `clips` default to what the results folder holds."""

    participants: int = Field(default=20, ge=1, le=MAX_PARTICIPANTS)
    seed: int = Field(default=0, ge=0)
    versions: Three | None = None
    titles: Three | None = None
    modes: Modes = Field(default=("2d", "3d"), min_length=1)
    view: Side = 0
    crop: Crop = "face"
    clips: Annotated[tuple[ClipOrSession, ...], BeforeValidator(_listed), Field(max_length=MAX_CLIPS)] = ()
    practice: ClipOrSession | None = None
    instructions: str = INSTRUCTIONS
    question: Annotated[str, Field(max_length=MAX_QUESTION)] | None = None
    consent: str = CONSENT

    def texts(self) -> dict[str, str]:
        """What participants read. No default says anything that the file's own words or modes contradict."""
        return {
            "instructions": self.instructions,
            "question": self.question or (QUESTION if self.instructions == INSTRUCTIONS else NEUTRAL_QUESTION),
            "consent": self.consent + GLASSES_CONSENT * (self.consent == CONSENT and "3d" in self.modes),
        }

    def differences(self, other: Self) -> list[str]:
        """The keys by which two files would show a participant different things."""
        return [key for key, value in self if key not in ("participants", "titles") and value != getattr(other, key)]
