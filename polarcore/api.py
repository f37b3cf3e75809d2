"""The library's front door, for notebooks and scripts. None of it needs Prefect or a server."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from polarcore.errors import InputError, PolarcoreError
from polarcore.session.batch import require_sessions
from polarcore.stages.batch import Batch
from polarcore.stages.options import Options, Stereo, check_workers
from polarcore.stages.progress import Progress
from polarcore.store import layout
from polarcore.store.store import STORE_NAME, Store

if TYPE_CHECKING:
    import xarray

_COORDINATES = {
    "view": list(layout.VIEWS),
    "eye": [0, 1],
    "lens": [0, 1],
    "xy": ["x", "y"],
    "channel": ["r", "g", "b"],
    "rgba": ["r", "g", "b", "a"],
}


def process(
    session: Path | str,
    out: Path | str,
    *,
    method: str = "temporal",
    settings: Mapping[str, object] | None = None,
    label: str | None = None,
    keep_frames: bool = False,
    stereo: Stereo | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Path:
    """Process one session as `polarcore process` does, and return its output folder.

    `settings` holds what `--set` would. A failure raises `PolarcoreError`.
    """
    overrides = [f"{key}={value}" for key, value in (settings or {}).items()]
    options = Options.parse(method, overrides, label, keep_frames, stereo)
    check_workers(workers, scheduler)
    session, out = Path(session).expanduser(), Path(out).expanduser()
    if len(entries := require_sessions([session], skip=out)) > 1:
        raise InputError(session, f"this holds {len(entries)} sessions; process them one by one")
    with Progress(quiet=not progress) as shown, Batch(entries, out, options, shown) as batch:
        if batch.pending:
            from polarcore.stages.cluster import open_cluster

            with open_cluster(batch.log_file, workers, scheduler, shown.say) as cluster:
                batch.run(cluster)
    (outcome,) = batch.outcomes
    if outcome.error or outcome.folder is None:
        raise PolarcoreError(outcome.error)
    return outcome.folder


def open_results(path: Path | str, label: str | None = None) -> "xarray.Dataset":
    """One label's eyes, fields, traces and measures, loaded lazily, with `time` as a coordinate.

    `path` is a session's output folder or its store. `label` may be left out when there is only one.
    """
    path = Path(path).expanduser()
    store = Store(path if (path / "zarr.json").exists() else path / STORE_NAME)
    if not store.attrs():
        raise InputError(path, f"no {STORE_NAME} here; give a session's output folder, such as out/NAME")
    store.check_version()
    label = _choose_label(store, label)
    results = store.dataset(layout.result(label))
    results = results.assign(store.dataset(layout.measures(label)).data_vars)
    results = results.assign_coords(store.dataset(layout.PAIRS).data_vars)
    named = {name: values for name, values in _COORDINATES.items() if name in results.dims}
    results = results.assign_coords(named | {"frame": list(range(results.sizes["frame"]))})
    return results.assign_attrs(name=store.attrs()["name"], label=label)


def _choose_label(store: Store, label: str | None) -> str:
    labels = store.labels()
    if label is None and len(labels) == 1:
        return labels[0]
    if label in labels:
        return label
    if not labels or label in store.labels(unfinished=True):
        raise InputError(store.path, "these results are not finished; run `polarcore process` again")
    raise InputError(store.path, f"choose a label from: {', '.join(labels)}")
