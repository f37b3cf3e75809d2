"""Keys: hashes of everything that a result depends on."""

import dataclasses
import hashlib
import json
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from pydantic import BaseModel

from polarcore.engine.code import own_code


class Place:
    """Says where a result goes and not what it is. Like a path it is left out of keys, so that folders can move."""


class Label(str, Place):
    """A label as a block's argument. Labels whose blocks are otherwise alike share the work."""


def make_key(*parts: Any) -> str:
    """A hash of JSON types, arrays, functions, dataclasses, pydantic models, and whatever has a fingerprint."""
    values = [None if isinstance(part, Place) else part for part in parts]
    return _digest(json.dumps(values, sort_keys=True, default=_hashable).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _hashable(value: Any) -> Any:
    if isinstance(value, Path | Place):
        return None
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, _digest(value.tobytes())]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, FunctionType):
        return [value.__qualname__, own_code(value.__module__)]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if fingerprint := getattr(value, "fingerprint", None):
        return fingerprint
    if isinstance(value, BaseModel):
        return {name: field for name, field in value if not isinstance(field, Path | None)}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"{type(value).__name__} cannot be part of a key")
