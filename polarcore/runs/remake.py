"""Making reports again from the stores alone, with no footage, cluster or server."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from polarcore.analysis import folder as names
from polarcore.analysis.bundle import write_bundle
from polarcore.analysis.scores import update_scores
from polarcore.errors import InputError, PolarcoreError
from polarcore.runs.folders import hide_damaged_labels, list_own_files
from polarcore.runs.index import update_index
from polarcore.runs.job import Workspace
from polarcore.store.layers import frame_layers
from polarcore.store.lock import locked
from polarcore.store.store import STORE_NAME, Store


def remake_reports(
    folder: Path,
    *,
    figures: str | None = None,
    bundle: Path | None = None,
    tell: Callable[[str], None] = lambda _: None,
    **choices: Any,
) -> Path:
    """Remake the reports of an output folder, or of one session in it, and return the index's path.

    `figures` is "svg" or "pdf", and `choices` are `write_figures`'s. `bundle` is a file for one session's
    report. `tell` hears of each step. A session that fails does not stop the others: its error is raised at the end.
    """
    single = names.is_session(folder)
    sessions = [folder] if single else names.session_folders(folder)
    if not sessions:
        raise InputError(folder, "there are no sessions here. Give the --out folder of `polarcore process`")
    if bundle and len(sessions) > 1:
        raise InputError(folder, f"a bundle holds one session; name it, such as {sessions[0]}")
    errors = []
    for session in sessions:
        try:
            _remake(Store(session / STORE_NAME), figures, choices, bundle, tell)
        except PolarcoreError as error:
            errors.append(str(error))
    out = folder.resolve().parent if single else folder
    update_index(out)
    if errors:
        raise PolarcoreError("\n".join(errors))
    return out / "index.html"


def _remake(
    store: Store, figures: str | None, choices: dict[str, Any], bundle: Path | None, tell: Callable[[str], None]
) -> None:
    store.check_version()
    if bundle and not store.labels():
        raise InputError(store.path.parent, "it has no finished results to bundle")
    if not store.labels():
        return  # The index says what became of it.
    folder = store.path.parent
    with locked(folder):
        work = Workspace(folder=folder, label="")
        list_own_files(work)
        for note in hide_damaged_labels(work):
            tell(note)
        try:
            update_scores(store, _score)
        except PolarcoreError as error:
            tell(f"Not scored: {error}")
        work.run("report")
        for note in work.engine.deliveries.notes:
            tell(note)
        if not store.labels():
            return
        tell(f"Report: {folder / names.PAGE}")
        if figures:
            from polarcore.analysis.paper_figures import write_figures

            tell(f"Figures: {write_figures(store, figures, **choices)}")
        if bundle:
            write_bundle(store, frame_layers, bundle)
            tell(f"Bundle: {bundle} ({bundle.stat().st_size / 1e6:.1f} MB)")


def _score(session: Path, result: Path) -> dict[str, float]:
    from polarcore.simulate.score import score

    return score(session, result)
