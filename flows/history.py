"""Where our own Prefect server keeps its runs and its password: a folder that only its owner can open."""

import os
import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from polarcore.files import atomic, move_aside, write_text


@dataclass(frozen=True)
class History:
    folder: Path

    @staticmethod
    def of(out: Path) -> "History":
        """That of an output folder. If it is another user's, the runs are not kept."""
        folder = out / ".prefect"
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with suppress(PermissionError):
            folder.chmod(0o700)
        status = folder.stat()
        is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
        return History(folder if is_private else Path(tempfile.mkdtemp(prefix="polarcore-prefect-")))

    @property
    def password_file(self) -> Path:
        return self.folder / "password"

    def password(self) -> str:
        """As user:secret, which is what Prefect's UI asks for."""
        with FileLock(self.folder / "lock"):
            if not self.password_file.exists() or b":" not in self.password_file.read_bytes():
                write_text(self.password_file, f"polarcore:{secrets.token_urlsafe(24)}\n")
            return self.password_file.read_text(encoding="utf-8").strip()

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Around a server's start. Prefect takes four seconds over a new database, so we keep an empty one of its."""
        database = self.folder / "prefect.db"
        cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
        empty = cache / "polarcore" / f"prefect-{version('prefect')}.db"
        with FileLock(self.folder / "lock"):
            if database.exists() and not _opens(database):  # A lost history must not stop the work.
                for file in self.folder.glob(f"{database.name}*"):
                    move_aside(file, self.folder / "damaged" / file.name)
            if (is_new := not database.exists()) and _opens(empty):
                with atomic(database) as temporary:
                    shutil.copyfile(empty, temporary)
                is_new = False
            yield
            if is_new:
                with (
                    suppress(OSError, sqlite3.Error),
                    atomic(empty) as temporary,
                    closing(sqlite3.connect(database)) as made,
                ):
                    made.execute("VACUUM INTO ?", [str(temporary)])


def _opens(database: Path) -> bool:
    if os.path.isfile(database):  # noqa: PTH113 (never raises)
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as connection:
            return bool(connection.execute("SELECT * FROM alembic_version").fetchall())
    return False
