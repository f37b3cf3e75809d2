"""Parts of a store as a stage declares them to the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from polarcore.store.arrays import METADATA
from polarcore.store.store import Store


@dataclass(frozen=True)
class Frames:
    """Some frames of some variables, which one block writes."""

    store: Store
    group: str
    names: Sequence[str]
    start: int = 0
    stop: int | None = None

    def files(self) -> list[Path]:
        arrays = [self.store.array(self.group, name) for name in self.names]
        return [file for array in arrays for file in (array.folder / METADATA, *array.files(self.start, self.stop))]


@dataclass(frozen=True)
class Arrays:
    """Variables that must exist, at these sizes, before blocks write them."""

    store: Store
    group: str
    names: Sequence[str]
    sizes: Mapping[str, int]
    dtypes: Mapping[str, DTypeLike] | None = None

    def holds(self) -> bool:
        return self.store.has_group(self.group) and not self.store.misfits(
            self.group, self.sizes, self.names, self.dtypes
        )

    def apply(self) -> None:
        self.store.create(self.group, self.sizes, self.names, dtypes=self.dtypes)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        return Frames(self.store, self.group, self.names, start, stop)


@dataclass(frozen=True)
class Attributes:
    """Attributes that a group must have."""

    store: Store
    group: str
    values: Mapping[str, Any]

    def holds(self) -> bool:
        return self.store.has_group(self.group) and self.store.has_attrs(self.group, self.values)

    def apply(self) -> None:
        self.store.set_attrs(self.group, **self.values)


@dataclass(frozen=True)
class NoOtherArrays:
    """A group must have no variables but these. Others are left from another method under the same label."""

    store: Store
    group: str
    names: Sequence[str]

    def holds(self) -> bool:
        return not self._others()

    def apply(self) -> None:
        for name in self._others():
            self.store.remove(f"{self.group}/{name}")

    def _others(self) -> set[str]:
        return {file.parent.name for file in (self.store.path / self.group).glob(f"[!.]*/{METADATA}")} - {*self.names}
