"""Whose output folder is whose: claiming one for a session, and leaving word of a session that has none."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from polarcore.analysis.folder import SOURCE_CLIPS
from polarcore.engine.keys import make_key
from polarcore.engine.records import WORK_FOLDER
from polarcore.engine.stamps import Seal
from polarcore.errors import InputError
from polarcore.files import remove_folder
from polarcore.methods.registry import ADDED
from polarcore.runs.job import Job, Workspace
from polarcore.session.batch import AMONG_FOOTAGE, identity
from polarcore.session.schema import check_name
from polarcore.stages.report import TABLES, pages
from polarcore.store import layout
from polarcore.store.kept import places_for
from polarcore.store.lock import is_locked
from polarcore.store.status import STATUS_NAME, Status, read_status, write_status
from polarcore.store.store import STORE_NAME, Store
from polarcore.store.upgrade import is_format_1

_PATH_KEYS = ("file", "left", "right", "stereo")


def check_folder(job: Job) -> None:
    """Refuse a folder that holds the footage itself, a newer store, or anything in our way that is not ours."""
    if any(source.resolve().is_relative_to(job.folder.resolve()) for source in job.session.sources):
        raise InputError(job.folder, AMONG_FOOTAGE)
    job.store.check_version()
    videos = [f"{name}.mp4" for name in (*layout.VIEWS, job.stereo) if name]
    wanted = {*_delivered(job, []), *(job.folder / job.label / name for name in (*videos, *TABLES))}
    if not job.engine.deliveries.is_listed:
        if "format_version" in job.store.attrs() or is_format_1(job.store):
            wanted -= {*_delivered(job, job.store.labels(unfinished=True))}
        else:
            wanted |= {job.store.path} if read_status(job.folder) else {job.store.path, job.folder / STATUS_NAME}
    job.engine.deliveries.check(sorted(wanted))
    if job.store.attrs(layout.result(job.label)).get("method") == ADDED:
        cause = "this label holds videos that were added. Choose another --label, or `polarcore remove` it first"
        raise InputError(job.folder / job.label, cause)
    stored, status = job.store.attrs(), read_status(job.folder)
    if not stored and status and job.store.path.exists():  # The store's own word is lost.
        stored = {"session": {"file": status.session}}
    if "session" in stored and not _is_same_session(job, stored["session"], stored.get("footage")):
        raise InputError(
            job.session.file,
            f"the name {job.session.name!r} is taken: {job.folder} holds the results of {stored['session']['file']}. "
            "Give this session another `name:` in its session.yaml, or use another --out",
        )
    places_for(job.folder, job.views)


def list_own_files(work: Workspace) -> None:
    """Start the folder's list of our files. Format 1 has none, and a copy may have left it behind."""
    if not work.engine.deliveries.is_listed:
        labels = work.store.labels(unfinished=True)
        work.engine.deliveries.adopt(_delivered(work, labels) if labels else [], trusted=is_format_1(work.store))


def hide_damaged_labels(work: Workspace, but: Collection[str] = ()) -> list[str]:
    """Take labels out of the reports whose data or videos are no longer as we wrote them. Returns a note for each."""
    notes, engine = [], work.engine
    for label in sorted(set(work.store.labels()).difference(but)):
        stages = (engine.records.of_stage(stage.name, label) for stage in work.stages if stage.per_label)
        marks = [mark for steps in stages for step, own in steps.items() if not step.endswith(".parts") for mark in own]
        videos = [path for path in (work.folder / label).glob("*.mp4") if engine.deliveries.lists(path)]
        seals = work.store.attrs(layout.result(label)).get("videos", ())  # of added ones, which may be the user's own
        added = (
            Seal(*seal).fits(work.folder / label / f"{side}.mp4")
            for side, seal in zip(layout.VIEWS, seals, strict=False)
        )
        if not (
            all(mark.is_intact(work.folder) for mark in marks) and engine.deliveries.are_intact(videos) and all(added)
        ):
            work.store.set_attrs(layout.result(label), complete=False)
            notes.append(
                f"The results or videos of {label!r} are no longer as polarcore wrote them, and are left out. Process "
                "with that label's options to mend them. Videos made elsewhere come in by `polarcore add`."
            )
    return notes


def _delivered(work: Workspace, labels: list[str]) -> list[Path]:
    own = (f"{label}/{name}" for label in labels for name in layout.LABEL_FILES)
    return [*pages(work.store), *(work.folder / name for name in (*SOURCE_CLIPS, *own))]


def _is_same_session(job: Job, stored: dict, footage: list[str] | None) -> bool:
    """The same place; or the same footage, if it has moved or is described alike."""
    before = Path(stored["file"])
    if identity(before) == identity(job.session.file):
        return True
    described = job.session.model_dump(mode="json")
    alike = all(stored.get(key) == value for key, value in described.items() if key not in _PATH_KEYS)
    if footage is None:
        return not before.exists()
    return footage == [view.fingerprint for view in job.views] and (alike or not before.exists())


def record_failure(out: Path, status: Status) -> None:
    """Leave word, for the index, of a session that could not claim its folder. No other result is touched."""
    with suppress(OSError):  # The disk may be the trouble, and the user is told directly as well.
        own = [folder for folder in _folders_of(out, Path(status.session)) if _may_write(folder)]
        own.sort(key=lambda folder: folder.name != status.name)  # A session that was renamed has several.
        write_status(own[0] if own else _free_folder(out, status), status)


def forget_failures(out: Path, session: Path, *, keep: Path) -> None:
    """Remove what `record_failure` left for a session that now has a folder."""
    for folder in _folders_of(out, session):
        if not folder.samefile(keep) and {entry.name for entry in folder.iterdir()} <= {STATUS_NAME, WORK_FOLDER}:
            remove_folder(folder)


def _folders_of(out: Path, session: Path) -> list[Path]:
    statuses = {file.parent: read_status(file.parent) for file in sorted(out.glob(f"*/{STATUS_NAME}"))}
    wanted = identity(session)
    return [folder for folder, status in statuses.items() if status and identity(Path(status.session)) == wanted]


def _may_write(folder: Path) -> bool:
    try:
        Store(folder / STORE_NAME).check_version()
    except InputError:
        return False
    return not is_locked(folder)


def _free_folder(out: Path, status: Status) -> Path:
    try:
        name = check_name(status.name)
    except ValueError:
        name = "session"
    return out / (f"{name} (refused {make_key(status.session)[:6]})" if (out / name).exists() else name)
