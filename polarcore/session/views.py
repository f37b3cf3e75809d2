"""Opening a session's footage, and checking the session against it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import to_rgb8
from polarcore.media.tags import ColourOverride
from polarcore.media.view import View, open_view
from polarcore.session.schema import SIDES, OutlinePair, Session

COLOURLESS = 2
"""The most that a grey picture's channels differ by, in 8-bit levels."""


def open_views(session: Session) -> tuple[View, View]:
    """The left and right views, or an InputError with everything that shows without decoding the clip."""
    opened, errors = [], []
    colour = ColourOverride(**dict(session.colour or {}))
    for path in session.sources:
        try:
            opened.append(open_view(path, session.fps, colour))
        except InputError as error:
            errors.append(error)
    if len(errors) == 1:
        raise errors[0]
    if errors:
        raise InputError(session.file, *(f"{error.path}: {cause}" for error in errors for cause in error.causes))
    views = opened[0].halves(str(session.layout)) if session.stereo else (opened[0], opened[1])
    return check_views(session, views)


def check_views(session: Session, views: tuple[View, View]) -> tuple[View, View]:
    """The views, unless the session does not fit them."""
    if problems := [
        *_source_problems(session, views),
        *_pair_problems(session, *views),
        *_outline_problems(session, views),
    ]:
        raise InputError(session.file, *problems)
    return views


def open_sources(session: Mapping[str, Any]) -> tuple[View, View]:
    """The views of a session that was processed, from the keys that its store holds."""
    colour = ColourOverride(**session.get("colour") or {})
    if session.get("stereo"):
        return _reopen(Path(session["stereo"]), session.get("fps"), colour).halves(session["layout"])
    left, right = (_reopen(Path(session[side]), session.get("fps"), colour) for side in SIDES)
    return left, right


def _reopen(path: Path, fps: float | None, colour: ColourOverride) -> View:
    if not path.exists():
        raise InputError(path, "the source is gone; put it back, or run `polarcore process` where the session is now")
    return _probed(path, fps, colour, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _probed(path: Path, fps: float | None, colour: ColourOverride, modified: int) -> View:
    return open_view(path, fps, colour)


def describe_view(view: View) -> str:
    """A view's size, length and colour, with what was assumed or converted in reading it."""
    form, count = view.format, len(view.timestamps)
    length = (
        f"{count} frames at {view.fps:.4g} fps, {view.timestamps[-1] + 1 / view.fps:.1f} s" if count > 1 else "a still"
    )
    colour = f"{form.depth}-bit {form.matrix}, {'full' if form.full_range else 'limited'} range, {form.transfer} curve"
    delivery = ["HDR, delivered in standard range"] if form.is_hdr else []
    return "; ".join([f"{view.width}x{view.height}, {length}", colour, *delivery, *view.source.notes])


def footage_warnings(views: tuple[View, View]) -> Iterator[str]:
    """What one frame from the middle of each view shows to be amiss."""
    for side, view in zip(SIDES, views, strict=True):
        middle = int(view.keyframes[len(view.keyframes) // 2])
        for frame in view.frames(middle, middle + 1):
            rgb = to_rgb8(frame.planes, view.format)[::4, ::4]
            is_blank = np.ptp(rgb[..., 1]) < 8 * COLOURLESS
            if not is_blank and np.quantile(np.ptp(rgb, axis=2), 0.999) <= COLOURLESS:
                yield (
                    f"The {side} view has no colour, which the model needs to tell skin from glare. If "
                    f"{view.path.name} is a raw Bayer mosaic, demosaic it first."
                )


def _source_problems(session: Session, views: tuple[View, View]) -> Iterator[str]:
    if session.fps is None and (
        names := {view.path.name for view in views if not view.source.has_rate and len(view.timestamps) > 1}
    ):
        files = " or ".join(sorted(names))
        yield f"fps: missing; no frame rate is stored in {files}, so give it in session.yaml, such as 'fps: 30'"
    for number, view in enumerate(views):
        if view.format.is_hdr and session.calibration and session.calibration.for_view(number).response:
            yield f"calibration: its `response` is a standard-range curve, but {view.path.name} is HDR; remove it"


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
