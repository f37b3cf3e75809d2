"""Pair: put both views on one clock, and write the table of which frames go together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.errors import InputError
from polarcore.media.view import View
from polarcore.pairing.cues import band_brightness, glasses_pose, lens_spacing
from polarcore.pairing.rows import match_frames, row_times
from polarcore.pairing.sides import views_are_swapped
from polarcore.pairing.synchronise import Clock, PairingError, ViewCues, synchronise
from polarcore.session.schema import Session
from polarcore.session.views import footage_warnings
from polarcore.store import layout
from polarcore.store.declared import Attributes, Frames
from polarcore.store.store import Store

if TYPE_CHECKING:
    from polarcore.runs.job import Job

_READ = 64 * layout.BLOCK
"""Frames read at a time: outlines and thumbnails are reduced to a few numbers each before the next are read."""


@dataclass(frozen=True)
class _Seen:
    """A view's decoded frames."""

    indices: np.ndarray
    footage: ViewCues
    scene: np.ndarray


def steps(job: Job) -> Iterator[Step]:
    store, reads = job.store, [Read("ingest"), Read("track")]
    table = Frames(store, layout.PAIRS, [*layout.variables(layout.PAIRS)])
    yield Step("pair", [Block("all", _pair, (store, job.geometry, job.views), reads, writes=[table])])
    yield Step("pair.note", states=[Attributes(store, layout.PAIRS, *job.results("pair"))])


STAGE = Stage("pair", steps, inputs=("ingest", "track"))


def _pair(store: Store, session: Session, views: tuple[View, View]) -> dict:
    """Write the table, whose length only now is known, and return its attributes."""
    seen = _read(store, 0, views[0]), _read(store, 1, views[1])
    rates = views[0].fps, views[1].fps
    try:
        clock = synchronise(seen[0].footage, seen[1].footage, min(*rates, 30.0), session.offset, session.drift)
    except PairingError as error:
        raise InputError(session.file, f"{views[0].path.name} and {views[1].path.name}: {error}") from error
    places = match_frames(*clock.times, 1 / max(rates), clock.offset)
    source_index, source_time = (
        _by_row(places, [view.indices for view in seen], -1),
        _by_row(places, clock.times, np.nan),
    )
    time = row_times(source_time)
    rows = _chosen_rows(session, time, seen[0].footage.seconds, clock)
    if not (source_index[rows] >= 0).all(axis=1).any():
        raise InputError(session.file, "the two views do not overlap in time between `start` and `end`")
    geometry = _geometry(views, seen, places[(places >= 0).all(axis=1)])
    store.create(layout.PAIRS, {"frame": len(time[rows])})
    store.write(layout.PAIRS, 0, time=time[rows], source_index=source_index[rows], source_time=source_time[rows])
    return dict(
        offset=clock.offset,
        drift=clock.drift,
        fingerprints=[view.fingerprint for view in views],
        warnings=[
            *footage_warnings(views),
            *clock.warnings,
            *_notes(session, views, source_index[rows], geometry["swapped"]),
        ],
        **geometry,
    )


def _read(store: Store, number: int, view: View) -> _Seen:
    source, track = layout.source(number), layout.track(number)
    decoded = store.read(source, "decoded")
    poses, brightness, scene = [], [], np.zeros(store.shape(source, "thumbnail")[1:])
    for span in spans(len(decoded), _READ):
        keep = decoded[slice(*span)]
        thumbnails = store.read(source, "thumbnail", *span)
        poses.append(glasses_pose(store.read(track, "outline", *span), store.read(track, "status", *span) == 0)[keep])
        brightness.append(band_brightness(thumbnails)[keep])
        scene += thumbnails[keep].sum(axis=0)
    indices = np.flatnonzero(decoded)
    if not len(indices):
        raise InputError(view.path, "none of its frames between `start` and `end` could be decoded")
    return _Seen(
        indices, ViewCues(view.timestamps[indices], np.vstack(poses), np.vstack(brightness)), scene / len(indices)
    )


def _by_row(places: np.ndarray, values: tuple[np.ndarray, ...] | list[np.ndarray], missing: float) -> np.ndarray:
    return np.where(places >= 0, np.column_stack([values[view][places[:, view]] for view in (0, 1)]), missing)


def _chosen_rows(session: Session, time: np.ndarray, left_seconds: np.ndarray, clock: Clock) -> slice:
    """The rows from `start` up to `end`, which are read off the left view's own timestamps."""

    def row(moment: float) -> int:
        return int(
            np.searchsorted(time, moment + np.interp(moment, left_seconds, clock.times[0] - left_seconds) - 1e-4)
        )

    return slice(
        None if session.start is None else row(session.start), None if session.end is None else row(session.end)
    )


def _geometry(views: tuple[View, View], seen: tuple[_Seen, _Seen], pairs: np.ndarray) -> dict:
    """Whether the cameras are swapped, and the step from the left view's glasses to the right's, in pixels."""
    sizes = [np.array([view.width, view.height]) for view in views]
    poses = [seen[view].footage.pose[pairs[:, view]] for view in (0, 1)]
    both = np.isfinite(poses[0][:, 0] + poses[1][:, 0])
    if not both.any():
        return {"swapped": False, "face_offset": [0.0, 0.0]}
    left, right = (np.median(pose[both, :2], axis=0) / size for pose, size in zip(poses, sizes, strict=True))
    swapped = views_are_swapped((left, right), lens_spacing(poses[0]) / views[0].width, (seen[0].scene, seen[1].scene))
    return {"swapped": swapped, "face_offset": (right - left) * sizes[0]}


def _notes(session: Session, views: tuple[View, View], source_index: np.ndarray, swapped: bool) -> Iterator[str]:
    if swapped:
        yield (
            "The views are swapped: the left file is from the camera on the right. Outputs keep their sources'"
            " names, and 3D videos are put right."
        )
    paired = np.flatnonzero((source_index >= 0).all(axis=1))
    for number, (side, view) in enumerate(zip(layout.VIEWS, views, strict=True)):
        own = source_index[:, number]
        used = own[own >= 0]
        first, stop = 0 if session.start is None else used[0], len(view.timestamps) if session.end is None else used[-1]
        if len(damaged := np.setdiff1d(np.arange(first, stop), used)):
            shown = ", ".join(map(str, damaged[:5])) + (", ..." if len(damaged) > 5 else "")
            yield (
                f"The {side} view has damaged frames, which count as dropped: {len(damaged)} (frame {shown} of "
                f"{view.path.name})."
            )
        if dropped := int((np.diff(view.timestamps[used[0] : used[-1] + 1]) * view.fps - 1).round().clip(0).sum()):
            yield f"The {side} view's timestamps have gaps, as from dropped frames: {dropped} in all."
        if (alone := (own[: paired[0]] >= 0).sum() + (own[paired[-1] + 1 :] >= 0).sum()) > 2:
            yield (
                f"The {side} view has {alone} frames from before or after the other camera ran. Their eyes are "
                "not enhanced."
            )
