"""The annotation page's server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import cv2
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from polarcore import serving
from polarcore.annotate.desk import Desk
from polarcore.annotate.saving import OutlineEdit
from polarcore.errors import InputError, PolarcoreError
from polarcore.session.batch import find_sessions


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.desk.tracking.close()


_router = APIRouter(lifespan=_lifespan)


def create_app(session: Path) -> FastAPI:
    """The app for one session. Raises InputError if the footage cannot be shown."""
    if len(entries := find_sessions(session)) > 1:
        raise InputError(session, f"holds {len(entries)} sessions; name one of them, such as {entries[0].path}")
    app = serving.create_app()
    app.state.desk = Desk(session)
    app.include_router(_router)
    serving.mount_static(app, "polarcore.annotate")
    app.add_exception_handler(PolarcoreError, lambda _, error: JSONResponse({"detail": str(error)}, 409))
    return app


def _desk(request: Request) -> Desk:
    return request.app.state.desk


def _desk_with(view: int, index: int, desk: Annotated[Desk, Depends(_desk)]) -> Desk:
    if view not in (0, 1) or not 0 <= index < len(desk.frames.views[view].timestamps):
        raise HTTPException(404, "There is no such frame.")
    return desk


@_router.get("/")
def _page() -> FileResponse:
    return FileResponse(Path(__file__).parent / "static" / "annotate.html")


@_router.get("/session")
def _describe(desk: Annotated[Desk, Depends(_desk)]) -> dict[str, Any]:
    return desk.describe()


@_router.patch("/session")
def _save(edits: list[OutlineEdit], desk: Annotated[Desk, Depends(_desk)]) -> dict[str, Any]:
    desk.save(edits)
    return desk.describe()


@_router.get("/views/{view}/frames/{index}")
def _frame(view: int, index: int, desk: Annotated[Desk, Depends(_desk_with)]) -> Response:
    if (image := desk.frames.image(view, index)) is None:
        raise HTTPException(404, "This frame is damaged.")
    options = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return Response(cv2.imencode(".jpg", image[..., ::-1], options)[1].tobytes(), media_type="image/jpeg")


@_router.get("/views/{view}/frames/{index}/outlines")
def _outlines(view: int, index: int, desk: Annotated[Desk, Depends(_desk_with)]) -> dict[str, Any]:
    return desk.outlines(view, index)
