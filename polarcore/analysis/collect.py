"""The traces of many sessions as one object."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from polarcore.analysis.folder import finished_stores, stores_by_name
from polarcore.analysis.traces import VARIABLES, Traces, read_traces
from polarcore.store.store import Store


def traces_table(*folders: Path | str) -> pd.DataFrame:
    """One row per session, label, frame and eye, with a `tag_*` column for each tag.

    `folders` are output folders, or single sessions' folders in them.
    """
    return _joined_table(store for folder in folders for store in finished_stores(Path(folder)))


def traces_dataset(*folders: Path | str) -> xr.Dataset:
    """The same with dimensions (session, label, frame, eye), units, and tags as coordinates.

    What a session lacks, be it a label or later frames, is NaN.
    """
    table = _joined_table(stores_by_name(*folders).values())
    dataset = table.set_index(["session", "label", "frame", "eye"])[
        [name for name in table.loc[:, "time":].columns[1:] if not name.startswith("tag_")]
    ].to_xarray()
    for name, variable in VARIABLES.items():
        dataset[name].attrs = {"units": variable.units, "long_name": variable.description}
    time = table.groupby(["session", "frame"])["time"].first().to_xarray().assign_attrs(units="s")
    tags = table.groupby("session")[[column for column in table if column.startswith("tag_")]].first()
    return dataset.assign_coords(time=time, **{tag: tags[tag].to_xarray() for tag in tags})


def _joined_table(stores: Iterable[Store]) -> pd.DataFrame:
    tables = [_table(store, read_traces(store, label)) for store in stores for label in store.labels()]
    return pd.concat(tables, ignore_index=True)


def _table(store: Store, traces: Traces) -> pd.DataFrame:
    frames, eyes = np.divmod(np.arange(2 * len(traces.time)), 2)
    root = store.attrs()
    return pd.DataFrame(
        {"session": root["name"], "label": traces.label, "frame": frames, "eye": eyes, "time": traces.time[frames]}
        | {name: values.ravel() for name, values in traces.values.items()}
        | {f"tag_{tag}": value for tag, value in root.get("tags", {}).items()}
    )
