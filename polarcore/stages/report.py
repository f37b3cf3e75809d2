"""The report stage: each label's tables, and the session's page with its clips of the source."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from polarcore.analysis import folder as names
from polarcore.analysis.events import find_events, write_events_csv
from polarcore.analysis.player import write_source_clip
from polarcore.analysis.report import write_report
from polarcore.analysis.scores import known_scores
from polarcore.analysis.traces import read_traces, write_traces_csv
from polarcore.engine.blocks import Block, Read, Stage, Step
from polarcore.engine.code import identify
from polarcore.store import layout
from polarcore.store.layers import frame_layers
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Workspace

TABLES = ("traces.csv", "events.csv")
_LABEL_STEPS = ("separate", "separate.traces", "composite", "measure", "export")


def steps(job: Workspace) -> Iterator[Step]:
    store, folder, blocks = job.store, job.folder, []
    footage, labels = [Read("ingest"), Read("track"), Read("pair")], store.labels()
    results = {label: [Read(step, label=label) for step in _LABEL_STEPS] for label in labels}
    for view, clip in enumerate(names.SOURCE_CLIPS):
        blocks.append(Block(f"source-{view}", write_clip, (store, view), footage, delivers=[folder / clip]))
    for label, reads in results.items():
        blocks.append(
            Block(f"tables-{label}", write_tables, (store, label), footage + reads, delivers=tables(store, label))
        )
    shown = [store.attrs(), {label: store.attrs(layout.result(label)) | {"provenance": None} for label in labels}]
    reads = [*footage, *(read for own in results.values() for read in own)]
    page = Block(
        "page", write_page, (store,), reads, (shown, known_scores(store), _page_parts()), delivers=pages(store)
    )
    yield Step("report", [page, *blocks] if labels else [])


STAGE = Stage("report", steps, inputs=("ingest", "track", "pair", "separate", "composite", "measure", "export"))


def pages(store: Store) -> list[Path]:
    return [store.path.parent / name for name in (names.PAGE, names.SUMMARY)]


def _page_parts() -> str:
    """The identity of the templates and scripts, which no import leads to."""
    return identify({str(file): file for file in Path(names.__file__).parent.glob("[ts]*/*.*")})


def write_page(store: Store) -> None:
    write_report(store, frame_layers)


def write_clip(store: Store, view: int) -> None:
    write_source_clip(store, view, store.path.parent / names.SOURCE_CLIPS[view])


def write_tables(store: Store, label: str) -> None:
    traces, (traces_csv, events_csv) = read_traces(store, label), tables(store, label)
    write_traces_csv(traces_csv, traces, store.read(layout.PAIRS, "source_index"))
    write_events_csv(events_csv, find_events(traces))


def tables(store: Store, label: str) -> tuple[Path, ...]:
    return tuple(store.path.parent / label / name for name in TABLES)
