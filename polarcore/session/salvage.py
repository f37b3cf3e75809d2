"""What can still be read of a session that was refused, so that its footage can be checked as well."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from polarcore.errors import InputError
from polarcore.session.load import _find_footage, _footage_problems, _given, _problems, _session_file
from polarcore.session.schema import Session, SessionFile
from polarcore.session.typed import read_yaml, validate


def salvage_session(path: Path, defaults: SessionFile | None) -> tuple[Session, list[str]] | None:
    """The session made of the keys that are sound, and what is wrong between them. Its footage may be missing."""
    try:
        file = _session_file(path)
        folder = file.parent if file else path
        values: dict[str, Any] = {"name": folder.name, "file": file or folder} | _given(defaults or SessionFile())
        for key, value in (read_yaml(file) if file else {}).items():
            with suppress(InputError):
                values |= _given(validate({key: value}, SessionFile, values["file"], need_footage=False))
        if not values.keys() & {"left", "right", "stereo"}:
            values |= _find_footage(folder)
    except InputError:
        return None
    session = Session.model_construct(**values)
    return session, [*_problems(session), *_footage_problems(session)]
