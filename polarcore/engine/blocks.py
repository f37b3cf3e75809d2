"""What a stage declares: steps of blocks, each with what it reads and writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from polarcore.engine.stamps import Stamp


class Output(Protocol):
    """Something stored in files, such as some frames of some arrays."""

    def files(self) -> list[Path]: ...


class State(Protocol):
    """Something that must hold before a step's blocks run, such as that its arrays exist."""

    def holds(self) -> bool: ...

    def apply(self) -> None: ...


@dataclass(frozen=True)
class Read:
    """What an earlier step's blocks wrote and returned, as far as they overlap the frames and the view."""

    step: str
    frames: tuple[int, int] | None = None
    view: int | None = None
    label: str | None = None
    """None for the label that is being run."""


@dataclass(frozen=True)
class Block:
    """One call of a module-level function, which owns whole shards and is safe to run twice.

    It runs again when its function's code, its `args`, or what it `reads` or `looks_up` has changed, or when what it
    wrote is damaged. It may return a small result made of JSON types and NumPy arrays; tuples come back as lists.
    """

    name: str
    """Unique in its step, and fit for a file name."""
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    """Paths, ranges and small values, never pixels."""
    reads: Sequence[Read] = ()
    looks_up: Any = None
    """Values that it finds for itself in the store. Naming them is finer than a `Read` of their whole step."""
    sources: Sequence[Stamp] = ()
    """The user's files that it reads."""
    writes: Sequence[Output | Path] = ()
    delivers: Sequence[Path] = ()
    """Files for the user. They are withdrawn when anything that they were made from changes."""
    parts: Sequence[Block] = ()
    """Blocks that make its intermediate files. They run only if it must, and their files go when it is done."""
    optional: bool = False
    """Not asked for: it never runs, but what it once made stays for as long as that is right."""
    frames: tuple[int, int] | None = None
    """The (start, stop) that it covers; None for the whole clip."""
    view: int | None = None
    """The view that it covers; None for both."""

    def files(self) -> list[Path]:
        return [file for output in self.writes for file in ([output] if isinstance(output, Path) else output.files())]


@dataclass(frozen=True)
class Step:
    """Blocks that can run at once. Its name is its stage's, or that with a suffix: "estimate.pool"."""

    name: str
    blocks: Sequence[Block] = ()
    states: Sequence[State] = ()
    trial: bool = False
    """The stage may list it again with other arguments, so its results are kept for `Engine.recall`."""


@dataclass(frozen=True)
class Stage:
    """`steps(job)` only reads. It is resumed after each step is done, and may then ask for that step's results."""

    name: str
    steps: Callable[[Any], Iterator[Step]]
    inputs: tuple[str, ...] = ()
    """The stages that it is made from."""
    per_label: bool = False


def stage_of(step: str) -> str:
    return step.partition(".")[0]


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """The (start, stop) of consecutive blocks over `count` frames."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
