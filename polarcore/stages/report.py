"""The report stage: each label's tables, and the session's page with its clips of the source."""

from dataclasses import replace
from pathlib import Path

from polarcore.analysis import folder as names
from polarcore.analysis.events import find_events, write_events_csv
from polarcore.analysis.player import write_source_clip
from polarcore.analysis.report import write_report
from polarcore.analysis.traces import read_traces, write_traces_csv
from polarcore.stages.blocks import Block, make_key
from polarcore.stages.job import Job
from polarcore.stages.layers import frame_layers
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 1

TABLES = ("traces.csv", "events.csv")


def run(job: Job) -> None:
    store, folder = job.store, job.folder
    footage = make_key(VERSION, job.keys("ingest"), job.keys("track"), job.keys("pair"))
    results = {label: make_key(footage, replace(job, label=label).keys("measure")) for label in store.labels()}
    # The summary stands for the page, whose size `polarcore report` changes when it adds scores.
    if not (folder / names.PAGE).exists():
        (folder / names.SUMMARY).unlink(missing_ok=True)
    settings = [store.attrs(layout.result(label))["settings"] for label in results]  # the encoder's change the scores
    page = make_key(results, settings, store.attrs())
    blocks = [Block("page", page, write_page, (store,), outputs=(folder / names.SUMMARY,))]
    for view, clip in enumerate(names.SOURCE_CLIPS):
        blocks.append(Block(f"source-{view}", footage, write_clip, (store, view), outputs=(folder / clip,)))
    for label, key in results.items():
        blocks.append(Block(f"tables-{label}", key, write_tables, (store, label), outputs=_tables(store, label)))
    job.run("report", blocks)


def write_page(store: Store) -> None:
    write_report(store, frame_layers)


def write_clip(store: Store, view: int) -> None:
    write_source_clip(store, view, store.path.parent / names.SOURCE_CLIPS[view])


def write_tables(store: Store, label: str) -> None:
    traces, (traces_csv, events_csv) = read_traces(store, label), _tables(store, label)
    write_traces_csv(traces_csv, traces, store.read(layout.PAIRS, "source_index"))
    write_events_csv(events_csv, find_events(traces))


def _tables(store: Store, label: str) -> tuple[Path, ...]:
    return tuple(store.path.parent / label / name for name in TABLES)
