"""Results as labelled arrays, for notebooks and scripts."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from polarcore.errors import InputError
from polarcore.files import local_path
from polarcore.store import layout
from polarcore.store.layers import frame_layers
from polarcore.store.patches import read_patches
from polarcore.store.store import STORE_NAME, Store
from polarcore.store.upgrade import EARLIER

_COORDINATES = {
    "view": list(layout.VIEWS),
    "eye": [0, 1],
    "xy": ["x", "y"],
    "channel": ["r", "g", "b"],
    "rgba": ["r", "g", "b", "a"],
}

_LAYERS = {
    "composite": ("v u channel", "I_c: the view that sees through the lens"),
    "reflection": ("v u channel", "I_r: the view that the lens blocks, at the other's exposure"),
    "warped": ("v u channel", "w(I_r): the reflection, lined up with the composite"),
    "scale": ("v u channel", "s: from the warped reflection to the composite's"),
    "disparity": ("v u xy", "d, in grid pixels: w(I_r)(p) = I_r(p + d(p))"),
    "transmission": ("v u channel", "I_cb = T_b I_b: the eye as seen through the lens"),
    "recovered": ("v u channel", "I_b: the eye"),
    "confidence": ("v u", "Confidence in the eye, 0 to 1"),
    "unobserved": ("v u", "Where the blocked view misses the reflection"),
    "glass": ("v u", "Where the grid shows glass alone"),
    "pixel": ("view v u xy", "The grid point's place in each view's frame"),
}


def open_results(path: Path | str, label: str | None = None) -> xarray.Dataset:
    """One label's eyes, fields, traces and measures, loaded lazily, with `time` as a coordinate.

    `path` is a session's output folder or its store. `label` may be left out when there is only one.
    """
    store, label = open_label(path, label)
    results = store.dataset(layout.result(label))
    if results.attrs.pop("surround_dropped", False):
        for view in (0, 1):
            store.check_chunks(layout.source(view))
        whole = indexing.LazilyIndexedArray(_Patches(store, label))
        results["patch"] = xarray.Variable(results.patch.dims, whole, results.patch.attrs)
    if "lens" in results.dims:  # Format 1 has two names for the one dimension.
        results["outline"] = results.outline.rename(lens="eye")
    results = results.assign(store.dataset(layout.measures(label)).data_vars)
    results = _named(results.assign_coords(store.dataset(layout.PAIRS).data_vars))
    results = results.assign_coords(frame=list(range(results.sizes["frame"])), lens=("eye", [0, 1])).set_xindex("lens")
    return results.assign_attrs(name=store.attrs()["name"], label=label)


def open_layers(path: Path | str, label: str | None = None, *, frame: int) -> xarray.Dataset:
    """The model's layers in one frame, on each eye's grid, in linear light as recorded.

    An eye that was not usable in that frame is left out.
    """
    store, label = open_label(path, label)
    time = store.read(layout.PAIRS, "time")
    if not 0 <= frame < len(time):
        raise InputError(store.path.parent, f"there is no frame {frame}; they run from 0 to {len(time) - 1}")
    eyes = np.flatnonzero(store.read(layout.result(label), "status", frame, frame + 1)[0] == 0).tolist()
    if not eyes:
        raise InputError(store.path.parent, f"neither lens is seen clearly in both views in frame {frame}")
    each = [frame_layers(store, label, frame, eye) for eye in eyes]
    variables = {
        name: (
            ("eye", *axes.split()),
            np.array([one["eye" if name == "recovered" else name] for one in each]),
            {"long_name": meaning},
        )
        for name, (axes, meaning) in _LAYERS.items()
    }
    layers = xarray.Dataset(variables, {"eye": eyes, "frame": frame, "time": time[frame]})
    return _named(layers).assign_attrs(name=store.attrs()["name"], label=label)


def open_label(path: Path | str, label: str | None) -> tuple[Store, str]:
    """A session's store, and the finished label that is meant."""
    path = local_path(path)
    store = Store(path if (path / "zarr.json").exists() else path / STORE_NAME)
    if not store.attrs():
        damaged = "its description is damaged. Run `polarcore process` again to mend it"
        absent = f"no {STORE_NAME} here; give a session's output folder, such as out/NAME"
        raise InputError(path, damaged if store.path.exists() else absent)
    store.check_version()
    labels, begun = store.labels(), store.labels(unfinished=True)
    if label is None and len(labels) == 1:
        return store, labels[0]
    if label in labels:
        return store, label
    earlier = Store(store.path.parent / EARLIER / STORE_NAME)
    if label in earlier.labels() and label not in begun and _same_inputs(earlier, store):
        return earlier, label
    if not labels or label in begun:
        raise InputError(store.path, "these results are not finished; run `polarcore process` again")
    raise InputError(store.path, f"choose a label from: {', '.join(labels)}")


def _same_inputs(earlier: Store, store: Store) -> bool:
    """Whether results that an upgrade set aside still belong to the session as it is now."""
    then, now = earlier.attrs(), store.attrs()
    keys = then["session"].keys() - {"file", "left", "right", "stereo", "tags"}
    return then["footage"] == now["footage"] and all(then["session"][key] == now["session"].get(key) for key in keys)


def _named(dataset: xarray.Dataset) -> xarray.Dataset:
    return dataset.assign_coords(
        {name: values for name, values in _COORDINATES.items() if name in dataset.dims and name not in dataset.coords}
    )


class _Patches(BackendArray):
    """Whole patches, made when they are asked for."""

    def __init__(self, store: Store, label: str) -> None:
        self._store, self._label = store, label
        self.shape, self.dtype = store.shape(layout.result(label), "patch"), np.dtype(np.uint8)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        frames = np.arange(self.shape[0])[key[0]]
        flat, parts = frames.ravel(), []
        for batch in filter(len, np.split(flat, np.flatnonzero(np.diff(flat // 32)) + 1)):
            patches = read_patches(self._store, self._label, batch.min(), batch.max() + 1)
            parts += [patches[frame - batch.min()][key[1:]] for frame in batch]
        if not parts:
            return np.empty((0, *np.empty(self.shape[1:], np.uint8)[key[1:]].shape), np.uint8)
        return np.array(parts) if frames.ndim else parts[0]
