"""A user's function as a method."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, create_model

from polarcore.engine.code import own_code
from polarcore.errors import PolarcoreError
from polarcore.methods import lens as handed
from polarcore.methods.interface import Method, Problem
from polarcore.methods.layers import Layers
from polarcore.methods.loading import MethodError, Origin, load
from polarcore.methods.reversal import eyes_alone

MAX_HALO = 256  # frames

Function = TypeVar("Function", bound=Callable[..., Any])


def halo(frames: int = 0, *, seconds: float = 0) -> Callable[[Function], Function]:
    """Decorate a method to give it this many more frames, or seconds, on each side of those that are kept."""
    if not all(isinstance(amount, int | float) and 0 <= amount < math.inf for amount in (frames, seconds)):
        raise PolarcoreError("a halo is a number of frames, as in @polarcore.halo(4), or halo(seconds=0.2)")

    def declare(function: Function) -> Function:
        vars(function)["polarcore_halo"] = frames, seconds
        return function

    return declare


@dataclass(frozen=True)
class OwnMethod(Method):
    """`function(lens, **settings)` returns the eye, or the eye and a mapping of traces."""

    name: str
    origin: Origin

    @staticmethod
    def named(text: str) -> OwnMethod:
        origin = Origin.named(text)
        return OwnMethod(origin.name, origin)

    @staticmethod
    def given(function: Callable[..., Any]) -> OwnMethod:
        if not callable(function):
            raise PolarcoreError(f"method: expected a name or a function, not {function!r}")
        origin = Origin.given(function)
        return OwnMethod(origin.name, origin)

    @property
    def fingerprint(self) -> str:
        return self.origin.identity + own_code(__name__)

    def settings_model(self) -> type[BaseModel]:
        """Its parameters after the first. A type that is not annotated is the default's, and any number is a float."""
        function, fields = load(self.origin), dict[str, Any]()
        with self.origin.running():
            parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        if not parameters:
            raise MethodError(f"the method {self.name} must take the lens as its first parameter")
        for parameter in parameters[1:]:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                default = ... if parameter.default is parameter.empty else parameter.default
                kind = (
                    _UNANNOTATED.get(type(default)) if parameter.annotation is parameter.empty else parameter.annotation
                )
                if kind and isinstance(default, tuple(_UNANNOTATED)):  # Others stay the function's own business.
                    fields[parameter.name] = kind, default
        with self.origin.running():
            config = ConfigDict(allow_inf_nan=False, protected_namespaces=())
            return create_model("Settings", __config__=config, **fields)

    def halo(self, fps: float) -> int:
        frames, seconds = getattr(load(self.origin), "polarcore_halo", (0, 0))
        if (count := math.ceil(max(frames, seconds * fps - 1e-6))) > MAX_HALO:
            raise MethodError(f"the method {self.name} asks for a halo of {count} frames; the limit is {MAX_HALO}")
        return count

    def recover(self, problem: Problem, settings: Mapping[str, Any]) -> Iterator[Layers]:
        function, lens = load(self.origin), handed.Lens(problem)
        with self.origin.running():
            answer = function(lens, **settings)
        has_traces = isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)
        eye, traces = answer if has_traces else (answer, {})
        eye = self._array(eye, "the eye", problem.clip.composite.shape)
        if (broken := ~np.isfinite(eye).all((1, 2, 3))).any():
            raise MethodError(f"the method {self.name} returned NaN or infinity, at {problem.time[broken][0]:.2f} s")
        traces = {name: self._array(values, f"the trace {name}", eye.shape[:1]) for name, values in traces.items()}
        for name in traces:
            if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
                raise MethodError(f"the method {self.name} has a trace {name!r}; use small letters, digits and _")
        for frame, layers in zip(problem.wanted, eyes_alone(problem, eye[problem.wanted]), strict=True):
            yield replace(layers, traces={name: float(values[frame]) for name, values in traces.items()})

    def _array(self, values: Any, what: str, shape: tuple[int, ...]) -> np.ndarray:
        with self.origin.running():
            array = np.asarray(values)
        if array.shape != shape or array.dtype.kind not in ("f" if len(shape) > 1 else "fiub"):
            found = f"{array.dtype} of shape {array.shape}" if array.ndim else type(values).__name__
            raise MethodError(f"the method {self.name} returned {found} as {what}; expected floats of shape {shape}")
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(array, np.float32)


_UNANNOTATED: dict[type, Any] = {
    bool: bool,
    int: int | float,
    float: float,
    str: str,
    type(None): int | float | str | None,
    type(...): int | float | str,
}
