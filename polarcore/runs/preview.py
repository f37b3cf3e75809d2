"""The picture that `polarcore check` shows: a frame of each view, over a close-up of the outlines found in it."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.files import atomic
from polarcore.glasses.find import Finding
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import View
from polarcore.session.schema import SIDES

WIDTH, CLOSE_UP_HEIGHT = 720, 300
CLEAR, BLOCKED = (86, 220, 255), (255, 170, 0)


def preview_frames(views: Sequence[View], finding: Finding | None) -> list[np.ndarray]:
    """The RGB frames that the glasses were found in, or else the first ones."""
    frames = []
    for view, start in zip(views, finding.frames if finding else (0, 0), strict=True):
        if (frame := next(view.frames(start), None)) is None:
            raise InputError(view.path, "no frame could be decoded")
        frames.append(to_rgb8(frame.planes, view.format))
    return frames


def save_preview(path: Path, frames: Sequence[np.ndarray], finding: Finding | None) -> None:
    height = min(WIDTH, max(round(WIDTH * frame.shape[0] / frame.shape[1]) for frame in frames))
    columns = [_column(view, frame, height, finding) for view, frame in enumerate(frames)]
    with atomic(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", np.hstack(columns)[..., ::-1])[1].tobytes())


def _column(view: int, frame: np.ndarray, height: int, finding: Finding | None) -> np.ndarray:
    outlines = finding.outlines[view] if finding else np.empty((0, 0, 2))
    colours = [CLEAR if finding and lens == finding.see_through[view] else BLOCKED for lens in range(len(outlines))]
    whole = _panel(frame, np.array([(0, 0), frame.shape[1::-1]]), height, outlines, colours)
    _write(whole, f"{SIDES[view]}, frame {finding.frames[view] if finding else 0}", (10, 26), (255, 255, 255))
    if finding is None:
        return whole
    low, high = outlines.min(axis=(0, 1)), outlines.max(axis=(0, 1))
    margin = 0.08 * (high - low).max()
    close_up = _panel(frame, np.array([low - margin, high + margin]), CLOSE_UP_HEIGHT, outlines, colours)
    for lens, colour in enumerate(colours):
        _write(close_up, "sees through" if colour == CLEAR else "blocked", (110 + lens * 380, 24), colour)
    return np.vstack([whole, close_up])


def _panel(
    frame: np.ndarray, box: np.ndarray, height: int, outlines: np.ndarray, colours: Sequence[tuple[int, int, int]]
) -> np.ndarray:
    """The box between two corners, fitted to a panel, with the outlines drawn on it."""
    size = np.array([WIDTH, height])
    zoom = (size / (box[1] - box[0])).min()
    shift = size / 2 - zoom * box.mean(axis=0)
    panel = cv2.warpAffine(frame, np.column_stack([zoom * np.eye(2), shift]), (WIDTH, height))
    for outline, colour in zip(outlines, colours, strict=True):
        cv2.polylines(panel, [(16 * (zoom * outline + shift)).astype(np.int32)], True, colour, 1, cv2.LINE_AA, shift=4)
    return panel


def _write(panel: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
    cv2.rectangle(panel, (at[0] - 4, at[1] - height - 4), (at[0] + width + 4, at[1] + below + 2), (0, 0, 0), -1)
    cv2.putText(panel, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
