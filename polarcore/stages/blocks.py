"""Blocks: the units of work that are spread over workers, and skipped when they are already done."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from polarcore.store.layout import BLOCK


@dataclass(frozen=True)
class Block:
    """One call of a module-level function, which owns whole chunks and is safe to run twice.

    `args` are paths, ranges and small settings, never pixels. The function may return a small result made of JSON
    types and NumPy arrays; tuples come back as lists.
    """

    name: str
    """Unique in its stage, and fit for a file name."""
    key: str
    """Changes whenever the block's output would: see `make_key`."""
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    frames: tuple[int, int] | None = None
    """The (start, stop) that it covers; None for the whole clip."""
    view: int | None = None
    """The view that it covers; None for both."""
    outputs: tuple[Path, ...] = ()
    """Files that it writes outside the store. It is run again if one of them goes missing."""


def make_key(*parts: Any) -> str:
    """A hash of JSON types, arrays, dataclasses and pydantic models."""
    return _digest(json.dumps(parts, sort_keys=True, default=_hashable).encode())


def spans(count: int, size: int = BLOCK) -> list[tuple[int, int]]:
    """The (start, stop) of consecutive blocks over `count` frames."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, _digest(value.tobytes())]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Paths are left out on purpose: a key must survive a moved folder.
    raise TypeError(f"{type(value).__name__} cannot be part of a key")
