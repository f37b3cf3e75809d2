"""The page for setting up the rig. Its pictures are made only when it asks for them."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fastapi import FastAPI, Response
from fastapi.responses import FileResponse

from polarcore import serving
from polarcore.glasses.picture import Shot
from polarcore.live.run import Run, Shown
from polarcore.live.status import describe
from polarcore.media.finish import OUTPUT
from polarcore.media.pixels import to_rgb8

TILE_WIDTH = 480
CLOSE_UP = 1.5  # widths of the glasses
ENHANCED, AS_RECORDED = (70, 220, 120), (255, 190, 60)


def create_app(run: Run) -> FastAPI:
    app = serving.create_app()
    serving.mount_static(app, "polarcore.live")

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).parent / "static" / "live.html")

    @app.get("/state")
    async def state() -> dict[str, Any]:
        return describe(run)

    @app.get("/picture")
    def picture(close: bool = False) -> Response:
        if not (shown := run.shown):
            return Response(status_code=204)
        jpeg = cv2.imencode(
            ".jpg", cv2.cvtColor(mosaic(shown, close), cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85]
        )[1]
        return Response(jpeg.tobytes(), media_type="image/jpeg")

    return app


def serve_page(run: Run, port: int) -> str:
    """Serve until the program ends, and return the address."""
    address = Future[str]()

    def serve() -> None:
        try:
            serving.serve(create_app(run), address.set_result, port=port)
        except Exception as error:
            address.set_exception(error)

    threading.Thread(target=serve, name="page", daemon=True).start()
    return address.result()


def mosaic(shown: Shown, close: bool) -> np.ndarray:
    """Both views as recorded and outlined, over both views enhanced."""
    width, height = shown.recorded[0].shape
    size, columns = (TILE_WIDTH, 2 * round(TILE_WIDTH * height / width / 2)), []
    for shot, planes, outlines in zip(shown.recorded, shown.finished.planes, shown.finished.outlines, strict=True):
        parts, found = [shot, Shot(planes, OUTPUT)], np.isfinite(outlines).all()
        if close and found:
            across = min(CLOSE_UP * np.ptp(outlines[..., 0]), shot.shape[0])
            box = 2 * np.ceil(np.array([across, across * size[1] / size[0]]) / 2)
            parts = [part.window(outlines.mean((0, 1)), box) for part in parts]
        recorded, enhanced = (_tile(part, size) for part in parts)
        for outline, is_enhanced in zip(outlines if found else (), shown.enhanced, strict=False):
            points = np.rint(16 * ((outline - parts[0].origin + 0.5) * size / parts[0].shape - 0.5)).astype(np.int32)
            cv2.polylines(recorded, [points], True, ENHANCED if is_enhanced else AS_RECORDED, 1, cv2.LINE_AA, 4)
        columns.append(np.vstack([recorded, enhanced]))
    return np.hstack(columns)


def _tile(shot: Shot, size: tuple[int, int]) -> np.ndarray:
    planes = tuple(cv2.resize(plane, size) for plane in shot.planes)
    return to_rgb8(planes, replace(shot.format, subsampling=(1, 1), siting=(0, 0)))
