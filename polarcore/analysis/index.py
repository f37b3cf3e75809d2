"""The table of all sessions in an output folder, worst first."""

import json
import math
import os
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from polarcore.analysis import folder as names
from polarcore.analysis.comparison import paired_differences, reference_label
from polarcore.analysis.pages import render_page
from polarcore.analysis.panels import label_colour
from polarcore.analysis.scores import Scores, known_scores
from polarcore.analysis.tables import write_csv
from polarcore.analysis.verdict import DEFAULT_LABEL, precedence
from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.store.status import read_status
from polarcore.store.store import STORE_NAME, Store

_FIGURES = (
    "label",
    "flicker",
    "peak_flicker",
    "events",
    "worst_frame",
    "cause",
    "residual_reflection",
    "not_enhanced",
    "frames",
    "processed",
    "estimated_error",
    "faults",
)


def write_index(out: Path) -> list[dict[str, Any]]:
    """Write index.html and index.csv, and return the rows of the CSV."""
    # Without the lock, two runs into one folder could each leave out what the other has just finished.
    with FileLock(out / ".index.lock"):
        sessions = sorted(map(_read_session, names.session_folders(out)), key=lambda session: -session["concern"])
        tags = sorted({tag for session in sessions for tag in session["tags"]})
        rows = [_row(session, tags) for session in sessions]
        results = [session["labels"] for session in sessions]
        reference = reference_label(results, DEFAULT_LABEL)
        differences = list(paired_differences(results, reference)) if reference else []
        context = {"sessions": sessions, "tags": tags, "reference": reference, "differences": differences}
        write_text(out / "index.html", render_page(__package__, "index.html", colour=label_colour, **context))
        write_csv(out / "index.csv", rows[0] if rows else ["session"], (row.values() for row in rows))
    return rows


def _read_session(folder: Path) -> dict[str, Any]:
    session: dict[str, Any] = dict.fromkeys([*_FIGURES, "thumbnail", "error", "mishap"])
    session |= {"name": folder.name, "verdict": "no report", "concern": math.inf}
    session["page"] = f"./{quote(os.fsencode(folder.name))}/{names.PAGE}" if (folder / names.PAGE).exists() else None
    summary, status = _read_summary(folder), read_status(folder)
    session |= {"tags": {}, "warnings": [], "labels": {}} | summary
    unfinished = status if status and status.state != "finished" else None
    # The figures of a label that was withdrawn, or whose last run did not end well, would pass for that run's.
    standing = _finished_labels(folder)
    labels = session["labels"] = {
        label: own | {"scores": standing[label]}
        for label, own in session["labels"].items()
        if label in standing and not (unfinished and unfinished.label == label)
    }
    if labels:
        lead = min(labels, key=lambda label: precedence(label, labels[label]["concern"]))
        session |= labels[lead] | {"label": lead}
    else:
        session |= {"frames": None, "warnings": [], "error": "Run `polarcore report` to make it."}
    dates = [own["processed"] for own in labels.values()] + ([status.updated] if unfinished and status else [])
    session["processed"] = max(filter(None, dates), key=datetime.fromisoformat, default=status and status.updated)
    if unfinished:
        session |= {"name": unfinished.name, "concern": math.inf, "error": unfinished.error}
        session |= {"mishap": unfinished} if labels else {"verdict": unfinished.state, "label": unfinished.label}
    return session


def _read_summary(folder: Path) -> dict[str, Any]:
    try:
        summary = json.loads((folder / names.SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    if "labels" in summary:
        return summary
    # Release 0.1.0 summed up only the label that the session was judged by.
    shared = {name: summary.pop(name) for name in ("frames", "warnings", "tags")}
    return shared | {"labels": {summary["label"]: summary | {"processed": None}}}


def _finished_labels(folder: Path) -> dict[str, Scores | None]:
    """With the scores of those that have any."""
    try:
        store = Store(folder / STORE_NAME)
        return dict.fromkeys(labels) | known_scores(store) if (labels := store.labels()) else {}
    except InputError:
        return {}


def _row(session: dict[str, Any], tags: list[str]) -> dict[str, Any]:
    mishap = session["mishap"]
    return {
        "session": session["name"],
        "verdict": session["verdict"],
        **{figure: session[figure] for figure in _FIGURES},
        "warnings": len(session["warnings"]),
        "error": f"{mishap.label} {mishap.state}: {mishap.error or ''}" if mishap else session["error"],
        **{f"tag_{tag}": session["tags"].get(tag) for tag in tags},
    }
