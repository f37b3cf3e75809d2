"""A job: one session on its way through the stages, and the running of each stage's blocks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from polarcore.errors import InputError
from polarcore.stages.blocks import Block
from polarcore.stages.marks import Mark, read_mark, run_block
from polarcore.stages.options import Stereo
from polarcore.store.layout import WORK_FOLDER
from polarcore.store.store import STORE_NAME, Store

if TYPE_CHECKING:
    from polarcore.media.view import View
    from polarcore.session.schema import Session
    from polarcore.settings import Settings

Executor = Callable[[str, Sequence[Callable[[], None]]], None]
"""Runs all the calls of the named step, in any order, and raises if one of them does."""

SHARED_STAGES = ("survey", "ingest", "track", "pair", "report")
"""Stages that belong to the session. The others run, and keep their marks, per label."""


def stage_of(step: str) -> str:
    """The stage that a step such as "estimate.pool" belongs to."""
    return step.partition(".")[0]


def run_inline(step: str, calls: Sequence[Callable[[], None]]) -> None:
    """The executor that needs no cluster."""
    for call in calls:
        call()


@dataclass
class Job:
    """What every stage is given.

    A stage with several rounds of blocks names them as steps: "estimate", "estimate.pool".
    """

    session: "Session"
    views: tuple["View", "View"]
    folder: Path
    """The session's output folder, DIR/NAME, absolute."""
    settings: "Settings"
    label: str
    keep_frames: bool = False
    stereo: Stereo | None = None
    execute: Executor = run_inline
    before_change: Callable[[str], None] | None = None
    """Told the step before blocks run that are new or changed, as opposed to ones that only repair lost files."""
    blocks_run: Counter[str] = field(default_factory=Counter, init=False)
    """How many blocks of each step this job had to run."""
    _marks: dict[str, list[Mark]] = field(default_factory=dict, init=False, repr=False)
    _ranges: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def store(self) -> Store:
        return Store(self.folder / STORE_NAME)

    @property
    def work(self) -> Path:
        return self.folder / WORK_FOLDER

    @property
    def scratch(self) -> Path:
        """A folder for this label's intermediate files, such as video segments. It may not exist yet."""
        return self.scratch_of(self.label)

    def scratch_of(self, label: str) -> Path:
        return self.work / "labels" / label

    def run(self, step: str, blocks: Iterable[Block]) -> list[Any]:
        """Run those blocks that are not done yet, and return the results of all, in order."""
        by_path = {self._mark_path(step, block): block for block in blocks}
        marks = {path: _matching_mark(path, block) for path, block in by_path.items()}
        if self.before_change and None in marks.values():
            self.before_change(step)
        # A block that no longer exists may have owned chunks that another is about to overwrite.
        for path in set(self._mark_folder(step).glob("*.json")) - by_path.keys() if by_path else ():
            path.unlink()
        if pending := [path for path, mark in marks.items() if not (mark and mark.is_intact(self.folder))]:
            self.execute(step, [partial(run_block, by_path[path], path, self.folder) for path in pending])
            self.blocks_run[step] += len(pending)
            marks |= {path: _matching_mark(path, by_path[path]) for path in pending}
        if None in marks.values():
            raise InputError(self._mark_folder(step), "a worker's done mark is missing. Is this folder shared with it?")
        self._remember(step, [mark for mark in marks.values() if mark])
        return self.results(step)

    def is_done(self, step: str, block: Block) -> bool:
        """Whether `run` would skip this block."""
        mark = _matching_mark(self._mark_path(step, block), block)
        return mark is not None and mark.is_intact(self.folder)

    def keys(self, step: str, start: int | None = None, stop: int | None = None, view: int | None = None) -> list[str]:
        """The keys of an earlier step's blocks that overlap the frames and the view."""
        marks, (starts, stops, views) = self.marks(step), self._ranges[step].T
        overlap = (stops > (-np.inf if start is None else start)) & (starts < (np.inf if stop is None else stop))
        if view is not None:
            overlap &= (views == view) | (views < 0)
        return sorted(marks[index].key for index in np.flatnonzero(overlap))

    def results(self, step: str) -> list[Any]:
        """What an earlier step's blocks returned."""
        return [mark.result for mark in self.marks(step)]

    def marks(self, step: str) -> list[Mark]:
        """An earlier step's marks: from this job in the order of its blocks, or else from disk by view and frame."""
        if step not in self._marks:
            self._remember(step, sorted(self._read_marks(step), key=lambda mark: (mark.view or 0, mark.frames or [])))
        return self._marks[step]

    def stage_marks(self, stage: str) -> list[Mark]:
        """The marks on disk of all of a stage's steps."""
        steps = (folder.name for folder in self._mark_folder(stage).parent.glob("*"))
        return [mark for step in steps if stage_of(step) == stage for mark in self._read_marks(step)]

    def _read_marks(self, step: str) -> list[Mark]:
        return [mark for path in sorted(self._mark_folder(step).glob("*.json")) if (mark := read_mark(path))]

    def _remember(self, step: str, marks: list[Mark]) -> None:
        self._marks[step] = marks
        ranges = [(*(mark.frames or (-np.inf, np.inf)), -1 if mark.view is None else mark.view) for mark in marks]
        self._ranges[step] = np.array(ranges, dtype=float).reshape(-1, 3)

    def _mark_folder(self, step: str) -> Path:
        shared = stage_of(step) in SHARED_STAGES
        return (self.work if shared else self.scratch) / "marks" / step

    def _mark_path(self, step: str, block: Block) -> Path:
        return self._mark_folder(step) / f"{block.name}.json"


def _matching_mark(path: Path, block: Block) -> Mark | None:
    mark = read_mark(path)
    return mark if mark and mark.key == block.key else None
