"""What must be settled before Prefect is imported, and where the libraries' chatter goes."""

import logging
import os
from pathlib import Path

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}

_TALKERS = ("", "distributed", "uvicorn", "fastapi", "prefect._internal")
"""Loggers to which their libraries attach a handler of their own."""
_MAX_LOG_BYTES = 20_000_000


def turn_off_telemetry() -> None:
    """Stop Prefect from reporting usage, unless the user's environment says otherwise."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)


def log_to(file: Path) -> None:
    """Send all logging and warnings to a file. Call it again after importing a library that sets up its own."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for name in _TALKERS:
        logger = logging.getLogger(name)
        for handler in logger.handlers[:]:
            logger.removeHandler(handler)
            handler.close()
        logger.propagate = True
    if file.exists() and file.stat().st_size > _MAX_LOG_BYTES:
        file.replace(file.with_name(f".{file.name}.old"))
    handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("polarcore").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # A full disk is reported once, by the run, and not for every line of the log.
