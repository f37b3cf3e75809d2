"""Freeing the space of a label, or of kept frames."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from polarcore.analysis import folder as names
from polarcore.errors import InputError, PolarcoreError
from polarcore.files import remove_folder
from polarcore.runs.folders import hide_damaged_labels, list_own_files
from polarcore.runs.index import check_index, update_index
from polarcore.runs.job import Workspace
from polarcore.session.views import open_sources
from polarcore.store import layout
from polarcore.store.kept import KEPT_NAME, KeptView, kept_views, places_for
from polarcore.store.lock import locked
from polarcore.store.status import read_status, write_status
from polarcore.store.store import STORE_NAME, Store
from polarcore.store.upgrade import EARLIER, is_format_1

Tell = Callable[[str], None]


def remove(folder: Path, labels: Sequence[str], *, kept_frames: bool = False, tell: Tell = lambda _: None) -> None:
    """From one session's output folder, or from all in an output folder. A session that fails stops no other."""
    folder = folder.resolve()
    out, sessions = (folder.parent, [folder]) if names.is_session(folder) else (folder, names.session_folders(folder))
    held = {session: _labels_in(session) for session in sessions}
    known = sorted({label for own in held.values() for label in own})
    if missing := [label for label in labels if label not in known]:
        raise InputError(folder, f"there is no label {missing[0]!r} here; there is: {', '.join(known) or 'none'}")
    check_index(out)
    errors = []
    for session in sessions:
        try:
            Store(session / STORE_NAME).check_version()
            with locked(session):
                before = _size(session)
                if own := [label for label in labels if label in held[session]]:
                    _remove_labels(session, own, tell)
                if (kept_frames and _remove_kept_frames(session)) or own:
                    tell(f"{session.name}: {max(before - _size(session), 0) / 1e6:,.1f} MB freed")
        except PolarcoreError as error:
            errors.append(str(error))
    update_index(out)
    if errors:
        raise PolarcoreError("\n".join(errors))


def _labels_in(session: Path) -> set[str]:
    status = read_status(session)
    failed = [status.label] if status and status.state in ("failed", "interrupted") else []
    stores = (Store(folder / STORE_NAME) for folder in (session, session / EARLIER))
    return {*failed, *(label for store in stores for label in store.labels(unfinished=True))}


def _remove_labels(session: Path, labels: list[str], tell: Tell) -> None:
    for work in (Workspace(folder=folder, label=label) for folder in (session / EARLIER, session) for label in labels):
        if work.label in work.store.labels(unfinished=True):
            _remove_label(work, tell)
    work = Workspace(folder=session, label="")
    if (status := read_status(session)) and status.label in labels:
        if standing := work.store.labels():
            write_status(session, replace(status, state="finished", label=standing[0], error=None))
        elif status.state != "finished":
            write_status(session, replace(status, state="finished", error=None))
    if work.store.labels():
        for note in hide_damaged_labels(work):
            tell(note)
        work.run("report")


def _remove_label(work: Workspace, tell: Tell) -> None:
    list_own_files(work)
    work.hide(work.label)
    is_last, own = not work.store.labels(), work.folder / work.label
    shared = {work.folder / name for name in (names.PAGE, names.SUMMARY, *(names.SOURCE_CLIPS if is_last else ()))}
    work.engine.deliveries.withdraw(lambda path, _: path.parent == own or path in shared)
    remove_folder(work.scratch)
    for group in (layout.measures(work.label), layout.result(work.label)):
        work.store.remove(group)
    for note in work.engine.deliveries.notes:
        tell(note)
    if own.exists():
        tell(f"{own} stays, with files that polarcore did not write.")


def _remove_kept_frames(session: Path) -> bool:
    """Only while the footage is there and the same."""
    work = Workspace(folder=session, label="")
    if not kept_views(session):
        return False
    if is_format_1(work.store):
        raise InputError(session, "these frames are part of an earlier release's store. Run `polarcore process` first")
    try:
        places_for(session, open_sources(work.store.attrs()["session"]))
    except (InputError, KeyError):
        cause = (
            "the footage is gone or has changed, so this may be its only copy. To lose it, delete this folder yourself"
        )
        raise InputError(session / KEPT_NAME, cause) from None
    remove_folder(work.engine.records.path("keep", "_").parent)
    for name in layout.VIEWS:
        KeptView(session, name).remove()
    with suppress(OSError):
        (session / KEPT_NAME).rmdir()
    work.store.set_attrs(keep_frames=False)
    return True


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
