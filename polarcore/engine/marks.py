"""Done marks, and what a worker does to earn one."""

import base64
import json
import shutil
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.engine.blocks import Block
from polarcore.engine.keys import make_key
from polarcore.engine.stamps import Seal
from polarcore.files import atomic, sync, write_text


@dataclass(frozen=True)
class Mark:
    """What a finished block leaves behind."""

    key: str
    frames: list[int] | None
    view: int | None
    files: dict[str, list[int]]
    """Seals, by path from the session's output folder, so that the folder can be moved."""
    delivered: list[str]
    result: Any
    seconds: float
    """Processor time."""

    @cached_property
    def content(self) -> str:
        """A hash of what came out. Readers' keys are made of this, so a change that alters nothing stops here."""
        return make_key([seal[:2] for seal in self.files.values()], self.result, self.delivered and self.key)

    def is_intact(self, folder: Path) -> bool:
        return all(Seal(*seal).fits(folder / name) for name, seal in self.files.items())


def read_mark(path: Path) -> Mark | None:
    """The mark at `path`; None if it is absent or unreadable, which only costs running its block again."""
    try:
        return Mark(**loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def run_block(block: Block, key: str, mark_path: Path, folder: Path, twin: Mark | None = None) -> None:
    """Run a block, or copy the work of its `twin` under another label. Its data is on the disk before its mark is."""
    started = time.process_time()
    if twin:
        for name, file in zip(twin.files, block.files(), strict=True):
            with atomic(file) as temporary:
                shutil.copyfile(folder / name, temporary)
    try:
        result = twin.result if twin else block.function(*block.args)
    finally:
        for source in block.sources:  # After a failure too, of which this may be the cause.
            source.check()
    files = block.files()
    for path in {*files, *(parent for file in files for parent in file.parents if parent.is_relative_to(folder))}:
        sync(path)
    mark = Mark(
        key=key,
        frames=list(block.frames) if block.frames else None,
        view=block.view,
        files={str(file.relative_to(folder)): list(Seal.of(file)) for file in files},
        delivered=[str(file.relative_to(folder)) for file in block.delivers],
        result=result,
        seconds=twin.seconds if twin else time.process_time() - started,
    )
    write_text(mark_path, dumps(vars(mark)))


def dumps(value: Any) -> str:
    """JSON that may hold NumPy arrays."""
    return json.dumps(value, default=_encode_array)


def loads(data: bytes) -> Any:
    return json.loads(data, object_hook=_decode_array)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"__array__": base64.b64encode(value.tobytes()).decode(), "dtype": value.dtype.str, "shape": value.shape}
    raise TypeError(f"a block cannot return a {type(value).__name__}: use JSON types and NumPy arrays")


def _decode_array(fields: dict[str, Any]) -> Any:
    if "__array__" not in fields:
        return fields
    return np.frombuffer(base64.b64decode(fields["__array__"]), fields["dtype"]).reshape(fields["shape"]).copy()
