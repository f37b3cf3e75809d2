"""The methods by name. Naming one imports nothing of it."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from types import ModuleType
from typing import TYPE_CHECKING, Any

from polarcore.engine.code import own_code
from polarcore.errors import PolarcoreError
from polarcore.methods.interface import Method, Problem

if TYPE_CHECKING:
    from pydantic import BaseModel

    from polarcore.methods.layers import Layers

DEFAULT = "temporal"

DARK = "dark"
"""The study's simulation of ordinary cameras. It removes nothing, so it is not offered as a method."""

ADDED = "added"
"""Stands for the method of videos that were made elsewhere."""

MethodChoice = str | Callable[..., Any]
"""One of our names, FILE.py:NAME, MODULE:NAME, or a function."""


@dataclass(frozen=True)
class BuiltIn(Method):
    """One of ours. Its module has `Settings`, `halo(fps)` and `recover(problem, settings)`."""

    name: str
    module: str
    summary: str
    cpu_seconds: float
    """For a stereo frame apart from reading and writing video, on the machine of the speed report."""

    @property
    def fingerprint(self) -> str:
        return own_code(self.module)

    def settings_model(self) -> type[BaseModel]:
        return self._imported().Settings

    def halo(self, fps: float) -> int:
        return self._imported().halo(fps)

    def recover(self, problem: Problem, settings: Mapping[str, Any]) -> Iterator[Layers]:
        return self._imported().recover(problem, self.settings_model()(**settings))

    def _imported(self) -> ModuleType:
        return importlib.import_module(self.module)


BUILT_IN = {
    method.name: method
    for method in (
        BuiltIn("temporal", "polarcore.methods.temporal.method", "ours", 0.017),
        BuiltIn("paper", "polarcore.methods.paper.method", "Ye, Zhang and Yang's, frame by frame", 0.055),
        BuiltIn("reversal", "polarcore.methods.reversal", "only undo the lens's tint", 0.009),
    )
}


def find_method(choice: MethodChoice) -> Method:
    """The method that the user means. Code of theirs is loaded, so that a fault in it shows at once."""
    if isinstance(choice, str) and ":" not in choice:
        if method := BUILT_IN.get(choice.strip().lower()):
            return method
        hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(choice, BUILT_IN, 1))
        raise PolarcoreError(f"method={choice}: expected {', '.join(BUILT_IN)}, FILE.py:NAME or MODULE:NAME.{hint}")
    from polarcore.methods.own import OwnMethod

    return OwnMethod.named(choice) if isinstance(choice, str) else OwnMethod.given(choice)
