"""Putting drawn outlines into a session file."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from ruamel.yaml.comments import CommentedSeq

from polarcore.annotate.yaml_edit import edit_entry, key_as_typed
from polarcore.errors import InputError, PolarcoreError
from polarcore.files import atomic
from polarcore.session.load import load_session
from polarcore.session.schema import SIDES, OutlinePair, Session, SessionFile
from polarcore.session.typed import read_model

Place = tuple[int, int]  # view, source frame
Lenses = tuple[list[tuple[float, float]], list[tuple[float, float]]]


class OutlineEdit(BaseModel):
    """New outlines for one frame of one view, or None to remove its correction."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    view: Annotated[int, Field(ge=0, le=1)]
    frame: Annotated[int, Field(ge=0)]
    lenses: Lenses | None
    replaces: Lenses | None = None
    """What the file held for this frame when the edit began."""

    @property
    def title(self) -> str:
        return f"{SIDES[self.view].capitalize()} view, frame {self.frame}"


def session_file(session: Session) -> Path:
    """Where changes go. A folder with footage alone gets a session.yaml."""
    return session.file / "session.yaml" if session.file.is_dir() else session.file


def drawn_outlines(session: SessionFile) -> dict[Place, OutlinePair]:
    """All that the file outlines: `lenses` is the first frame's."""
    first = {(view, 0): getattr(session.lenses, side) for view, side in enumerate(SIDES) if session.lenses}
    return first | {(fix.view, fix.frame): fix.lenses for fix in session.corrections}


def save_edits(session_path: Path, edits: Sequence[OutlineEdit]) -> None:
    """Apply all the edits to a session's file or, if any would erase what its author has not seen, none."""
    path = session_file(load_session(session_path))
    before = text = _read(path)
    session = load_session(session_path)
    drawn = drawn_outlines(session)
    if clashes := [edit.title for edit in edits if drawn.get((edit.view, edit.frame)) != edit.replaces]:
        raise InputError(path, *(f"{title}: changed in the file since you began to edit it" for title in clashes))
    latest = {(edit.view, edit.frame): edit.lenses for edit in edits}
    # The glasses are first sought from `lenses`, so a first frame that is redrawn must replace it.
    first = {view: lenses for (view, frame), lenses in latest.items() if session.lenses and frame == 0 and lenses}
    later = latest | {(view, 0): None for view in first}
    places = [(fix.view, fix.frame) for fix in session.corrections]
    try:
        if first:
            text = edit_entry(text, "lenses", lambda entry: _redraw_first(entry, first))
        if any(lenses or place in places for place, lenses in later.items()):
            text = edit_entry(text, "corrections", lambda entry: _correct(entry if places else [], places, later))
    except ValueError as error:
        raise InputError(path, f"cannot be updated: {error}") from None
    _replace(path, before, text)


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise InputError(path, "save it as UTF-8, so that outlines can be added to it") from None


def _redraw_first(entry: Any, first: dict[int, OutlinePair]) -> Any:
    for view, lenses in first.items():
        entry[key_as_typed(entry, SIDES[view])] = _as_yaml(lenses)
    return entry


def _correct(entries: list[Any], places: list[Place], changes: dict[Place, OutlinePair | None]) -> list[Any] | None:
    for (view, frame), lenses in sorted(changes.items()):
        if lenses and (view, frame) in places:
            entry = entries[places.index((view, frame))]
            entry[key_as_typed(entry, "lenses")] = _as_yaml(lenses)
        elif lenses:
            entries.append({"view": SIDES[view], "frame": frame, "lenses": _as_yaml(lenses)})
    for position, place in reversed(list(enumerate(places))):
        if place in changes and changes[place] is None:
            del entries[position]
    return entries or None


def _as_yaml(lenses: OutlinePair) -> list[CommentedSeq]:
    """One line for each lens."""
    lines = [CommentedSeq([round(x, 1), round(y, 1)] for x, y in outline) for outline in lenses]
    for line in lines:
        line.fa.set_flow_style()
    return lines


def _replace(path: Path, before: str, text: str) -> None:
    """Write beside the file, and put it in place only if it reads as a session file."""
    try:
        with atomic(path.resolve()) as partial:
            partial.write_bytes(text.encode())
            if path.exists():
                shutil.copymode(path, partial)
            read_model(partial, SessionFile)
            if _read(path) != before:
                raise PolarcoreError(f"{path} was written by another program just now; save again")
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from None
    except InputError as error:
        raise InputError(
            path, *(f"left as it was, since saving would break it: {cause}" for cause in error.causes)
        ) from None
