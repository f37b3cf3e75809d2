"""Participants, their trials and their answers, in SQLite. Nothing here says what a panel shows."""

import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from polarcore.errors import InputError
from polarcore.study.plan import PRACTICE

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS texts (name TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS participants (
    name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE, consented_at TEXT,
    glasses_tries INTEGER NOT NULL DEFAULT 0, glasses_streak INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS trials (
    participant TEXT NOT NULL REFERENCES participants, number INTEGER NOT NULL, mode TEXT NOT NULL,
    video TEXT NOT NULL, PRIMARY KEY (participant, number));
CREATE TABLE IF NOT EXISTS answers (
    participant TEXT NOT NULL, number INTEGER NOT NULL, ranking TEXT NOT NULL, source TEXT NOT NULL,
    seconds REAL, viewings INTEGER, video_width INTEGER, received_at TEXT NOT NULL,
    PRIMARY KEY (participant, number), FOREIGN KEY (participant, number) REFERENCES trials);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Participant(NamedTuple):
    name: str
    token: str
    consented_at: str | None
    glasses_tries: int
    glasses_streak: int


class Trial(NamedTuple):
    """A planned trial with its answer, if it has one."""

    participant: str
    number: int
    mode: str
    video: str
    ranking: str | None = None  # the panels from best to worst, such as "BAC"
    source: str | None = None  # "page" or "paper"
    seconds: float | None = None
    viewings: int | None = None
    video_width: int | None = None
    received_at: str | None = None

    @property
    def counts(self) -> bool:
        return self.number != PRACTICE


class Records:
    """What can be read and written within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def texts(self) -> dict[str, str]:
        # A study that was made before the question could be chosen has always asked this one.
        return {"question": "Which version do you like best?"} | dict(self._run("SELECT name, text FROM texts"))

    def participants(self) -> list[Participant]:
        return [Participant(*row) for row in self._run("SELECT * FROM participants ORDER BY rowid")]

    def participant(self, token: str) -> Participant | None:
        row = self._run("SELECT * FROM participants WHERE token = ?", (token,)).fetchone()
        return row and Participant(*row)

    def trials(self, participant: str) -> list[Trial]:
        """In order, so that a trial's number is its index."""
        query = "SELECT * FROM trials LEFT JOIN answers USING (participant, number) WHERE participant = ? ORDER BY 2"
        return [Trial(*row) for row in self._run(query, (participant,))]

    def all_trials(self) -> list[Trial]:
        return [trial for participant in self.participants() for trial in self.trials(participant.name)]

    def has_answers(self) -> bool:
        return self._run("SELECT 1 FROM answers").fetchone() is not None

    def reset(self, texts: Mapping[str, str], keep: Sequence[str]) -> None:
        """Start another design, keeping the links of those named. The database refuses once it holds an answer."""
        self._run("DELETE FROM trials")
        self._run("UPDATE participants SET consented_at = NULL, glasses_tries = 0, glasses_streak = 0")
        for name in {participant.name for participant in self.participants()}.difference(keep):
            self._run("DELETE FROM participants WHERE name = ?", (name,))
        for item in texts.items():
            self._run("REPLACE INTO texts VALUES (?, ?)", item)

    def enrol(self, name: str, trials: Sequence[Trial]) -> None:
        """Add a participant and their trials. One who is already there keeps their own."""
        self._run("INSERT OR IGNORE INTO participants (name, token) VALUES (?, ?)", (name, secrets.token_hex(16)))
        for trial in trials:
            self._run("INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?)", trial[:4])

    def consent(self, name: str) -> None:
        self._run("UPDATE participants SET consented_at = coalesce(consented_at, ?) WHERE name = ?", (_now(), name))

    def try_glasses(self, name: str, *, correct: bool) -> None:
        change = "glasses_tries = glasses_tries + 1, glasses_streak = (glasses_streak + 1) * ?"
        self._run(f"UPDATE participants SET {change} WHERE name = ?", (correct, name))

    def answer(self, trial: Trial) -> None:
        """Keep a trial's first answer and ignore any later one."""
        row = (trial.participant, trial.number, *trial[4:-1], _now())
        self._run("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row)


def create_database(path: Path) -> None:
    """Make the tables, unless they are there."""
    with _connect(path) as connection:
        connection.executescript(_SCHEMA)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[Records]:
    """All or nothing, and on the disk by the time the block ends."""
    if not path.is_file():
        raise InputError(path.parent, f"not a study: it has no {path.name}; make one with `polarcore study make`")
    with _connect(path) as connection, connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield Records(connection)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(path, "written by a newer polarcore; upgrade to open it")
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA")
            yield connection
    except sqlite3.Error as error:
        raise InputError(path, str(error)) from error


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
