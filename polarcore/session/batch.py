"""Finding the sessions that the user means: one by one, a folder of them, or a manifest with shared defaults."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from polarcore.errors import InputError
from polarcore.session.load import SESSION_FILES, is_recording, is_session_folder, load_session
from polarcore.session.schema import FOOTAGE_KEYS, SessionFile
from polarcore.session.typed import MAX_BYTES, RelativePath, Typed, plain_key, read_model, read_yaml

MANIFEST_FILES = ("manifest.yaml", "manifest.yml")
AMONG_FOOTAGE = "the results would go into the folder that holds the footage; choose another --out"
_IGNORED = (".", "__MACOSX", "lost+found")
_OWN_KEYS = ("calibration", "see_through", "lenses", "fps", "drift")  # that other programs' defaults will not have


def _check_shareable(defaults: SessionFile) -> SessionFile:
    if own := defaults.model_fields_set & {"name", "corrections", *FOOTAGE_KEYS}:
        raise ValueError(f"{', '.join(sorted(own))} cannot be shared; put it in the session's own file")
    return defaults


class Manifest(Typed):
    """Sessions, and values for the keys that they leave out. Without `sessions`, all those beside the file."""

    defaults: Annotated[SessionFile, AfterValidator(_check_shareable)] = SessionFile.model_validate({})
    sessions: Annotated[
        tuple[RelativePath, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
    ] = ()


@dataclass(frozen=True)
class Entry:
    """A session that has been named but not read yet, so that a faulty one can fail alone."""

    path: Path
    defaults: SessionFile | None = None
    error: InputError | None = None  # in a manifest that applies to it


def find_sessions(path: Path | str, *, skip: Path | None = None) -> list[Entry]:
    """Every session that a path names or holds, each once. `skip` is a folder not to search, such as the output."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (unlike resolve, it keeps a link's name)
    try:
        search = _Search(skip, _inherited(path) if path.exists() else None)
    except InputError as error:
        search = _Search(skip, error=error)
    return _unique(search.expand(path))


def require_sessions(paths: Iterable[Path | str], *, skip: Path | None = None) -> list[Entry]:
    """As `find_sessions`, for paths that were typed: one that holds no session fails as a faulty session does."""
    entries = [entry for path in paths for entry in find_sessions(path, skip=skip) or [Entry(Path(path).absolute())]]
    for entry in entries:
        if skip and identity(entry.path).parent == skip.resolve() and name_of(entry.path) == identity(entry.path).name:
            raise InputError(identity(entry.path), AMONG_FOOTAGE)
    return _unique(entries)


def name_of(path: Path) -> str:
    """A session's name, or the one that it would have by default if its file cannot be read."""
    with suppress(InputError, OSError):
        return load_session(path, need_footage=False).name
    if path.is_dir():
        return path.name
    return path.parent.name if path.name.lower() in SESSION_FILES else path.stem


def _inherited(path: Path) -> SessionFile | None:
    """The defaults of the manifests above a path, so that a session gives the same result alone as in its batch."""
    defaults = None
    for folder in reversed((path.parent if _is_manifest(path) else path).parents):
        if (
            (file := _manifest_in(folder))
            and _is_ours(file)
            and any(_resembles(key, ["defaults"]) for key in read_yaml(file))
        ):
            manifest = read_model(file, Manifest)
            if any(identity(path).is_relative_to(identity(listed)) for listed in manifest.sessions or [path]):
                defaults = manifest.defaults.with_defaults(defaults)
    return defaults


def _is_ours(manifest: Path) -> bool:
    """Other programs have manifests too. Ours names a key of ours, and can be told by that even if it is broken."""
    try:
        keys = {plain_key(key): value for key, value in read_yaml(manifest).items()}
    except InputError:
        with suppress(OSError):
            text = manifest.read_bytes()[:MAX_BYTES].replace(b"\0", b"").decode("ascii", "ignore").lower()
            words = set(re.findall(r"^\s*(\w+)\s*:", text, re.M))
            return "sessions" in words or ("defaults" in words and not words.isdisjoint(SessionFile.model_fields))
        return False
    shared = defaults if isinstance(defaults := keys.get("defaults"), dict) else {}
    if "sessions" in keys or any(_resembles(key, _OWN_KEYS) for key in shared):
        return True
    is_alike = not shared or any(_resembles(key, SessionFile.model_fields) for key in shared)
    return is_alike and all(_resembles(key, Manifest.model_fields) for key in keys)


