"""Reading a YAML file that a person typed into a pydantic model, with every problem reported at once."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from polarcore.errors import InputError

MAX_BYTES = 2_000_000
MAX_PROBLEMS = 20
_NOTHING = ("", "~", "null", None)

Model = TypeVar("Model", bound=BaseModel)


class Typed(BaseModel):
    """A mapping as people type it: keys in any case, empty values left out, unknown keys met with the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="wrap")
    @classmethod
    def _forgive_keys(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, Mapping):
            return handler(data)
        known, problems = {}, []
        for typed, value in data.items():
            key = plain_key(typed)
            if key not in cls.model_fields:
                problems.append(_problem((str(typed),), f"unknown key; {suggest(key, cls.model_fields)}"))
            elif key in known:
                problems.append(_problem((key,), "given twice"))
            elif not (isinstance(value, str | None) and value in _NOTHING) or (key, value) == ("name", "null"):
                known[key] = value
        try:
            model = handler(known)
        except ValidationError as error:
            problems += [_problem(detail["loc"], _reword(detail)) for detail in error.errors()]
        if problems:
            raise ValidationError.from_exception_data(cls.__name__, problems)
        return model


def locate(value: Any, info: ValidationInfo) -> Any:
    """The absolute path that a text in the file being read stands for."""
    if not isinstance(value, str):
        return value
    if re.search(r"[\x00-\x1f]", value):
        raise ValueError("a backslash inside double quotes is an escape; use single quotes or forward slashes")
    path = os.path.expanduser(value.replace("\\", "/"))  # noqa: PTH111 (Path's raises on a name such as ~take.mp4)
    return ((info.context or {}).get("folder", Path()) / path).absolute()


RelativePath = Annotated[Path, BeforeValidator(locate)]
"""A path relative to the file that names it, with either kind of slash. It comes out absolute."""


def plain_key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that is not one of `known`."""
    known = list(known)
    nearest = get_close_matches(word, known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"expected one of: {', '.join(known)}"


def read_model(path: Path, model: type[Model]) -> Model:
    """Read and check a file, or raise an InputError that lists its problems."""
    return validate(read_yaml(path), model, path)


def read_yaml(path: Path) -> dict[str, Any]:
    """A file's mapping. Every scalar stays text, so `007` and `no` survive until a model says what they are."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"larger than the {MAX_BYTES // 10**6} MB limit for a YAML file")
        data = YAML(typ="base", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    except MarkedYAMLError as error:
        raise InputError(path, _describe_syntax(error)) from error
    except TypeError as error:
        raise InputError(path, "a key is itself a list or a mapping; keys must be plain words") from error
    except (YAMLError, RecursionError) as error:
        raise InputError(path, "not a YAML text file; save it as UTF-8") from error
    if not isinstance(data, dict | None):
        raise InputError(path, "expected lines of 'key: value', with a space after the colon")
    if _expands_too_far(data):
        raise InputError(path, "its aliases repeat more values than the limit for a YAML file")
    return data or {}


def _expands_too_far(data: Any) -> bool:
    waiting, count = [data], 0
    while waiting and count <= MAX_BYTES:
        if isinstance(value := waiting.pop(), dict | list):
            waiting += value.values() if isinstance(value, dict) else value
            count += len(value)
    return count > MAX_BYTES


def validate(data: Mapping[str, Any], model: type[Model], path: Path, **context: Any) -> Model:
    """Check data that came from the file at `path`, which relative paths start from and errors name."""
    try:
        return model.model_validate(data, context={"folder": path.absolute().parent, **context})
    except ValidationError as error:
        causes = [_describe(detail) for detail in error.errors()]
        if len(causes) > MAX_PROBLEMS:
            causes[MAX_PROBLEMS:] = [f"and {len(causes) - MAX_PROBLEMS} more"]
        raise InputError(path, *causes) from None


def _problem(location: tuple[int | str, ...], message: str) -> InitErrorDetails:
    return InitErrorDetails(type=PydanticCustomError("typed", "{text}", {"text": message}), loc=location, input=None)


def _reword(detail: ErrorDetails) -> str:
    if detail["type"] == "missing":
        return "missing"
    if detail["type"] in ("model_type", "dict_type"):
        return "expected indented lines of 'key: value'"
    if detail["type"] in ("list_type", "tuple_type"):
        return "expected a list, such as [a, b]"
    message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ").partition(", unable to")[0]
    show_input = isinstance(detail["input"], str) and detail["type"] != "value_error"
    return f"{message}, not {detail['input'][:60]!r}" if show_input else message


def _describe(detail: ErrorDetails) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"]).lstrip(".")
    return f"{place}: {_reword(detail)}" if place else _reword(detail)


def _describe_syntax(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    if "\xa0" in str(error.problem_mark.buffer):
        problem += "; the file holds no-break spaces, as text copied from a page does: retype them"
    elif "'\\t'" in problem:
        problem = "YAML does not allow tabs; use spaces"
    elif "escape" in problem or "hexdecimal" in problem:
        problem = "a backslash inside double quotes is an escape; use single quotes or forward slashes"
    return f"line {error.problem_mark.line + 1}: {problem}"
