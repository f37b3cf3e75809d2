"""Finished frames: a view's source, with `T_g^-1` on the whole picture and the enhanced patch pasted in.

Frames are addressed by rows of the common timeline, and come as planes in the default `PixelFormat`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from polarcore.errors import InputError
from polarcore.media.finish import Finisher, paste
from polarcore.media.pixels import PixelFormat, Planes, crop
from polarcore.media.view import View
from polarcore.model.colour import Curve
from polarcore.session.views import open_sources
from polarcore.store import layout
from polarcore.store.kept import kept_views
from polarcore.store.store import Store

_DAMAGE_ALLOWANCE = 4
"""Which frames near a damaged one decode can depend on where decoding began."""

Box = tuple[int, int, int, int]
"""x, y, width and height inside the frame, all even."""


def delivered_frames(
    store: Store, label: str, view: int, start: int, stop: int, box: Box | None = None, source: View | None = None
) -> Iterator[tuple[int, Planes]]:
    """(row, planes) for those of rows start..stop in which the view has a frame."""
    group, chunk = layout.result(label), 4 * layout.PICTURE_CHUNK
    origins = store.read(group, "patch_origin", start, stop)[:, view] - (box[:2] if box else 0)
    read_chunk = lru_cache(maxsize=1)(lambda n: store.array(group, "patch").read(n * chunk, (n + 1) * chunk, view))
    for row, planes in base_frames(store, label, view, start, stop, box, source):
        paste(planes, read_chunk(row // chunk)[row % chunk], origins[row - start])
        yield row, planes


def base_frames(
    store: Store, label: str, view: int, start: int, stop: int, box: Box | None = None, source: View | None = None
) -> Iterator[tuple[int, Planes]]:
    """As `delivered_frames`, before any patch. The planes are the caller's, to `media.finish.paste` into."""
    indices = store.read(layout.PAIRS, "source_index", start, stop)[:, view]
    rows = {int(index): row for row, index in enumerate(indices, start) if index >= 0}
    if not rows:
        return
    source = source or source_views(store)[view]
    finish = finisher(store, label, view, source)
    for index, planes in source.frames(min(rows), max(rows) + 1):
        if index in rows:
            yield rows.pop(index), finish(crop(planes, source.format, *box) if box else planes)
    if len(rows) > _DAMAGE_ALLOWANCE:
        raise InputError(source.path, f"frame {min(rows)} and others can no longer be decoded; has it changed?")


def finisher(store: Store, label: str, view: int, source: View) -> Finisher:
    """The label's whole-frame correction for one view."""
    attrs = store.attrs(layout.result(label))
    return _finisher(source.format, tuple(map(tuple, attrs["deliver"][view])), tuple(attrs["response"][view]))


@lru_cache(maxsize=2)
def _finisher(format: PixelFormat, matrix: tuple[tuple[float, ...], ...], response: tuple[float, ...]) -> Finisher:
    """Kept from one segment to the next, since it fills its table as it goes."""
    return Finisher(format, matrix, Curve(response))


def source_views(store: Store) -> tuple[View, View]:
    """The footage that a store was made from: its own frames if it kept them, or else the unchanged sources."""
    session, fingerprints = store.attrs()["session"], store.attrs(layout.PAIRS)["fingerprints"]
    kept = {view.fingerprint: view for view in kept_views(store.path.parent)}
    if kept.keys() == set(fingerprints):
        return kept[fingerprints[0]], kept[fingerprints[1]]
    views = open_sources(session)
    for view, fingerprint in zip(views, fingerprints, strict=True):
        if view.fingerprint != fingerprint:
            raise InputError(view.path, "it has changed since it was processed; run `polarcore process` again")
    return views
