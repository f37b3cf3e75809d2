"""Opening a session's footage, and checking the session against it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polarcore.errors import InputError
from polarcore.media.view import View, open_view
from polarcore.session.schema import SIDES, OutlinePair, Session


def open_views(session: Session) -> tuple[View, View]:
    """The left and right views, or an InputError with everything that shows without decoding the clip."""
    opened, errors = [], []
    for path in session.sources:
        try:
            opened.append(open_view(path, session.fps))
        except InputError as error:
            errors.append(error)
    if len(errors) == 1:
        raise errors[0]
    if errors:
        raise InputError(session.file, *(f"{error.path}: {cause}" for error in errors for cause in error.causes))
    views = opened[0].halves(str(session.layout)) if session.stereo else (opened[0], opened[1])
    if problems := [*_pair_problems(session, *views), *_outline_problems(session, views)]:
        raise InputError(session.file, *problems)
    return views


def _pair_problems(session: Session, left: View, right: View) -> Iterator[str]:
    if left.fingerprint == right.fingerprint:
        yield f"{left.path.name} and {right.path.name} are the same footage; each camera needs its own file"
    counts = len(left.timestamps), len(right.timestamps)
    if min(counts) == 1 < max(counts):
        yield f"one view is a single picture and the other has {max(counts)} frames"
    left_end, right_end = (view.timestamps[-1] + 1 / view.fps for view in (left, right))
    if session.start and session.start > left.timestamps[-1]:
        yield f"start: {session.start:g} s is past the last frame of {left.path.name} ({left_end:.2f} s long)"
    if session.offset is not None and not -right_end < session.offset < left_end:
        yield (
            f"offset: at {session.offset:g} s the views do not overlap in time; "
            f"{left.path.name} lasts {left_end:.2f} s and {right.path.name} {right_end:.2f} s"
        )


def _outline_problems(session: Session, views: tuple[View, View]) -> Iterator[str]:
    if session.lenses:
        for side, view in zip(SIDES, views, strict=True):
            yield from _outside(f"lenses.{side}", getattr(session.lenses, side), view)
    for number, correction in enumerate(session.corrections):
        view = views[correction.view]
        yield from _outside(f"corrections[{number}].lenses", correction.lenses, view)
        if correction.frame >= len(view.timestamps):
            yield f"corrections[{number}].frame: {view.path.name} has only {len(view.timestamps)} frames, from 0"


def _outside(key: str, lenses: OutlinePair, view: View) -> Iterator[str]:
    for lens, outline in enumerate(map(np.array, lenses)):
        stray = outline[((outline < -0.5) | (outline > (view.width, view.height))).any(axis=1)]
        if len(stray):
            yield (
                f"{key}[{lens}]: the outline's point ({stray[0, 0]:g}, {stray[0, 1]:g}) is outside "
                f"the {view.width}x{view.height} frame of {view.path.name}"
            )
