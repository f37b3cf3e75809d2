"""The list of files that we wrote among the user's own. Nothing else is ever replaced or deleted."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from polarcore.engine.stamps import Seal
from polarcore.errors import InputError
from polarcore.files import move_aside, write_text

LIST_NAME = ".delivered.json"
SET_ASIDE = "set-aside"
"""The folder for files of ours that something else has changed. They may be damaged, or somebody's work."""

Origins = list[tuple[str, str | None]]
"""The stages, with their labels, that a file was made from."""

_UNKNOWN = Seal(-1, 0, 0)


class Deliveries:
    """A folder's list. Its user holds the folder's lock.

    Each entry has the file's seal, which is None while it is being written, and its origins.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notes: list[str] = []

    @property
    def is_listed(self) -> bool:
        return self._read() is not None

    def adopt(self, paths: Iterable[Path], *, trusted: bool) -> None:
        """List files that are known to be ours by other means. Untrusted ones will be set aside, not deleted."""
        entries = self._entries()
        new = [path for path in paths if path.is_file() and self._name(path) not in entries]
        if new or not self.is_listed:
            seals = {self._name(path): Seal.of(path) if trusted else _UNKNOWN for path in new}
            self._write(entries | {name: {"seal": seal, "origins": None} for name, seal in seals.items()})

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse paths that hold something of the user's."""
        entries = self._entries()
        for path in paths:
            if os.path.lexists(path) and self._name(path) not in entries:
                raise InputError(
                    path, "polarcore did not write this, and will not replace it. Move it, or use another --out"
                )

    def lists(self, path: Path) -> bool:
        return self._name(path) in self._entries()

    def are_intact(self, paths: Iterable[Path]) -> bool:
        return all((seal := self._seal(self._entries().get(self._name(path)))) and seal.fits(path) for path in paths)

    @contextmanager
    def writing(self, paths: Iterable[Path], origins: Mapping[Path, Origins] | None = None) -> Iterator[None]:
        """List the paths before the body writes them, and seal them after it."""
        self.check(paths := list(paths))
        entries = self._entries()
        for path in paths:
            self._rescue(path, before := entries.get(self._name(path), {}))
            entries[self._name(path)] = {"seal": None, "origins": (origins or {}).get(path, before.get("origins"))}
        self._write(entries)
        try:
            yield
        finally:
            for path in paths:
                if path.is_file():
                    entries[self._name(path)]["seal"] = Seal.of(path)
                else:
                    del entries[self._name(path)]
            self._write(entries)

    def withdraw(self, is_stale: Callable[[Path, Origins | None], bool]) -> None:
        """Delete listed files. Origins are None where they are not known."""
        entries = self._entries()
        stale = [name for name, entry in entries.items() if is_stale(self.folder / name, entry["origins"])]
        for name in stale:
            self._rescue(path := self.folder / name, entries.pop(name))
            path.unlink(missing_ok=True)
            with suppress(OSError):  # A subfolder goes with its last file.
                path.parent.rmdir()
        if stale:
            self._write(entries)

    def disown(self, path: Path) -> None:
        """Take a file off the list, as the user's from now on."""
        self._write({name: entry for name, entry in self._entries().items() if name != self._name(path)})

    def _rescue(self, path: Path, entry: dict[str, Any]) -> None:
        if (seal := self._seal(entry)) and path.exists() and path.stat().st_size and not seal.fits(path):
            kept = move_aside(path, self.folder / SET_ASIDE / self._name(path))
            self.notes.append(f"{path} was no longer as polarcore wrote it, and was moved to {kept}.")

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.folder))

    @staticmethod
    def _seal(entry: dict[str, Any] | None) -> Seal | None:
        return Seal(*entry["seal"]) if entry and entry["seal"] else None

    def _entries(self) -> dict[str, Any]:
        return self._read() or {}

    def _read(self) -> dict[str, Any] | None:
        try:
            return json.loads((self.folder / LIST_NAME).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def _write(self, entries: dict[str, Any]) -> None:
        write_text(self.folder / LIST_NAME, json.dumps(entries))
