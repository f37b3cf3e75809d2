"""Making way for a run in a folder of format 1. Files are only ever moved, and it can be stopped at any point."""

from pathlib import Path

from polarcore.engine.deliveries import LIST_NAME, SET_ASIDE
from polarcore.engine.records import WORK_FOLDER
from polarcore.files import move_aside, remove_folder, sync
from polarcore.store import layout
from polarcore.store.arrays import DamagedError
from polarcore.store.kept import KeptView
from polarcore.store.store import STORE_NAME, Store

EARLIER = f"{SET_ASIDE}/format-1"
"""Where the results go. It is a session's output folder like any other."""

_SESSION_FILES = ("report.html", "report_files")


def is_format_1(store: Store) -> bool:
    """Also when the root's attributes are lost: only format 1 has no shards."""
    if version := store.attrs().get("format_version"):
        return version == 1
    for group, name in ((layout.source(0), "plane_0"), (layout.track(0), "outline")):
        try:
            return len(store.array(group, name).stored.compressors) == 1
        except DamagedError:
            continue
    return False


def upgrade(folder: Path) -> Path | None:
    """Move kept frames to their own store, and the results aside, whole. Returns where they went."""
    store, earlier = Store(folder / STORE_NAME), folder / EARLIER
    if not is_format_1(store):
        return None
    for kept in (KeptView(folder, name) for name in layout.VIEWS):
        if (description := kept.description()) is not None:
            description["reading"] = kept.reading()
            if (store.path / kept.group).exists() and not (kept.frames.path / kept.group).exists():
                kept.frames.set_attrs()
                (store.path / kept.group).rename(kept.frames.path / kept.group)
                sync(kept.frames.path)
            kept.describe(description)
    delivered = (f"{label}/{name}" for label in store.labels(unfinished=True) for name in layout.LABEL_FILES)
    for name in (*delivered, *_SESSION_FILES):
        if (folder / name).exists():
            move_aside(folder / name, earlier / name)
    for label in store.labels(unfinished=True):
        if (folder / label).is_dir() and not any((folder / label).iterdir()):
            (folder / label).rmdir()
    for name in ("marks", "labels"):
        remove_folder(folder / WORK_FOLDER / name)
    (folder / LIST_NAME).unlink(missing_ok=True)
    return move_aside(store.path, earlier / STORE_NAME).parent
