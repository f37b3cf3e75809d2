"""Done marks: the one mechanism behind resuming a run and redoing only what a change touches."""

import base64
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.files import write_text
from polarcore.stages.blocks import Block
from polarcore.store import ledger
from polarcore.store.store import STORE_NAME, Store


@dataclass(frozen=True)
class Mark:
    """What a finished block leaves behind."""

    key: str
    frames: list[int] | None
    view: int | None
    files: dict[str, int]
    """Sizes, by path from the session's output folder, so that the folder can be moved."""
    attrs: dict[str, list[str]]
    result: Any
    seconds: float
    """Processor time."""

    def is_intact(self, folder: Path) -> bool:
        """Whether all that the block wrote is still there, at its full size."""
        try:
            whole = all((folder / name).stat().st_size == size for name, size in self.files.items())
        except FileNotFoundError:
            return False
        store = Store(folder / STORE_NAME)
        return whole and all(store.attrs(group).keys() >= set(names) for group, names in self.attrs.items())


def read_mark(path: Path) -> Mark | None:
    """The mark at `path`; None if it is absent or unreadable, which only costs running its block again."""
    try:
        return Mark(**json.loads(path.read_bytes(), object_hook=_decode_array))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def run_block(block: Block, mark_path: Path, folder: Path) -> None:
    """Clear the block's mark, run it, then set the mark. This is what a worker runs."""
    mark_path.unlink(missing_ok=True)
    started = time.process_time()
    with ledger.recording() as written:
        result = block.function(*block.args)
    mark = Mark(
        key=block.key,
        frames=list(block.frames) if block.frames else None,
        view=block.view,
        files={str(file.relative_to(folder)): file.stat().st_size for file in sorted({*written.files, *block.outputs})},
        attrs={group: sorted(names) for group, names in written.attrs.items()},
        result=result,
        seconds=time.process_time() - started,
    )
    write_text(mark_path, json.dumps(vars(mark), default=_encode_array))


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
