"""Rankings collected on paper: the playlists and form to collect them with, and reading the filled form back."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from polarcore.analysis.tables import write_csv
from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.session.typed import MAX_PROBLEMS, plain_key
from polarcore.study.database import Records, Trial, transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.plan import PANELS, PLACES, participant_name

MAX_BYTES = 100_000_000
_COLUMNS = ("participant", "trial", *PLACES)


class Imported(NamedTuple):
    added: int
    known: int
    blank: int


def write_forms(folder: StudyFolder, trials: Sequence[Trial]) -> None:
    """A blank form to copy and fill in, and each participant's videos in order for an ordinary player."""
    rows = [(t.participant, t.number, t.mode, t.video, "", "", "") for t in trials if t.counts]
    blank = folder.paper / "blank-form.csv"
    # Someone may have typed straight into the blank form.
    if not _holds_rankings(blank):
        write_csv(blank, ("participant", "trial", "mode", "video", *PLACES), rows)
    for stale in folder.paper.glob("P[0-9]*.m3u"):
        stale.unlink()
    for name, own in groupby(trials, lambda trial: trial.participant):
        write_text(folder.paper / f"{name}.m3u", "#EXTM3U\n" + "".join(map(_playlist_entry, own)))


def import_rankings(folder: StudyFolder, path: Path) -> Imported:
    """Add every ranking in a filled form or, if any row has a problem, none."""
    rows = _read_rows(path)
    filled = [(line, row) for line, row in rows if any(row[place] for place in PLACES)]
    if not filled:
        raise InputError(path, "it holds no ranking: fill in best, middle and worst with the letters A, B and C")
    with transaction(folder.database, write=True) as records:
        trials = {(trial.participant, trial.number): trial for trial in records.all_trials()}
        added, problems = 0, []
        for line, row in filled:
            try:
                added += _add(records, trials, row)
            except ValueError as error:
                problems.append(f"line {line}: {error}")
        if problems:
            raise InputError(path, *problems[:MAX_PROBLEMS], f"nothing was imported; rows to mend: {len(problems)}")
    return Imported(added, len(filled) - added, len(rows) - len(filled))


def _playlist_entry(trial: Trial) -> str:
    title = f"Trial {trial.number}" if trial.counts else "Practice"
    return f"#EXTINF:-1,{title} ({trial.mode.upper()})\n../videos/{trial.video}.mp4\n"


def _holds_rankings(path: Path) -> bool:
    try:
        return any(row[place] for _, row in _read_rows(path) for place in PLACES)
    except InputError:
        return path.exists()


def _add(records: Records, trials: dict[tuple[str, int], Trial], row: dict[str, str]) -> bool:
    """Whether the row was new."""
    name, number = participant_name(_number(row, "participant") - 1), _number(row, "trial")
    if (trial := trials.get((name, number))) is None:
        raise ValueError(f"the study has no trial {number} for participant {row['participant']}")
    if (video := row.get("video", "").lower()) and video != trial.video:
        raise ValueError(f"trial {number} of {name} is not video {video}; is this the form of another study?")
    letters = [row[place].upper() for place in PLACES]
    if sorted(letters) != list(PANELS):
        raise ValueError(f"best, middle and worst must be A, B and C, once each, not {', '.join(map(repr, letters))}")
    ranking = "".join(letters)
    if trial.ranking not in (None, ranking):
        raise ValueError(f"{name} has already ranked trial {number} as {trial.ranking}, not {ranking}")
    trials[name, number] = trial._replace(ranking=ranking, source="paper")
    records.answer(trials[name, number])
    return trial.ranking is None


def _number(row: dict[str, str], column: str) -> int:
    if match := re.fullmatch(r"(?:[Pp] ?)?(\d{1,9})(?:[.,]0{1,2})?", row[column]):
        return int(match[1])
    raise ValueError(f"{row[column]!r} is not a {column} number")


def _read_rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Line numbers and cells by column, for the rows below the header that hold anything."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"larger than the {MAX_BYTES // 10**6} MB limit for a form")
        # The cells that matter are ASCII, so notes in another encoding do no harm.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        rows = next(filter(None, (list(_below_header(text, delimiter)) for delimiter in ",;\t")), None)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    except csv.Error as error:
        raise InputError(path, f"not a CSV file that can be read: {error}") from error
    if rows is None:
        raise InputError(path, f"expected rows under the columns {', '.join(_COLUMNS)}, saved as CSV UTF-8")
    return rows


def _below_header(text: str, delimiter: str) -> Iterator[tuple[int, dict[str, str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    header: list[str] = []
    for cells in reader:
        if set(_COLUMNS) <= set(names := [plain_key(cell) for cell in cells]):
            header = names
            if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
                raise csv.Error(f"it has two columns named {repeated[0]}")
        elif header and any(cell.strip() for cell in cells):
            row = dict.fromkeys(header, "") | dict(zip(header, map(str.strip, cells), strict=False))
            yield reader.line_num, row
