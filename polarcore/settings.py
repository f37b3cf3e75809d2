"""Everything that `--method` and `--set` can change."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from polarcore.errors import PolarcoreError
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.temporal.settings import TemporalSettings

Method = Literal["temporal", "paper", "reversal"]
Preset = Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"]


class Settings(BaseModel):
    """The settings of one run. Only the section of its own method has an effect."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Method = "temporal"
    crf: int = Field(16, ge=1, le=51, description="x264 quality; lower is better")
    preset: Preset = Field("veryfast", description="x264 effort")
    eye_depth: bool = Field(True, description="fill the blocked lens at the eye's depth; off: at the lens's")
    rim_mixture: bool = Field(True, description="treat edge pixels as part rim and part glass; off: feather")
    temporal: TemporalSettings = TemporalSettings()
    paper: PaperSettings = PaperSettings()

    def as_typed(self) -> dict[str, object]:
        """The settings that have an effect, under the keys that `--set` takes."""
        values = self.model_dump()
        sections = {name: values.pop(name) for name in ("temporal", "paper")}
        return values | sections.get(self.method, {})


def parse_settings(method: str = "temporal", overrides: Iterable[str] = ()) -> Settings:
    """The settings of `method`, changed by `KEY=VALUE` texts."""
    known = _validate({"method": method}).as_typed().keys() - {"method"}
    shared: dict[str, object] = {"method": method}
    own: dict[str, str] = {}
    for override in overrides:
        key, equals, value = (part.strip() for part in override.partition("="))
        key = key.lower().replace("-", "_")
        if not equals:
            raise PolarcoreError(f"--set {override}: write it as KEY=VALUE")
        if key not in known:
            hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(key, known, 1))
            raise PolarcoreError(f"--set {key}: {method} has no such setting.{hint} It has: {', '.join(sorted(known))}")
        (shared if key in Settings.model_fields else own)[key] = value
    return _validate(shared | ({method: own} if own else {}))


def _validate(values: dict[str, object]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = (f"{problem['loc'][-1]}={problem['input']}: {problem['msg']}" for problem in error.errors())
        raise PolarcoreError("; ".join(problems)) from None
