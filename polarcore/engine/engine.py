"""Plan, withdraw, run: the one mechanism behind resuming, repairing, and redoing only what a change touches."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from polarcore.engine.blocks import Block, Read, Stage, Step, stage_of
from polarcore.engine.deliveries import Deliveries, Origins
from polarcore.engine.keys import make_key
from polarcore.engine.marks import Mark, dumps, loads, read_mark, run_block
from polarcore.engine.records import Records
from polarcore.errors import InputError
from polarcore.files import write_text

Executor = Callable[[str, Sequence[Callable[[], None]]], None]
"""Runs all the calls of the named step, in any order, and raises if one of them does."""


def run_inline(step: str, calls: Sequence[Callable[[], None]]) -> None:
    """The executor that needs no cluster."""
    for call in calls:
        call()


class Engine:
    """Acts for all stages in one session's folder, under one label.

    `hide` is told before a label's results stop being right; None stands for every label.
    """

    def __init__(self, folder: Path, label: str, stages: Iterable[Stage], hide: Callable[[str | None], None]) -> None:
        self.folder, self.label, self._hide = folder, label, hide
        self._stages = {stage.name: stage for stage in stages}
        self.records = Records(folder, label, {name for name, stage in self._stages.items() if stage.per_label})
        self.deliveries = Deliveries(folder)
        self.blocks_run = Counter[str]()

    def has_work(self, stage: str, job: Any) -> bool:
        """Plan a stage, reading only. The stages before it must have no work."""
        steps = []
        for step in self._stages[stage].steps(job):
            keys = self._keys(step)
            if self._outdated(step, keys) or self._pending(step.name, step.blocks, keys):
                return True
            if not all(state.holds() for state in step.states):
                return True
            steps.append(step.name)
        return self._has_changed(stage, steps)

    def run(self, stage: str, job: Any, execute: Executor = run_inline) -> None:
        """Do what is missing of a stage."""
        steps = []
        for step in self._stages[stage].steps(job):
            self._run_step(step, execute)
            steps.append(step.name)
        # Blocks that only return a value are harmless to run, and count as a change only if the value is another.
        if self._has_changed(stage, steps):
            self.withdraw(stage, is_done=True)
            self._record(stage, "content", self.records.content(steps))

    def recall(self, step: Step) -> list[Any] | None:
        """The results of a trial step that has run before, even if its files have since been written over."""
        return (self._recorded(step.name, "trial") or {}).get(make_key(self._keys(step)))

    def withdraw(self, stage: str, *, is_done: bool = False) -> None:
        """Take away all that was delivered from a stage's output, in every label that shares it."""
        affected = {stage}
        for later in self._stages.values():
            affected |= {later.name} if affected.intersection(later.inputs) else set()
        label = self.label if self._stages[stage].per_label else None
        if not any(self._stages[name].per_label for name in affected):
            return

        def is_stale(path: Path, origins: Origins | None) -> bool:
            if origins is None:
                return label is None or path.parent.name == label
            return any(name in affected and label in (None, owner) for name, owner in origins)

        if any(self._stages[name].per_label for name in affected - ({stage} if is_done else set())):
            self._hide(label)
        self.deliveries.withdraw(is_stale)

    def _has_changed(self, stage: str, steps: list[str]) -> bool:
        is_read = any(stage in later.inputs for later in self._stages.values())
        return is_read and self._recorded(stage, "content") != self.records.content(steps)

    def _run_step(self, step: Step, execute: Executor) -> None:
        keys, marks = self._keys(step), self.records.marks(step.name)
        outdated = self._outdated(step, keys)
        is_new = any(
            (block.writes or block.delivers) and not block.optional and block.name not in marks for block in step.blocks
        )
        if is_new or any(mark.files or mark.delivered for mark in outdated.values()):
            self.withdraw(stage_of(step.name))
        gone = {self.folder / name for mark in outdated.values() for name in mark.delivered}
        self.deliveries.withdraw(lambda path, _: path in gone)
        self.records.forget(step.name, outdated)
        for state in step.states:
            if not state.holds():
                state.apply()
        if pending := self._pending(step.name, step.blocks, keys):
            self._run_blocks(step.name, pending, keys, execute)
        if step.trial and self.recall(step) is None:
            self._record(step.name, "trial", {make_key(keys): self.records.results(step.name)})

    def _run_blocks(self, step: str, blocks: list[Block], keys: dict[str, str], execute: Executor) -> None:
        origins = {path: self._origins(block) for block in blocks for path in block.delivers}
        self.deliveries.check(origins)
        self.deliveries.withdraw(lambda path, _: path in origins)  # so that damage cannot be sealed as ours
        parts = [part for block in blocks for part in block.parts]
        self._execute(f"{step}.parts", self._pending(f"{step}.parts", parts, keys), keys, execute)
        try:
            with self.deliveries.writing(origins, origins):
                self._execute(step, blocks, keys, execute)
        finally:  # A block that failed its last check may have delivered all the same.
            done = self.records.marks(step)
            failed = {path for block in blocks if block.name not in done for path in block.delivers}
            self.deliveries.withdraw(lambda path, _: path in failed)
        for file in (file for part in parts for file in part.files()):
            file.unlink(missing_ok=True)

    def _execute(self, step: str, blocks: list[Block], keys: dict[str, str], execute: Executor) -> None:
        if not blocks:
            return
        calls = []
        for block in blocks:
            key, bare = keys[block.name], replace(block, reads=(), looks_up=None, parts=())
            twin = self.records.twin(step, block.name, key) if block.writes and not block.sources else None
            calls.append(partial(run_block, bare, key, self.records.path(step, block.name), self.folder, twin))
            self.blocks_run[step] += twin is None
        self.records.forget(step, [block.name for block in blocks if block.delivers])
        try:
            execute(step, calls)
        finally:
            self.records.refresh(step)
        for block in blocks:
            if not (mark := read_mark(path := self.records.path(step, block.name))) or mark.key != keys[block.name]:
                raise InputError(path.parent, "a worker's done mark is missing. Is this folder shared with it?")

    def _keys(self, step: Step) -> dict[str, str]:
        """By name, the key of each block and of each of their parts."""
        keys: dict[str, str] = {}
        hashed: dict[int, str] = {}  # Blocks share their larger arguments.
        for block in (one for whole in step.blocks for one in (*whole.parts, whole)):
            values = (block.function, block.looks_up, *block.args)
            hashed |= {id(value): make_key(value) for value in values if id(value) not in hashed}
            read = [self.records.read(self._allowed(step, read)) for read in block.reads]
            parts = [keys[part.name] for part in block.parts]
            keys[block.name] = make_key([hashed[id(value)] for value in values], read, parts, block.frames)
        return keys

    def _allowed(self, step: Step, read: Read) -> Read:
        if stage_of(read.step) not in (stage := stage_of(step.name), *self._stages[stage].inputs):
            raise ValueError(f"{step.name} reads {read.step}, which is not among its inputs")
        return read

    def _outdated(self, step: Step, keys: dict[str, str]) -> dict[str, Mark]:
        """The marks of blocks that have changed, or no longer exist."""
        return {name: mark for name, mark in self.records.marks(step.name).items() if mark.key != keys.get(name)}

    def _pending(self, step: str, blocks: Iterable[Block], keys: dict[str, str]) -> list[Block]:
        """An optional block that was once done is kept in repair only if that means a file for the user."""
        marks = self.records.marks(step)

        def is_pending(block: Block) -> bool:
            if not (mark := marks.get(block.name)) or mark.key != keys[block.name]:
                return not block.optional
            if block.optional and not any(path.exists() for path in block.delivers):
                return False
            return not (mark.is_intact(self.folder) and self.deliveries.are_intact(block.delivers))

        return list(filter(is_pending, blocks))

    def _origins(self, block: Block) -> Origins:
        reads = (read for one in (block, *block.parts) for read in one.reads)
        return list({(stage_of(read.step), self.records.owner(read.step, read.label)): None for read in reads})

    def _recorded(self, step: str, what: str) -> Any:
        with suppress(FileNotFoundError, ValueError):
            return loads(self.records.note(step, what).read_bytes())

    def _record(self, step: str, what: str, value: Any) -> None:
        write_text(self.records.note(step, what), dumps(value))
