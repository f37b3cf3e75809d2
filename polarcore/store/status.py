"""How a session's last run ended. The index reads it, so a session that fails before it has a store has one too."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from polarcore.files import write_text
from polarcore.store.lock import is_locked

STATUS_NAME = "status.json"

State = Literal["running", "finished", "failed", "interrupted"]


def now() -> str:
    """The local time in ISO 8601, with its offset."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Status:
    """The contents of DIR/NAME/status.json."""

    name: str
    state: State
    label: str
    error: str | None = None
    session: str = ""
    """The session's file or folder."""
    updated: str = field(default_factory=now)


def read_status(folder: Path) -> Status | None:
    """A folder's status, if it has a readable one. A run that died reads as interrupted."""
    try:
        status = Status(**json.loads((folder / STATUS_NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    if status.state == "running" and not is_locked(folder):
        return replace(status, state="interrupted", error="The run was stopped. The same command takes it up again.")
    return status


def write_status(folder: Path, status: Status) -> None:
    """Replace a folder's status."""
    write_text(folder / STATUS_NAME, json.dumps(vars(status), indent=2) + "\n")
