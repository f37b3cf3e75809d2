"""Separate: run the method over blocks of frames, and store the recovered eyes, their fields and the traces."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.engine.keys import Label
from polarcore.enhance.recovering import LEAST_HALO, node_shape, recover
from polarcore.enhance.rig import Json, Rig
from polarcore.errors import PolarcoreError
from polarcore.files import atomic
from polarcore.methods.interface import Method
from polarcore.store import layout
from polarcore.store.declared import Arrays, NoOtherArrays
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows, row_traces

if TYPE_CHECKING:
    from polarcore.runs.job import Job

FIELDS = ("recovered", "exposure_ratio", "confidence", "unobserved", "scale_field", "disparity_field")


def steps(job: Job) -> Iterator[Step]:
    (plan,), (rig,) = job.results("estimate.plan"), job.results("estimate.pool")
    store, group, label, method = job.store, layout.result(job.label), Label(job.label), job.settings.method
    times, halo = store.read(layout.PAIRS, "time"), max(method.halo(job.views[0].fps), LEAST_HALO)
    (v, u), (node_v, node_u) = rig["optics"]["shape"], node_shape(rig["optics"]["shape"], method)
    fields = Arrays(store, group, FIELDS, {"frame": len(times), "v": v, "u": u, "node_v": node_v, "node_u": node_u})
    shared, blocks, tables = (store, label, rig, method, job.settings.tuning, plan["patch_size"]), [], []
    for start, stop in spans(len(times), layout.BLOCK):
        first, last = max(start - halo, 0), stop + halo
        tables.append(job.scratch / "traces" / f"{start}.npy")
        blocks.append(
            Block(
                str(start),
                separate_block,
                # To the millisecond, or a correction that nudges the pairing would change every block.
                (*shared, first, times[first:last].round(3), start, stop, tables[-1]),
                **job.timeline(first, last),
                writes=[fields.frames(start, stop), tables[-1]],
                frames=(start, stop),
            )
        )
    yield Step("separate", blocks, [job.label_attributes(method.name), fields])

    own = sorted({name for names in job.results("separate") for name in names})
    traces = Arrays(
        store, group, [*(name for name in layout.TRACES if name != "strength"), *own], {"frame": len(times)}
    )
    reads = [Read("separate"), Read("track"), Read("pair")]
    yield Step(
        "separate.traces",
        [Block("all", gather_traces, (store, label, tables, traces.names), reads, writes=[traces.frames()])],
        [
            NoOtherArrays(store, group, [*layout.variables(group), *own]),
            traces,
            job.label_attributes(method.name, own_traces=own),
        ],
    )


STAGE = Stage("separate", steps, inputs=("ingest", "track", "pair", "estimate"), per_label=True)


def separate_block(
    store: Store,
    label: str,
    rig: Json,
    method: Method,
    tuning: Mapping[str, Any],
    patch_size: tuple[int, int],
    first: int,
    times: np.ndarray,
    start: int,
    stop: int,
    table: Path,
) -> list[str]:
    """Solve start..stop among the frames from `first` on that have `times`. Returns the names of its own traces."""
    footage = read_footage(store, read_rows(store, first, first + len(times)), patch_size)
    result = recover(footage, Rig.from_json(rig), method, tuning, range(start - first, stop - first), times)
    if taken := result.own_traces.keys() & layout.taken_names():
        raise PolarcoreError(f"the method {method.name} has a trace {min(taken)}, which is one of polarcore's names")
    store.write(layout.result(label), start, **result.fields)
    # One file for all of a block's traces, which `gather_traces` turns into one file for each trace.
    traces = result.traces | result.own_traces
    rows = np.empty((stop - start, 2), [(name, np.float32) for name in traces])
    for name, values in traces.items():
        rows[name] = values
    with atomic(table) as temporary, temporary.open("wb") as file:
        np.save(file, rows)
    return list(result.own_traces)


def gather_traces(store: Store, label: str, tables: list[Path], names: list[str]) -> None:
    parts = [np.load(table) for table in tables]
    traces = {
        name: np.concatenate(
            [part[name] if name in part.dtype.names else np.full(part.shape, np.nan) for part in parts]
        )
        for name in names
    }
    store.write(layout.result(label), 0, **traces | row_traces(read_rows(store, 0, sum(map(len, parts)))))
