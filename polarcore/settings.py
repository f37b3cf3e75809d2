"""Everything that `--method` and `--set` can change."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from polarcore.errors import PolarcoreError
from polarcore.methods.interface import Method
from polarcore.methods.registry import DEFAULT, MethodChoice, find_method

Preset = Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"]
Section = TypeVar("Section", bound=BaseModel)


class Finishing(BaseModel):
    """How the recovered eye is put back into the pictures."""

    model_config = ConfigDict(frozen=True)

    eye_depth: bool = Field(True, description="fill the blocked lens at the eye's depth; off: at the lens's")
    rim_mixture: bool = Field(True, description="treat edge pixels as part rim and part glass; off: feather")


class Encoding(BaseModel):
    """How the videos are encoded."""

    model_config = ConfigDict(frozen=True)

    crf: int = Field(16, ge=1, le=51, description="x264 quality; lower is better")
    preset: Preset = Field("veryfast", description="x264 effort")


@dataclass(frozen=True)
class Settings:
    """The settings of one label, in sections by the stage that they affect."""

    method: Method
    tuning: Mapping[str, Any]  # the method's own
    finishing: Finishing
    encoding: Encoding

    def as_typed(self) -> dict[str, object]:
        """All of them, under the keys that `--set` takes."""
        return {"method": self.method.name, **self.encoding.model_dump(), **self.finishing.model_dump(), **self.tuning}


def parse_settings(method: MethodChoice | Method = DEFAULT, overrides: Iterable[str] = ()) -> Settings:
    """The settings of `method`, changed by `KEY=VALUE` texts."""
    found = method if isinstance(method, Method) else find_method(method)
    tuning, shared = found.settings_model(), [*Encoding.model_fields, *Finishing.model_fields]
    if taken := tuning.model_fields.keys() & {"method", *shared}:
        raise PolarcoreError(f"the method {found.name} has a setting {min(taken)}, which is one of polarcore's own")
    known, typed = {plain_key(key): key for key in (*shared, *tuning.model_fields)}, {}
    for override in overrides:
        key, equals, value = (part.strip() for part in override.partition("="))
        if not equals:
            raise PolarcoreError(f"--set {override}: write it as KEY=VALUE")
        if (key := plain_key(key)) not in known:
            hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(key, known, 1))
            listed = ", ".join(sorted(known))
            raise PolarcoreError(f"--set {key}: {found.name} has no such setting.{hint} It has: {listed}")
        typed[known[key]] = value
    own = _section(tuning, typed).model_dump(mode="json")
    return Settings(found, own, _section(Finishing, typed), _section(Encoding, typed))


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _section(model: type[Section], typed: Mapping[str, str]) -> Section:
    try:
        return model.model_validate({key: value for key, value in typed.items() if key in model.model_fields})
    except ValidationError as error:
        problems = {problem["loc"][0]: problem for problem in error.errors()}
        raise PolarcoreError(
            "; ".join(f"{key}={typed.get(str(key), '')}: {problem['msg']}" for key, problem in problems.items())
        ) from None
