"""results.csv: a row for each session and label."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polarcore.analysis import folder as names
from polarcore.analysis.scores import known_scores
from polarcore.analysis.tables import write_csv
from polarcore.methods.registry import ADDED
from polarcore.store import layout
from polarcore.store.status import read_status
from polarcore.store.store import STORE_NAME, Store

TABLE_NAME = "results.csv"

_FIRST = ("session", "label", "verdict", "method")
_FIGURES = ("estimated_error", "faults", "flicker", "peak_flicker", "events", "residual_reflection", "not_enhanced")
_LAST = ("frames", "cpu_seconds", "method_cpu_seconds", "processed", "error")
_GROUPS = ("true_flicker", "score_", "tag_")


def write_table(out: Path) -> None:
    rows = [row for folder in names.session_folders(out) for row in _rows(folder)]
    keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in (*_FIRST, *_FIGURES, *_LAST)]
    true, scores, tags = ([key for key in keys if key.startswith(group)] for group in _GROUPS)
    header = [*_FIRST, *(key for key in keys if not key.startswith(_GROUPS)), *_FIGURES, *true, *scores, *_LAST, *tags]
    write_csv(out / TABLE_NAME, header, ([row.get(key) for key in header] for row in rows))


def _rows(folder: Path) -> Iterator[dict[str, Any]]:
    store, status = Store(folder / STORE_NAME), read_status(folder)
    try:
        summary = json.loads((folder / names.SUMMARY).read_bytes())
    except (OSError, ValueError):
        summary = {}
    tags = {f"tag_{tag}": value for tag, value in store.attrs().get("tags", {}).items()}
    failed = status if status and status.state != "finished" else None
    labels = [label for label in store.labels() if not (failed and failed.label == label)]
    scores = known_scores(store) if labels and "session" in store.attrs() else {}
    for label in labels:
        attrs, figures = store.attrs(layout.result(label)), summary.get("labels", {}).get(label, {})
        stages = {} if attrs.get("method") == ADDED else attrs.get("provenance", {}).get("stages", {})
        seconds = {stage: cost["cpu_seconds"] for stage, cost in stages.items()}
        yield {
            **{_column(key): value for key, value in attrs.get("settings", {}).items() if key != "method"},
            **{key: figures.get(key) for key in (*_FIGURES, "processed")},
            **{
                f"true_{key}" if key == "flicker" else f"score_{key}": value
                for key, value in (scores.get(label) or {}).items()
            },
            "session": folder.name,
            "label": label,
            "verdict": figures.get("verdict", "no report"),
            "method": attrs.get("method"),
            "frames": summary.get("frames"),
            "cpu_seconds": round(sum(seconds.values()), 2) if seconds else None,
            "method_cpu_seconds": seconds.get("separate", seconds.get("enhance")),
            **tags,
        }
    for label in sorted({*store.labels(unfinished=True), *([failed.label] if failed else [])} - {*labels}):
        mishap = {"verdict": failed.state, "error": failed.error} if failed and failed.label == label else {}
        yield {"session": folder.name, "label": label, "verdict": "unfinished", **mishap, **tags}


def _column(setting: str) -> str:
    """A user's setting may have any name."""
    return f"setting_{setting}" if setting in (*_FIRST, *_FIGURES, *_LAST) or setting.startswith(_GROUPS) else setting
