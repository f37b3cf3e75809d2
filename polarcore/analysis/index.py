"""The table of all sessions in an output folder, worst first."""

import json
import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from polarcore.analysis import folder as names
from polarcore.analysis.pages import render_page
from polarcore.analysis.tables import write_csv
from polarcore.files import write_text
from polarcore.store.status import read_status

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
)


def write_index(out: Path) -> list[dict[str, Any]]:
    """Write index.html and index.csv, and return the rows of the CSV."""
    # Without the lock, two runs into one folder could each leave out what the other has just finished.
    with FileLock(out / ".index.lock"):
        sessions = sorted(map(_read_session, names.session_folders(out)), key=lambda session: -session["concern"])
        tags = sorted({tag for session in sessions for tag in session["tags"]})
        rows = [_row(session, tags) for session in sessions]
        write_text(out / "index.html", render_page(__package__, "index.html", sessions=sessions, tags=tags))
        write_csv(out / "index.csv", rows[0] if rows else ["session"], (row.values() for row in rows))
    return rows


def _read_session(folder: Path) -> dict[str, Any]:
    session: dict[str, Any] = dict.fromkeys([*_FIGURES, "thumbnail", "error"])
    session |= {"name": folder.name, "tags": {}, "warnings": [], "others": {}}
    session["page"] = f"./{quote(os.fsencode(folder.name))}/{names.PAGE}" if (folder / names.PAGE).exists() else None
    try:
        summary = json.loads((folder / names.SUMMARY).read_bytes())
    except (OSError, ValueError):
        summary = {"verdict": "no report", "concern": math.inf, "error": "Run `polarcore report` to make it."}
    status = read_status(folder)
    if status is None or status.state == "finished":
        return session | summary
    # Figures from an earlier run would pass for this one's.
    unfinished = {"name": status.name, "verdict": status.state, "error": status.error, "label": status.label}
    return session | unfinished | {"concern": math.inf, "tags": summary.get("tags", {})}


def _row(session: dict[str, Any], tags: list[str]) -> dict[str, Any]:
    return {
        "session": session["name"],
        "verdict": session["verdict"],
        **{figure: session[figure] for figure in _FIGURES},
        "warnings": len(session["warnings"]),
        "error": session["error"],
        **{f"tag_{tag}": session["tags"].get(tag) for tag in tags},
    }
