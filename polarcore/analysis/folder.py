"""Where reports lie in an output folder."""

from pathlib import Path

from polarcore.errors import InputError
from polarcore.store.status import STATUS_NAME
from polarcore.store.store import STORE_NAME, Store

PAGE = "report.html"
FILES = "report_files"
SUMMARY = f"{FILES}/summary.json"
SCORES = f"{FILES}/scores.json"
SOURCE_CLIPS = (f"{FILES}/left.mp4", f"{FILES}/right.mp4")


def session_folders(out: Path) -> list[Path]:
    """The sessions in an output folder, failed ones included, by name."""
    if not out.is_dir():
        raise InputError(out, "there is no such folder")
    return sorted(folder for folder in out.iterdir() if is_session(folder))


def is_session(folder: Path) -> bool:
    return (folder / STATUS_NAME).is_file() or (folder / STORE_NAME).is_dir()


def finished_stores(folder: Path) -> list[Store]:
    """The stores with results in an output folder, or in one session's folder."""
    stores = [Store(own / STORE_NAME) for own in ([folder] if is_session(folder) else session_folders(folder))]
    for store in stores:
        store.check_version()
    if not (finished := [store for store in stores if store.labels()]):
        raise InputError(folder, "there are no results here. Give the --out folder of `polarcore process`")
    return finished


def stores_by_name(*folders: Path | str) -> dict[str, Store]:
    """The stores with results in several such folders, each once. Two sessions of one name are refused."""
    stores: dict[str, Store] = {}
    for store in (store for folder in folders for store in finished_stores(Path(folder))):
        first = stores.setdefault(store.attrs()["name"], store)
        if not first.path.samefile(store.path):
            cause = f"has the same name as {first.path.parent}. Take one at a time, or give one another `name:`"
            raise InputError(store.path.parent, cause)
    return stores
