"""Reading and writing a session's Zarr store."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from numpy.typing import ArrayLike, DTypeLike
from zarr.codecs import BloscCodec

from polarcore.errors import InputError
from polarcore.files import remove_folder
from polarcore.store import layout, ledger
from polarcore.store.chunks import COMPRESSOR, LEVEL, Chunks

if TYPE_CHECKING:
    import xarray

STORE_NAME = "session.zarr"
_METADATA = "zarr.json"


@dataclass(frozen=True, init=False)
class Store:
    """A store by its path. It holds no state, so it is cheap to send to a worker."""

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

    def create(self, group: str, sizes: Mapping[str, int], *, dtypes: Mapping[str, DTypeLike] | None = None) -> None:
        """Make each of the group's variables whose dimensions are all fixed or in `sizes`.

        Arrays that already fit are kept with their data, others are replaced. `dtypes` overrides types by name.
        """
        self._require_group(group)
        known = {**layout.FIXED_SIZES, **sizes}
        for name, variable in layout.variables(group).items():
            dimensions = layout.dimensions(group, name)
            if all(dimension in known for dimension in dimensions):
                shape = tuple(int(known[dimension]) for dimension in dimensions)
                self._require_array(group, name, shape, np.dtype((dtypes or {}).get(name, variable.dtype)))

    def write(self, group: str, start: int, **arrays: ArrayLike) -> None:
        """Write frames from `start` on. They must fill whole chunks, since two writers in one chunk lose frames."""
        for name, given in arrays.items():
            chunks = self._chunks(group, name)
            ledger.note_files(chunks.folder / _METADATA, *chunks.write(start, np.asarray(given, chunks.dtype)))

    def read(self, group: str, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Read frames `start` to `stop`, cut off at the array's end. A missing chunk is an error, never zeros."""
        return self._chunks(group, name).read(start, stop)

    def check_chunks(self, group: str) -> None:
        """Raise unless every array of the group has all its chunks."""
        for name in self.names(group):
            self._chunks(group, name).check()

    def shape(self, group: str, name: str) -> tuple[int, ...]:
        """A variable's shape, frames first."""
        return self._chunks(group, name).shape

    def names(self, group: str) -> list[str]:
        """The variables that the group has, in the layout's order."""
        return [name for name in layout.variables(group) if (self.path / group / name / _METADATA).exists()]

    def attrs(self, group: str = layout.ROOT) -> dict[str, Any]:
        """A group's attributes; none if it does not exist."""
        return self._metadata(self.path / group).get("attributes", {})

    def set_attrs(self, group: str = layout.ROOT, /, **values: Any) -> None:
        """Set attributes, keeping the others. Arrays become lists. Only one process at a time may do so per group."""
        self._require_group(group)
        before = self.attrs(group)
        after = before | json.loads(json.dumps(values, default=_plain))
        if after != before:
            zarr.open_group(self.path / group, mode="r+").attrs.put(after)
        ledger.note_attrs(group, *values)

    def labels(self, *, unfinished: bool = False) -> list[str]:
        """The labels that have results, sorted. Those that a run is still changing count only on request."""
        names = sorted(group.parent.name for group in (self.path / layout.RESULTS).glob(f"[!.]*/{_METADATA}"))
        return [name for name in names if unfinished or self.attrs(layout.result(name)).get("complete", True)]

    def warnings(self, labels: list[str]) -> list[str]:
        """What the stages had to say about the session and about these labels' results, each once."""
        views = [group(view) for group in (layout.source, layout.track) for view in (0, 1)]
        results = [group(label) for label in labels for group in (layout.result, layout.measures)]
        found = [self.attrs().get("survey", {}), *map(self.attrs, [layout.ROOT, *views, layout.PAIRS, *results])]
        return list(dict.fromkeys(warning for attrs in found for warning in attrs.get("warnings", ())))

    def remove(self, group: str) -> None:
        """Delete a group, if it exists."""
        remove_folder(self.path / group)

    def move_out(self, group: str, to: Path) -> None:
        """Take a group, if it exists, out of the store."""
        if (self.path / group).exists():
            remove_folder(to)
            to.parent.mkdir(parents=True, exist_ok=True)
            (self.path / group).rename(to)

    def move_in(self, group: str, source: Path) -> None:
        """Put back a group that `move_out` took."""
        if source.exists():
            self.remove(group)
            self._require_group(group.rpartition("/")[0])
            source.rename(self.path / group)

    def dataset(self, group: str) -> "xarray.Dataset":
        """A group as a lazily loaded dataset, once all its chunks are known to be there."""
        import xarray

        self.check_version()
        self.check_chunks(group)
        return xarray.open_dataset(self.path / group, engine="zarr", consolidated=False)

    def _require_group(self, group: str) -> None:
        if (self.path / group / _METADATA).exists():
            return
        if group != layout.ROOT:
            self._require_group(group.rpartition("/")[0])
        attributes = {"format_version": layout.FORMAT_VERSION} if group == layout.ROOT else {}
        try:
            zarr.create_group(self.path / group, attributes=attributes)
        except zarr.errors.ContainsGroupError:
            return  # Another worker was quicker.

    def _require_array(self, group: str, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        path, variable = self.path / group / name, layout.variables(group)[name]
        existing = self._metadata(path)
        if existing.get("shape") == list(shape) and existing["data_type"] == dtype.name:
            return
        remove_folder(path)
        zarr.create_array(
            path,
            shape=shape,
            chunks=(variable.chunk, *(max(size, 1) for size in shape[1:])),
            dtype=dtype,
            fill_value=np.nan if dtype.kind == "f" else 0,
            compressors=BloscCodec(cname=COMPRESSOR, clevel=LEVEL, shuffle="shuffle"),
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=layout.dimensions(group, name),
            attributes={"units": variable.units, "long_name": variable.description},
        )

    def _chunks(self, group: str, name: str) -> Chunks:
        if not (metadata := self._metadata(self.path / group / name)):
            raise InputError(self.path, f"{group}/{name} is missing. Run `polarcore process` to make it")
        return Chunks.described_by(metadata, self.path / group / name)

    @staticmethod
    def _metadata(node: Path) -> dict[str, Any]:
        try:
            return json.loads((node / _METADATA).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise InputError(node / _METADATA, f"damaged ({error}). Delete its folder and process again") from error


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")
