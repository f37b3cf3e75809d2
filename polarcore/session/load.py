"""From what the user named to a Session. Nothing here opens the footage."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from polarcore.errors import InputError
from polarcore.media.kinds import has_usual_video_name, is_image, is_video, may_be_recording
from polarcore.session.schema import FOOTAGE_KEYS, SIDES, Session, SessionFile, check_name
from polarcore.session.typed import read_yaml, validate

_UNREADABLE, _STILL, _OTHER_VIDEO, _USUAL = range(1, 5)
SESSION_FILES = ("session.yaml", "session.yml")
_IF_STACKED = (
    "if {name} holds both views, write `stereo: {name}` and `layout: side-by-side` (or top-bottom) in session.yaml"
)


def load_session(
    path: Path | str, defaults: Mapping[str, Any] | SessionFile | None = None, *, need_footage: bool = True
) -> Session:
    """Read a session file, a folder that holds one, or a folder with just `left.*` and `right.*`.

    `defaults` fill in keys that the session leaves out; their tags are merged with its own.
    Without `need_footage` the files need not exist, as when a store has kept their frames.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (unlike resolve, it keeps a link's name and folder)
    file = find_session_file(path)
    folder = file.parent if file else path
    own = validate(read_yaml(file), SessionFile, file, need_footage=need_footage) if file else SessionFile()
    shared = defaults if isinstance(defaults, SessionFile) else validate(defaults or {}, SessionFile, folder / "_")
    values: dict[str, Any] = own.with_defaults(shared).given() | {"file": file or folder}
    if need_footage and not values.keys() & FOOTAGE_KEYS:
        values |= find_footage(folder)
    values.setdefault("name", folder.name)
    session = Session.model_construct(**values)
    if problems := [*key_problems(session), *(footage_problems(session) if need_footage else ())]:
        raise InputError(session.file, *problems)
    return session


def is_session_folder(folder: Path) -> bool:
    """Whether a folder is meant as one session, even a faulty one."""
    return folder.is_dir() and any(
        entry.name.lower() in SESSION_FILES or (entry.stem.lower() in SIDES and _standing(entry) > _UNREADABLE)
        for entry in folder.iterdir()
    )


def is_recording(path: Path) -> bool:
    """Whether a file is a video, or is named as a view though it cannot be read. Either must not be passed over."""
    return _standing(path) > 0 if path.stem.lower() in SIDES else bool(path.suffix) and is_video(path)


def find_session_file(path: Path) -> Path | None:
    """The session file that a path is or holds; None for a folder without one."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if not path.is_dir() and (is_image(path) or is_video(path)):
        advice = f"name the folder that holds left.* and right.*, or, {_IF_STACKED.format(name=path.name)}"
        raise InputError(path, f"this is footage, not a session; {advice}")
    if not path.is_dir():
        return path
    try:
        names = {entry.name.lower(): entry for entry in path.iterdir()}
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    found = [names[name] for name in SESSION_FILES if name in names]
    if len(found) > 1:
        raise InputError(path, "holds both session.yaml and session.yml; keep one")
    if not found and "session.yaml.txt" in names:
        raise InputError(names["session.yaml.txt"], "the editor added .txt; rename it to session.yaml")
    return found[0] if found else None


def _standing(entry: Path) -> int:
    """How good a claim an entry has to be a view; 0 for none. A still beside a video of its name is a thumbnail."""
    if entry.is_dir():
        return 0 if entry.suffix else _USUAL
    if is_video(entry):
        return _USUAL if has_usual_video_name(entry) else _OTHER_VIDEO
    return _STILL if is_image(entry) else _UNREADABLE if may_be_recording(entry) else 0


def find_footage(folder: Path) -> dict[str, Path]:
    """A folder's `left.*` and `right.*`, by side."""
    found, problems = {}, []
    entries = sorted(folder.iterdir())
    for side in SIDES:
        claims = {entry: _standing(entry) for entry in entries if entry.stem.lower() == side}
        candidates = [entry for entry, claim in claims.items() if claim == max(*claims.values(), 1)]
        if len(candidates) == 1:
            found[side] = candidates[0]
        elif candidates:
            names = " and ".join(entry.name for entry in candidates)
            problems.append(f"{names} could each be the {side} view; choose one in session.yaml")
        else:
            problems.append(f"no {side} view: add {side}.mp4 (or other footage), or name it in session.yaml")
    if problems:
        if len(videos := [entry for entry in entries if not entry.name.startswith(".") and is_recording(entry)]) == 1:
            problems.append(_IF_STACKED.format(name=videos[0].name))
        raise InputError(folder, *problems)
    return found


def key_problems(session: Session) -> Iterator[str]:
    """What is wrong between keys."""
    try:
        check_name(session.name)
    except ValueError as error:
        yield f"name: {error}; give a name in session.yaml"
    if session.end is not None and session.end <= (session.start or 0):
        yield f"end: {session.end:g} s is not after the start"
    corrected = [(correction.view, correction.frame) for correction in session.corrections]
    if len(set(corrected)) < len(corrected):
        yield "corrections: two are for the same frame of the same view"


def footage_problems(session: Session) -> Iterator[str]:
    """What is wrong with the keys that name the footage."""
    if session.stereo and (session.left or session.right):
        yield "give either stereo, or left and right, not both"
    elif session.stereo and not session.layout:
        yield "layout: missing; stereo needs side-by-side or top-bottom"
    elif not session.stereo:
        yield from (f"{side}: missing" for side in SIDES if getattr(session, side) is None)
    if session.fps is None and any(map(os.path.isdir, session.sources)):
        yield "fps: missing; folders of images need their frame rate in session.yaml, such as 'fps: 30'"
