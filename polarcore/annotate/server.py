"""The annotation page's server."""

import threading
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import cv2
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from polarcore import serving
from polarcore.annotate.footage import Footage
from polarcore.annotate.saving import Change, drawn_outlines, save_changes, session_file
from polarcore.errors import InputError, PolarcoreError
from polarcore.session.batch import find_sessions
from polarcore.session.load import load_session
from polarcore.session.schema import Correction
from polarcore.session.views import open_views

_STATIC = Path(__file__).parent / "static"
_router = APIRouter()


class Desk:
    """One session being annotated. Its file is read afresh for each use, as an editor may have it open too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.footage = Footage(load_session(path))
        self._saving = threading.Lock()

    def describe(self) -> dict[str, Any]:
        session = load_session(self.path)
        corrected = {(fix.view, fix.frame) for fix in session.corrections}
        return {
            "name": session.name,
            "file": str(session_file(session)),
            "found": self.footage.found,
            "problems": self.footage.problems,
            "views": [
                {"file": view.path.name, "width": view.width, "height": view.height, "frames": len(view.timestamps)}
                for view in self.footage.views
            ],
            "drawn": [
                {"view": view, "frame": frame, "lenses": lenses, "removable": (view, frame) in corrected}
                for (view, frame), lenses in drawn_outlines(session).items()
            ],
        }

    def save(self, changes: list[Change]) -> None:
        with self._saving:
            session = load_session(self.path)
            added = [Correction(**change.model_dump()) for change in changes if change.lenses]
            open_views(session.model_copy(update={"lenses": None, "corrections": added}))  # they must fit the footage
            save_changes(session, changes)
            self.footage.survey(load_session(self.path))


def create_app(session: Path) -> FastAPI:
    """The app for one session. Raises InputError if the footage cannot be shown."""
    if len(entries := find_sessions(session)) > 1:
        raise InputError(session, f"holds {len(entries)} sessions; name one of them, such as {entries[0].path}")
    app = serving.create_app()
    app.state.desk = Desk(session)
    app.include_router(_router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_exception_handler(PolarcoreError, lambda _, error: JSONResponse({"detail": str(error)}, 409))
    return app


def _desk(request: Request) -> Desk:
    return request.app.state.desk


def _footage_with(view: int, index: int, desk: Annotated[Desk, Depends(_desk)]) -> Footage:
    if view not in (0, 1) or not 0 <= index < len(desk.footage.views[view].timestamps):
        raise HTTPException(404, "There is no such frame.")
    return desk.footage


@_router.get("/")
def _page() -> FileResponse:
    return FileResponse(_STATIC / "annotate.html")


@_router.get("/base.css")
def _shared_style() -> Response:
    return Response((files("polarcore.analysis") / "static" / "base.css").read_bytes(), media_type="text/css")


@_router.get("/session")
def _describe(desk: Annotated[Desk, Depends(_desk)]) -> dict[str, Any]:
    return desk.describe()


@_router.patch("/session")
def _save(changes: list[Change], desk: Annotated[Desk, Depends(_desk)]) -> dict[str, Any]:
    desk.save(changes)
    return desk.describe()


@_router.get("/views/{view}/frames/{index}")
def _frame(view: int, index: int, footage: Annotated[Footage, Depends(_footage_with)]) -> Response:
    if (image := footage.image(view, index)) is None:
        raise HTTPException(404, "This frame is damaged.")
    options = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return Response(cv2.imencode(".jpg", image[..., ::-1], options)[1].tobytes(), media_type="image/jpeg")


@_router.get("/views/{view}/frames/{index}/outlines")
def _outlines(view: int, index: int, footage: Annotated[Footage, Depends(_footage_with)]) -> list | None:
    """Every other point, which is as many as anyone wants to drag."""
    outlines = footage.outlines(view, index)
    return None if outlines is None else outlines[:, ::2].astype(float).round(1).tolist()
