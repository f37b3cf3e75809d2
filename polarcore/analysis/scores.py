"""Scores against a simulated truth, kept beside the report because scoring decodes every video again."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polarcore.analysis.folder import SCORES
from polarcore.files import write_text
from polarcore.store import layout
from polarcore.store.store import Store

Scores = dict[str, float]


def known_scores(store: Store) -> dict[str, Scores | None]:
    """Each label's scores, or None if it has yet to be scored. Footage with no truth has no entries."""
    kept = _read(store)
    scores = {
        label: kept[label]["scores"] if kept.get(label, {}).get("videos") == _video_sizes(store, label) else None
        for label in store.labels()
    }
    return scores if truth_session(store) else {label: found for label, found in scores.items() if found}


def update_scores(store: Store, score: Callable[[Path, Path], Scores]) -> None:
    """Score what has not been yet, by `score(session folder, folder of videos)`."""
    session, kept = truth_session(store), _read(store)
    for label, scores in known_scores(store).items():
        if session and scores is None:
            kept[label] = {"videos": _video_sizes(store, label), "scores": score(session, store.path.parent / label)}
            write_text(store.path.parent / SCORES, json.dumps(kept))


def truth_session(store: Store) -> Path | None:
    """The session's folder, if it is a simulated one."""
    file = Path(store.attrs()["session"]["file"])
    folder = file if file.is_dir() else file.parent
    return folder if (folder / "truth" / "lenses.npz").is_file() else None


def _video_sizes(store: Store, label: str) -> list[int]:
    """Tells one encoding from another, and unlike a date survives copying."""
    paths = (store.path.parent / label / f"{view}.mp4" for view in layout.VIEWS)
    return [path.stat().st_size for path in paths if path.exists()]


def _read(store: Store) -> dict[str, Any]:
    try:
        return json.loads((store.path.parent / SCORES).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
