"""Errors that users are meant to read: shown as a message, never as a traceback."""

from pathlib import Path


class PolarcoreError(Exception):
    """Something that the user can put right."""


class InputError(PolarcoreError):
    """A file that cannot be used, with every cause found in it."""

    def __init__(self, path: Path | str, *causes: str) -> None:
        # Passing everything on lets the error cross from a worker by pickling.
        super().__init__(path, *causes)
        self.path = Path(path)
        self.causes = causes

    def __str__(self) -> str:
        if len(self.causes) == 1:
            return f"{self.path}: {self.causes[0]}"
        return "\n  - ".join([f"{self.path}:", *self.causes])


class Stopped(Exception):
    """Ends a session's stages because the whole run is being stopped."""
