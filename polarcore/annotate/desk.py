"""One session being annotated: what the page is told, and what becomes of its edits."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from polarcore.annotate.frames import SessionFrames
from polarcore.annotate.saving import OutlineEdit, drawn_outlines, save_edits, session_file
from polarcore.annotate.tracking import Tracking
from polarcore.errors import InputError, PolarcoreError
from polarcore.session.load import load_session
from polarcore.session.schema import Correction, Session
from polarcore.session.views import open_views


class Desk:
    """The session's file is read afresh for each use, as an editor or another tab may have changed it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.frames = SessionFrames(load_session(path))
        self.tracking = Tracking(path)
        self._saving = threading.Lock()

    def describe(self) -> dict[str, Any]:
        session = load_session(self.path)
        corrected = {(fix.view, fix.frame) for fix in session.corrections}
        busy = self.tracking.update(session)
        known = self.tracking.latest or self.frames
        return {
            "name": session.name,
            "file": str(session_file(session)),
            "footage": [view.fingerprint for view in self.frames.views],
            "tracking": busy,
            "found": known.found,
            "problems": known.problems,
            "views": [
                {"file": view.path.name, "width": view.width, "height": view.height, "frames": len(view.timestamps)}
                for view in self.frames.views
            ],
            "drawn": [
                {"view": view, "frame": frame, "lenses": lenses, "removable": (view, frame) in corrected}
                for (view, frame), lenses in drawn_outlines(session).items()
            ],
        }

    def outlines(self, view: int, index: int) -> dict[str, Any]:
        """The tracker's outlines with each lens's status or, until there are any, a guess with no status."""
        tracked = self.tracking.latest
        if tracked and tracked.tracks:
            outlines, status = (tracked.tracks[f"{name}_{view}"][index] for name in ("outline", "status"))
        else:
            outlines, status = self.frames.guess_outlines(view, index), None
        found = outlines is not None and np.isfinite(outlines).all()
        return {
            "lenses": outlines.astype(float).round(1).tolist() if found else None,
            "status": None if status is None else status.tolist(),
        }

    def save(self, edits: Sequence[OutlineEdit]) -> None:
        with self._saving:
            self._check_fit(load_session(self.path), [edit for edit in edits if edit.lenses])
            save_edits(self.path, edits)

    def _check_fit(self, session: Session, edits: Sequence[OutlineEdit]) -> None:
        """The outlines must be proper ones, on the footage that the page shows and the file still names."""
        try:
            drawn = [_as_correction(edit) for edit in edits]
            views = open_views(session.model_copy(update={"lenses": None, "corrections": drawn}))
        except InputError as error:
            key = re.compile(r"^corrections\[(\d+)\]\S*:")
            causes = [key.sub(lambda found: f"{edits[int(found[1])].title}:", cause) for cause in error.causes]
            raise InputError(error.path, *causes) from None
        if [view.fingerprint for view in views] != [view.fingerprint for view in self.frames.views]:
            raise InputError(session.file, "its footage is no longer the one on this page; start annotate again")


def _as_correction(edit: OutlineEdit) -> Correction:
    try:
        return Correction(**edit.model_dump(exclude={"replaces"}))
    except ValidationError as error:
        raise PolarcoreError(f"{edit.title}: {error.errors()[0]['msg']}") from None
