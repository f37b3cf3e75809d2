"""Notes what a block of work writes, so that a later run can tell whether it is all still there."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Ledger:
    """Files written, and the names of the attributes set in each group."""

    files: set[Path] = field(default_factory=set)
    attrs: dict[str, set[str]] = field(default_factory=dict)


_current: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def recording() -> Iterator[Ledger]:
    """Collect what this thread writes."""
    ledger = Ledger()
    token = _current.set(ledger)
    try:
        yield ledger
    finally:
        _current.reset(token)


def note_files(*paths: Path) -> None:
    """Count these files among the outputs of the running block, if there is one."""
    if ledger := _current.get():
        ledger.files.update(paths)


def note_attrs(group: str, *names: str) -> None:
    """Count these attributes among the outputs of the running block, if there is one."""
    if ledger := _current.get():
        ledger.attrs.setdefault(group, set()).update(names)
