"""What the stages are given: a session's output folder under one label, and the recording that is to go into it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from polarcore.engine.blocks import Read, Stage, Step
from polarcore.engine.engine import Engine, Executor, run_inline
from polarcore.engine.marks import Mark
from polarcore.engine.records import label_folder
from polarcore.engine.stamps import Stamp
from polarcore.media.view import View
from polarcore.session.schema import Session
from polarcore.settings import Settings
from polarcore.stages import composite, estimate, export, ingest, keep, measure, pair, report, separate, survey, track
from polarcore.store import layout
from polarcore.store.declared import Attributes
from polarcore.store.kept import KeptView
from polarcore.store.stereo import Stereo
from polarcore.store.store import STORE_NAME, Store
from polarcore.store.timeline import LONGEST_BRIDGE

PIPELINE = tuple(
    module.STAGE
    for module in (survey, ingest, track, pair, keep, estimate, separate, composite, measure, export, report)
)


@dataclass(kw_only=True)
class Workspace:
    """All that the stages need which do not read the recording."""

    folder: Path
    """The session's output folder, DIR/NAME, absolute."""
    label: str
    views: tuple[View, ...] = ()
    stamps: Mapping[Path, Stamp] = field(default_factory=dict)
    """Of the views' files. Kept frames have none."""
    stages: tuple[Stage, ...] = PIPELINE
    execute: Executor = run_inline
    hidden: set[str] = field(default_factory=set, init=False)
    """The finished labels that this took out of sight."""

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.folder, self.label, self.stages, self.hide)

    @property
    def store(self) -> Store:
        return Store(self.folder / STORE_NAME)

    @property
    def scratch(self) -> Path:
        """A folder for this label's intermediate files. It may not exist yet."""
        return label_folder(self.folder, self.label)

    @property
    def blocks_run(self) -> Counter[str]:
        """How many blocks of each step had to run."""
        return self.engine.blocks_run

    @property
    def frame_count(self) -> int:
        return self.store.shape(layout.PAIRS, "time")[0]

    def run(self, stage: str) -> None:
        self.engine.run(stage, self, self.execute)

    def results(self, step: str) -> list[Any]:
        """What an earlier step's blocks returned, by view and frame."""
        return self.engine.records.results(step)

    def marks(self, step: str) -> list[Mark]:
        return list(self.engine.records.marks(step).values())

    def recall(self, step: Step) -> list[Any] | None:
        return self.engine.recall(step)

    def stamps_of(self, *views: int) -> list[Stamp]:
        return [self.stamps[path] for view in views if (path := self.views[view].path) in self.stamps]

    def timeline(self, start: int, stop: int, *others: Read) -> dict[str, Any]:
        """`reads` and `looks_up` for a block that reads these rows' windows and tracks, and no others."""
        first = max(start - LONGEST_BRIDGE, 0)
        index, reads = self._source_index()[first : stop + LONGEST_BRIDGE], list(others)
        for view, frames in enumerate(index.T):
            if len(frames := frames[frames >= 0]):
                reads += [Read(step, (int(frames[0]), int(frames[-1]) + 1), view) for step in ("ingest", "track")]
        return {"reads": reads, "looks_up": index}

    def label_attributes(self, method: str, **more: Any) -> Attributes:
        """What a label's group says of how its results are made."""
        (rig,), group = self.results("estimate.pool"), layout.result(self.label)
        values = {name: rig["optics"][name] for name in ("see_through", "response")}
        values |= {name: rig[name] for name in ("deliver", "t_b", "warnings")}
        values |= {"t_g": rig["given_t_g"], "complete": self.store.attrs(group).get("complete", False)}
        values["rig"] = rig | {"lenses": []}  # Those are large, and of use only to this release's methods.
        return Attributes(self.store, group, {"method": method, **values, **more})

    def hide(self, label: str | None) -> None:
        """Make a label, or all of them, count as unfinished."""
        for name in self.store.labels():
            if label in (None, name):
                self.store.set_attrs(layout.result(name), complete=False)
                self.hidden.add(name)

    def _source_index(self) -> Any:
        content = self.engine.records.read(Read("pair"))
        if vars(self).get("_paired", (None,))[0] != content:
            self._paired = content, self.store.read(layout.PAIRS, "source_index")
        return self._paired[1]


@dataclass(kw_only=True)
class Job(Workspace):
    """One session on its way through the stages."""

    session: Session
    views: tuple[View, View] = field()
    settings: Settings
    keep_frames: bool = False
    stereo: Stereo | None = None

    @property
    def geometry(self) -> Session:
        """The session without the keys that cannot affect where the glasses are, or when."""
        return self.session.model_copy(update={"name": "", "tags": {}, "calibration": None})

    @property
    def keeps_frames(self) -> bool:
        """Frames that were kept stay so, whatever a later run asks."""
        return self.keep_frames or any(KeptView(self.folder, name).description() for name in layout.VIEWS)
