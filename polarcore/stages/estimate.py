"""Estimate: measure what belongs to the whole clip on a few stretches of it, and pool the measurements."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from polarcore.enhance.footage import patch_size_for
from polarcore.enhance.rig import (
    Json,
    describe_optics,
    measure_lens,
    measure_response,
    optics_from_json,
    pool_response,
    pool_rig,
)
from polarcore.errors import InputError
from polarcore.glasses.stretches import stretches
from polarcore.model.colour import Curve
from polarcore.session.calibration import Calibration, CameraCalibration
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.stages.paired import read_footage, read_rows
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 2

STRETCH = 64  # frames
STRETCHES = 3  # of each lens, spread over the clip


def run(job: Job) -> None:
    store, cameras = job.store, [(job.session.calibration or Calibration()).for_view(view) for view in (0, 1)]
    see_through = store.attrs()["survey"]["see_through"]
    key = make_key(VERSION, job.keys("pair"), job.keys("track"), see_through, [camera.response for camera in cameras])
    (plan,) = job.run("estimate.plan", [Block("plan", key, _plan, (store, cameras, see_through))])
    if not plan:
        cause = "no frame shows both lenses clearly in both views. Run `polarcore annotate` to see what was tracked"
        raise InputError(job.session.file, cause)
    optics, chosen = plan["optics"], plan["stretches"]
    # Matrices that were given belong to the curve that they were measured with.
    unknown = not any(camera.t_b or camera.t_g or camera.response for camera in cameras)
    one_each = list({stretch[0]: stretch for stretch in chosen}.values()) if unknown else []
    if misfits := job.run("estimate.response", _blocks(job, plan, optics, one_each, measure_response)):
        optics = pool_response(optics, misfits)
    measured = job.run("estimate", _blocks(job, plan, optics, chosen, measure_lens))
    key = make_key(job.keys("estimate"), cameras)
    job.run("estimate.pool", [Block("pool", key, pool_rig, (optics, measured, cameras))])


def rows_key(plan: Json, start: int, stop: int) -> str:
    """A key for what some rows hold, which a correction elsewhere in the clip leaves as it is."""
    digests = plan["rows"][max(start, 0) // layout.BLOCK : (stop - 1) // layout.BLOCK + 1]
    return make_key(start, stop, digests, plan["footage"], plan["patch_size"])


def _blocks(
    job: Job, plan: Json, optics: Json, chosen: list[list[int]], measure: Callable[..., Any]
) -> Iterator[Block]:
    for lens, start, stop in chosen:
        key = make_key(VERSION, rows_key(plan, start, stop), optics, lens)
        arguments = (measure, job.store, optics, plan["patch_size"], lens, start, stop)
        yield Block(f"{lens}-{start}", key, _measure, arguments)


def _plan(store: Store, cameras: list[CameraCalibration], see_through: list[int]) -> Json | None:
    """Choose the stretches to measure, the lens grids and the patch's size."""
    rows = read_rows(store, 0, store.shape(layout.PAIRS, "time")[0])
    both = (rows.status == 0).all(1)
    if not both.any():
        return None
    chosen = _choose_stretches(both)
    sample = np.concatenate([rows.outlines[start:stop, view] for start, stop in chosen for view in (0, 1)])
    windows = [store.shape(layout.source(view), "plane_0")[:0:-1] for view in (0, 1)]
    curves = [_response(store, view, camera) for view, camera in enumerate(cameras)]
    return {
        "stretches": [(lens, *stretch) for stretch in chosen for lens in (0, 1)],
        "optics": describe_optics(sample, curves, see_through),
        "patch_size": patch_size_for(np.concatenate(rows.outlines[(rows.status == 0).any(1)]), np.min(windows, 0)),
        "rows": [make_key(*(part[start:stop] for part in vars(rows).values())) for start, stop in spans(len(both))],
        "footage": [store.attrs()["footage"], np.array(windows)],
    }


def _response(store: Store, view: int, camera: CameraCalibration) -> Curve:
    tagged = store.attrs(layout.source(view))["format"]["transfer"]
    return Curve(camera.response) if camera.response else Curve.named(tagged)


def _choose_stretches(usable: np.ndarray) -> list[tuple[int, int]]:
    pieces = [
        (run.start + start, run.start + stop) for run in stretches(usable) for start, stop in spans(len(run), STRETCH)
    ]
    longest = max(stop - start for start, stop in pieces)
    pieces = [(start, stop) for start, stop in pieces if stop - start > 0.7 * longest]
    return [pieces[part[len(part) // 2]] for part in np.array_split(np.arange(len(pieces)), STRETCHES) if len(part)]


def _measure(
    measure: Callable[..., Any],
    store: Store,
    optics: Json,
    patch_size: tuple[int, int],
    lens: int,
    start: int,
    stop: int,
) -> Any:
    footage = read_footage(store, read_rows(store, start, stop), patch_size)
    return measure(footage, optics_from_json(optics), lens, range(stop - start))
