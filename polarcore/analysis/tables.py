"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path

from polarcore.files import atomic

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV. None and NaN become empty cells, and text that would run as a formula gets a leading `'`."""
    with (
        atomic(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if value != value else value
