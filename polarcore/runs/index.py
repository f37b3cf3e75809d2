"""The files at the top of an output folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from polarcore.analysis.index import write_index
from polarcore.engine.deliveries import Deliveries
from polarcore.runs.table import TABLE_NAME, write_table

_SIGNS = {"index.html": b"<title>All sessions \xc2\xb7 polarcore", "index.csv": b"session,verdict,label,flicker,"}
"""How the index is known in a folder of format 1, which has no list of our files."""


def update_index(out: Path, notes: list[str] | None = None) -> list[dict[str, Any]]:
    """Write the index and the table of results, and return the index's rows. A user's file in their way is refused."""
    with top_files(out) as deliveries, deliveries.writing(out / name for name in (*_SIGNS, TABLE_NAME)):
        (notes if notes is not None else []).extend(deliveries.notes)
        write_table(out)
        return write_index(out)


def check_index(out: Path) -> None:
    """Refuse what `update_index` would, writing nothing."""
    Deliveries(out).check({out / name for name in (*_SIGNS, TABLE_NAME)} - {*_from_format_1(out)})


@contextmanager
def top_files(out: Path) -> Iterator[Deliveries]:
    """The folder's list, locked. Two runs into one folder could otherwise each leave out what the other has done."""
    with FileLock(out / ".delivered.lock"):
        (deliveries := Deliveries(out)).adopt(_from_format_1(out), trusted=True)
        yield deliveries


def _from_format_1(out: Path) -> list[Path]:
    if Deliveries(out).is_listed:
        return []
    heads = {path: path.read_bytes()[:500] for name in _SIGNS if (path := out / name).is_file()}
    return [path for path, head in heads.items() if _SIGNS[path.name] in head or head == b"session\r\n"]
