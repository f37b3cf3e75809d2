"""Reading and writing a session's Zarr store."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from numpy.typing import ArrayLike, DTypeLike

from polarcore.engine.keys import Place
from polarcore.errors import InputError
from polarcore.files import remove_folder, sync
from polarcore.store import layout
from polarcore.store.arrays import METADATA, Array, DamagedError, create_array, open_array

if TYPE_CHECKING:
    import xarray

STORE_NAME = "session.zarr"


@dataclass(frozen=True, init=False)
class Store(Place):
    """A store by its path. It holds no state, so it is cheap to send to a worker. It reads every format version."""

    path: Path

    def __init__(self, path: Path | str) -> None:
        object.__setattr__(self, "path", Path(path).absolute())

    def check_version(self) -> None:
        """Refuse a store that this release cannot read. One that does not exist yet passes."""
        version = self.attrs(layout.ROOT).get("format_version", layout.FORMAT_VERSION)
        if not isinstance(version, int) or version > layout.FORMAT_VERSION:
            raise InputError(
                self.path,
                f"this store has format version {version}, and this release of polarcore reads up to version "
                f"{layout.FORMAT_VERSION}. Upgrade polarcore, or choose another output folder",
            )

    def create(
        self,
        group: str,
        sizes: Mapping[str, int],
        names: Iterable[str] | None = None,
        *,
        dtypes: Mapping[str, DTypeLike] | None = None,
    ) -> None:
        """Make the named variables, or else all of the group's whose dimensions are fixed or in `sizes`.

        Arrays that already fit are kept with their data, others are replaced. `dtypes` overrides types by name.
        """
        self._require_group(group)
        for name, (shape, dtype) in self.misfits(group, sizes, names, dtypes).items():
            remove_folder(path := self.path / group / name)
            create_array(path, shape, dtype, layout.variable(group, name), layout.dimensions(group, name))

    def misfits(
        self, group: str, sizes: Mapping[str, int], names: Iterable[str] | None, dtypes: Mapping[str, DTypeLike] | None
    ) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
        """The shape and type of each array that `create` would have to make."""
        known, found = {**layout.FIXED_SIZES, **sizes}, {}
        for name in names or layout.variables(group):
            if names or known.keys() >= set(layout.dimensions(group, name)):
                shape = tuple(int(known[dimension]) for dimension in layout.dimensions(group, name))
                dtype = np.dtype((dtypes or {}).get(name, layout.variable(group, name).dtype))
                existing = self._metadata(self.path / group / name)
                if (existing.get("shape"), existing.get("data_type")) != (list(shape), dtype.name):
                    found[name] = shape, dtype
        return found

    def array(self, group: str, name: str) -> Array:
        return open_array(self.path / group / name)

    def write(self, group: str, start: int, /, **arrays: ArrayLike) -> None:
        """Write frames from `start` on. They must fill whole files, since two writers in one would lose frames."""
        for name, values in arrays.items():
            self.array(group, name).write(start, values)

    def read(self, group: str, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Read frames `start` to `stop`, cut off at the array's end. A lost or bad file is an error, never zeros."""
        return self.array(group, name).read(start, stop)

    def check_chunks(self, group: str) -> None:
        """Raise unless every array of the group has all its files."""
        for name in self.names(group):
            self.array(group, name).check()

    def shape(self, group: str, name: str) -> tuple[int, ...]:
        """A variable's shape, frames first."""
        return self.array(group, name).shape

    def names(self, group: str) -> list[str]:
        """The variables that the group has, in the layout's order, then a method's own traces."""
        possible = [*layout.variables(group), *self.attrs(group).get("own_traces", ())]
        return [name for name in possible if (self.path / group / name / METADATA).exists()]

    def attrs(self, group: str = layout.ROOT) -> dict[str, Any]:
        """A group's attributes; none if it does not exist or they are damaged, which the next run mends."""
        return self._metadata(self.path / group).get("attributes", {})

    def has_attrs(self, group: str, values: Mapping[str, Any]) -> bool:
        stored = self.attrs(group)
        return all(_json(stored.get(name, "")) == _json(value) for name, value in values.items())

    def has_group(self, group: str) -> bool:
        """Whether the group, and those above it, can be opened."""
        above = group == layout.ROOT or self.has_group(group.rpartition("/")[0])
        return above and bool(self._metadata(self.path / group))

    def set_attrs(self, group: str = layout.ROOT, /, **values: Any) -> None:
        """Set attributes, keeping the others. Arrays become lists. Only one process at a time may do so per group."""
        self._require_group(group)
        if not self.has_attrs(group, values):
            zarr.open_group(self.path / group, mode="r+").attrs.update(json.loads(_json(values)))
            sync(self.path / group / METADATA)
            sync(self.path / group)

    def labels(self, *, unfinished: bool = False) -> list[str]:
        """The labels that have results, sorted. Those that a run is still changing count only on request."""
        names = sorted(group.name for group in (self.path / layout.RESULTS).glob("[!.]*/"))
        attrs = {name: {} if unfinished else self.attrs(layout.result(name)) for name in names}
        return [name for name in names if unfinished or attrs[name].get("complete", bool(attrs[name]))]

    def warnings(self, labels: list[str]) -> list[str]:
        """What the stages had to say about the session and about these labels' results, each once."""
        views = [group(view) for group in (layout.source, layout.track) for view in (0, 1)]
        results = [group(label) for label in labels for group in (layout.result, layout.measures)]
        found = [self.attrs().get("survey", {}), *map(self.attrs, [layout.ROOT, *views, layout.PAIRS, *results])]
        return list(dict.fromkeys(warning for attrs in found for warning in attrs.get("warnings", ())))

    def drop_damaged_metadata(self) -> None:
        """One such file, even of a label that is not being run, would keep xarray from opening the whole store."""
        for file in (file for depth in (1, 2, 3) for file in self.path.glob("*/" * depth + METADATA)):
            if not self._metadata(file.parent):
                file.unlink()

    def remove(self, group: str) -> None:
        """Delete a group, if it exists."""
        remove_folder(self.path / group)

    def dataset(self, group: str) -> "xarray.Dataset":
        """A group as a lazily loaded dataset, once all its chunks are known to be there."""
        import xarray

        self.check_version()
        if not self.has_group(group):
            raise DamagedError(self.path / group / METADATA)
        self.check_chunks(group)
        return xarray.open_dataset(self.path / group, engine="zarr", consolidated=False)

    def _require_group(self, group: str) -> None:
        if group != layout.ROOT:
            self._require_group(group.rpartition("/")[0])
        if not self._metadata(self.path / group):
            (self.path / group / METADATA).unlink(missing_ok=True)
            attributes = {"format_version": layout.FORMAT_VERSION} if group == layout.ROOT else {}
            zarr.create_group(self.path / group, attributes=attributes)

    @staticmethod
    def _metadata(node: Path) -> dict[str, Any]:
        try:
            return json.loads((node / METADATA).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}


def _json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")
