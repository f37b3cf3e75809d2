"""Time the report of an hour of made-up traces: python reports/long_report.py SCRATCH_FOLDER"""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from polarcore.analysis.report import write_report
from polarcore.analysis.traces import SIGNALS, Traces
from polarcore.stages.report import write_tables
from polarcore.store.store import STORE_NAME, Store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import made_up

FRAMES = 30 * 3600
LABELS = ("paper", "reversal", "temporal")


def noisy_traces(label: str, random: np.random.Generator) -> Traces:
    """White noise of a fifth of each trace's level, which compresses worse than real traces, and a few spikes."""
    traces = made_up.traces(FRAMES, label)
    for name in set(SIGNALS) - {"strength"}:
        traces.values[name] *= random.lognormal(0, 0.2, (FRAMES, 2))
    traces.values["flicker"][random.integers(FRAMES, size=8), 0] = random.uniform(4, 12, 8)
    return traces


def timed(title: str, action: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    print(f"{title}: {time.perf_counter() - wall:.1f} s, of which CPU in Python {time.process_time() - cpu:.1f} s")


def main(folder: Path) -> None:
    store, random = Store(folder / STORE_NAME), np.random.default_rng(0)
    if not store.labels():
        made_up.store(folder, *(noisy_traces(label, random) for label in LABELS))
    timed("One label's CSV files", lambda: write_tables(store, LABELS[0]))
    timed(f"The page, with {len(LABELS)} labels", lambda: write_report(store, made_up.layers))
    report = folder / "report.html"
    print(f"Size: {report.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        timed("Open and drawn", lambda: (page.goto(report.as_uri()), page.wait_for_selector("body[data-ready]")))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
