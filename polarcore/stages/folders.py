"""Whose output folder is whose: claiming one for a session, and leaving word of a session that has none."""

from contextlib import suppress
from pathlib import Path

from polarcore.errors import InputError
from polarcore.files import remove_folder
from polarcore.session.batch import AMONG_FOOTAGE, identity
from polarcore.session.schema import check_name
from polarcore.stages.blocks import make_key
from polarcore.stages.job import Job
from polarcore.stages.kept import kept_views
from polarcore.store.layout import WORK_FOLDER
from polarcore.store.lock import is_locked
from polarcore.store.status import STATUS_NAME, Status, read_status, write_status
from polarcore.store.store import STORE_NAME, Store

_PATH_KEYS = ("file", "left", "right", "stereo")


def check_folder(job: Job) -> None:
    """Refuse a folder that holds the footage itself, a newer store, or another session's results."""
    if any(source.resolve().is_relative_to(job.folder.resolve()) for source in job.session.sources):
        raise InputError(job.folder, AMONG_FOOTAGE)
    job.store.check_version()
    stored = job.store.attrs()
    if "session" in stored and not _is_same_session(job, stored["session"], stored.get("footage")):
        raise InputError(
            job.session.file,
            f"the name {job.session.name!r} is taken: {job.folder} holds the results of {stored['session']['file']}. "
            "Give this session another `name:` in its session.yaml, or use another --out",
        )
    if kept_views(job.store) and stored["footage"] != [view.fingerprint for view in job.views]:
        raise InputError(
            job.session.file,
            f"{job.folder} keeps the frames of other footage, which may be their only copy. "
            "Give this session another `name:` in its session.yaml, or use another --out",
        )


def _is_same_session(job: Job, stored: dict, footage: list[str] | None) -> bool:
    """The same place; or the same footage, if it has moved or is described alike."""
    before = Path(stored["file"])
    if identity(before) == identity(job.session.file):
        return True
    described = job.session.model_dump(mode="json")
    alike = all(stored.get(key) == value for key, value in described.items() if key not in _PATH_KEYS)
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
