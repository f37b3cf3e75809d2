"""A session's done marks on the disk: those that it shares, and each label's."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.engine.blocks import Read, stage_of
from polarcore.engine.keys import make_key
from polarcore.engine.marks import Mark, read_mark

WORK_FOLDER = ".work"
"""In a session's output folder: done marks, the lock and intermediate files."""


def label_folder(folder: Path, label: str) -> Path:
    """Where a label's marks and intermediate files lie."""
    return folder / WORK_FOLDER / "labels" / label


class Records:
    """Reads each step's marks once. A label that is left out means its own."""

    def __init__(self, folder: Path, label: str, per_label: Collection[str]) -> None:
        self._folder, self._label, self._per_label = folder, label, per_label
        self._marks: dict[Path, dict[str, Mark]] = {}
        self._ranges: dict[Path, tuple[np.ndarray, list[Mark]]] = {}

    def owner(self, step: str, label: str | None = None) -> str | None:
        """The label that a step belongs to; None if it belongs to the session."""
        return (label or self._label) if stage_of(step) in self._per_label else None

    def path(self, step: str, block: str, label: str | None = None) -> Path:
        return self._step_folder(step, label) / f"{block}.json"

    def note(self, step: str, what: str) -> Path:
        """A file for something that is known of a whole step or stage."""
        return self._step_folder(step).with_name(f"{step}-{what}.json")

    def marks(self, step: str, label: str | None = None) -> dict[str, Mark]:
        """By block, in the order of view, frame and name."""
        if (folder := self._step_folder(step, label)) not in self._marks:
            found = [(path.stem, mark) for path in folder.glob("*.json") if (mark := read_mark(path))]
            found.sort(key=lambda item: (item[1].view or 0, item[1].frames or [], item[0]))
            self._marks[folder] = dict(found)
        return self._marks[folder]

    def results(self, step: str) -> list[Any]:
        return [mark.result for mark in self.marks(step).values()]

    def of_stage(self, stage: str, label: str | None = None) -> dict[str, list[Mark]]:
        """By step, the marks of a whole stage."""
        steps = (path.name for path in self._step_folder(stage, label).parent.glob("*/"))
        return {step: list(self.marks(step, label).values()) for step in steps if stage_of(step) == stage}

    def read(self, read: Read) -> list[str]:
        """The contents of the blocks that a `Read` overlaps."""
        if (folder := self._step_folder(read.step, read.label)) not in self._ranges:
            marks = list(self.marks(read.step, read.label).values())
            ranges = [(*(mark.frames or (-np.inf, np.inf)), -1 if mark.view is None else mark.view) for mark in marks]
            self._ranges[folder] = np.array(ranges, float).reshape(-1, 3).T, marks
        (starts, stops, views), marks = self._ranges[folder]
        start, stop = read.frames or (-np.inf, np.inf)
        overlap = (stops > start) & (starts < stop) & ((views < 0) | (read.view is None) | (views == read.view))
        return [marks[index].content for index in np.flatnonzero(overlap)]

    def content(self, steps: Iterable[str]) -> str:
        return make_key({step: self.read(Read(step)) for step in steps})

    def twin(self, step: str, block: str, key: str) -> Mark | None:
        """The same block's intact mark under another label."""
        others = label_folder(self._folder, "_").parent.glob("*/") if self.owner(step) else ()
        marks = (read_mark(self.path(step, block, other.name)) for other in others if other.name != self._label)
        return next((mark for mark in marks if mark and mark.key == key and mark.is_intact(self._folder)), None)

    def forget(self, step: str, blocks: Collection[str]) -> None:
        for block in blocks:
            self.path(step, block).unlink(missing_ok=True)
        if blocks:
            self.refresh(step)

    def refresh(self, step: str | None = None) -> None:
        """Read a step's marks, or all, from the disk again."""
        for cache in (self._marks, self._ranges):
            for folder in [self._step_folder(step)] if step else list(cache):
                cache.pop(folder, None)

    def _step_folder(self, step: str, label: str | None = None) -> Path:
        owner = self.owner(step, label)
        return (label_folder(self._folder, owner) if owner else self._folder / WORK_FOLDER) / "marks" / step