def _resembles(key: object, known: Iterable[str]) -> bool:
    return bool(get_close_matches(plain_key(key), known, 1, cutoff=0.8))


def _unique(entries: Iterable[Entry]) -> list[Entry]:
    first: dict[Path, Entry] = {}
    for entry in entries:
        first.setdefault(identity(entry.path), entry)
    return list(first.values())


def identity(path: Path) -> Path:
    """What is the same for all ways of naming a session: its folder, its session.yaml, a link to either."""
    return (path.parent if path.name.lower() in SESSION_FILES else path).resolve()


@dataclass(frozen=True)
class _Search:
    """A walk down through folders, with what the manifests on the way have said."""

    skip: Path | None
    defaults: SessionFile | None = None
    followed: tuple[Path, ...] = ()  # manifests, since one may list a folder that it lies in
    error: InputError | None = None  # in one of those, which fails the sessions below it and no others

    def expand(self, path: Path) -> Iterator[Entry]:
        if _is_manifest(path):
            yield from self._follow(path)
        elif not path.is_dir() or _is_session(path):
            yield Entry(Path(os.path.normpath(path)), self.defaults, self.error)
        elif (manifest := _manifest_in(path)) and _is_ours(manifest):
            try:
                yield from list(self._follow(manifest))
            except InputError as error:
                yield from replace(self, error=error)._look_inside(path) or [Entry(path, self.defaults, error)]
        else:
            yield from self._look_inside(path)

    def _follow(self, path: Path) -> Iterator[Entry]:
        if path.resolve() in self.followed:
            yield from self._look_inside(path.parent)
            return
        manifest = read_model(path, Manifest)
        defaults, followed = manifest.defaults.with_defaults(self.defaults), (*self.followed, path.resolve())
        below = replace(self, defaults=defaults, followed=followed)
        for listed in manifest.sessions or [path.parent]:
            if _is_manifest(listed):
                raise InputError(path, f"sessions: {listed.name} is a manifest; name both on the command line")
            # Another manifest beside this one is an alternative to it, not a part of it.
            is_own_folder = listed == path.parent and not _is_session(listed)
            yield from below._look_inside(listed) if is_own_folder else below.expand(listed)

    def _look_inside(self, folder: Path) -> list[Entry]:
        children = sorted(child for child in folder.iterdir() if not child.name.startswith(_IGNORED))
        found: list[Entry] = []
        for child in children:
            if child.is_dir() and not _is_off_limits(child, self.skip):
                found += self.expand(child)
            elif _is_yaml(child) and child.name.lower() not in MANIFEST_FILES and _is_session_file(child):
                found.append(Entry(child, self.defaults, self.error))
        # Videos under other names are a session that lacks its file: better a failure than silence.
        if not found and any(map(is_recording, children)):
            found.append(Entry(folder, self.defaults, self.error))
        return found


def _is_session(folder: Path) -> bool:
    try:
        return is_session_folder(folder)
    except OSError:
        return True  # Loading it will say why it cannot be read.


def _is_off_limits(folder: Path, skip: Path | None) -> bool:
    """Results, whose videos are also called left and right, and links that lead back up."""
    real = folder.resolve()
    leads_up = any(parent.resolve().is_relative_to(real) for parent in folder.parents)
    holds_results = os.path.exists(folder / "session.zarr")  # noqa: PTH110 (this one never raises)
    return leads_up or holds_results or (skip is not None and real == skip.resolve())


def _manifest_in(folder: Path) -> Path | None:
    try:
        return min((entry for entry in folder.iterdir() if entry.name.lower() in MANIFEST_FILES), default=None)
    except OSError:
        return None  # A folder further up may be one that cannot be listed.


def _is_manifest(path: Path) -> bool:
    if not _is_yaml(path) or path.name.lower() in SESSION_FILES:
        return False
    try:
        return path.name.lower() in MANIFEST_FILES or any(
            plain_key(key) in Manifest.model_fields for key in read_yaml(path)
        )
    except InputError:
        return False


def _is_session_file(path: Path) -> bool:
    try:
        # A calibration file has `left` and `right` too, but as blocks.
        return any(isinstance(value, str) and plain_key(key) in FOOTAGE_KEYS for key, value in read_yaml(path).items())
    except InputError:
        return True  # It may be one, and loading it will report the fault.


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and path.is_file()
