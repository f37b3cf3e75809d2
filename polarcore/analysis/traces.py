"""One result's per-frame numbers, read from the store and written as CSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polarcore.files import atomic
from polarcore.store import layout
from polarcore.store.store import Store

EYES = ("left", "right")  # as the picture shows them
MEASURES = layout.variables(layout.MEASURES)
VARIABLES = {**MEASURES, **layout.TRACES}
SIGNALS = [
    name for name in VARIABLES if name not in ("status", "bridged", "seconds", *layout.PICTURE_MEASURES)
]  # with a jitter
_CSV_BATCH = 4096


@dataclass(frozen=True)
class Traces:
    """`time` is (frame,) in seconds, and each of `values` (frame, eye)."""

    label: str
    time: np.ndarray
    values: dict[str, np.ndarray]

    @property
    def own(self) -> list[str]:
        """The names of the traces that a user's method added."""
        return [name for name in self.values if name not in VARIABLES]

    @property
    def rate(self) -> float:
        """Frames a second; 1 for a still."""
        steps = np.diff(self.time)
        return 1 / float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def read_traces(store: Store, label: str) -> Traces:
    """Measures that an earlier release did not take are NaN."""
    time = store.read(layout.PAIRS, "time")
    later = {"eye_confidence", *layout.PICTURE_MEASURES}.difference(store.names(layout.measures(label)))

    def read(name: str) -> np.ndarray:
        if name in later:
            return np.full((len(time), 2), np.nan, np.float32)
        return store.read(layout.measures(label) if name in MEASURES else layout.result(label), name)

    values = {name: read(name) for name in (*VARIABLES, *store.attrs(layout.result(label)).get("own_traces", ()))}
    return Traces(label, time, values)


def write_traces_csv(path: Path, traces: Traces, source_index: np.ndarray) -> None:
    """One row per frame and eye. `source_index` is (frame, view), -1 where a view has no frame."""
    header = ["frame", "eye", "time", "left_frame", "right_frame", *traces.values]
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(",".join(header) + "\n")
        file.writelines(_csv_lines(traces, source_index))


def _csv_lines(traces: Traces, source_index: np.ndarray) -> Iterator[str]:
    # All numbers, so one format a row will do: several times quicker than the csv module over an hour of rows.
    line = "%d,%d,%.4f,%d,%d" + ",%.5g" * len(traces.values) + "\n"
    for start in range(0, len(traces.time), _CSV_BATCH):
        frames = np.arange(start, min(start + _CSV_BATCH, len(traces.time))).repeat(2)
        eyes = np.arange(len(frames)) % 2
        columns = [frames, eyes, traces.time[frames], source_index[frames]]
        table = np.column_stack(columns + [values[frames, eyes] for values in traces.values.values()])
        yield (line * len(table) % tuple(table.ravel().tolist())).replace("nan", "")
