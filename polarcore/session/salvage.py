"""What can still be read of a session that was refused, so that its footage can be checked as well."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from polarcore.errors import InputError
from polarcore.session.load import find_footage, find_session_file, footage_problems, key_problems
from polarcore.session.schema import FOOTAGE_KEYS, Session, SessionFile
from polarcore.session.typed import read_yaml, validate


def salvage_session(path: Path, defaults: SessionFile | None) -> tuple[Session, list[str]] | None:
    """The session made of the keys that are sound, and what is wrong between them. Its footage may be missing."""
    try:
        file = find_session_file(path)
        folder = file.parent if file else path
        values: dict[str, Any] = {"name": folder.name, "file": file or folder} | (defaults or SessionFile()).given()
        for key, value in (read_yaml(file) if file else {}).items():
            with suppress(InputError):
                values |= validate({key: value}, SessionFile, values["file"], need_footage=False).given()
        if not values.keys() & FOOTAGE_KEYS:
            values |= find_footage(folder)
    except InputError:
        return None
    session = Session.model_construct(**values)
    return session, [*key_problems(session), *footage_problems(session)]
