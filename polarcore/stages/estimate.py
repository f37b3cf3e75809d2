"""Estimate: measure what belongs to the whole clip on a few stretches of it, and pool the measurements."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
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
from polarcore.store import layout
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows

if TYPE_CHECKING:
    from polarcore.runs.job import Job

STRETCH = 64  # frames
STRETCHES = 3  # of each lens, spread over the clip


def steps(job: Job) -> Iterator[Step]:
    cameras = [(job.session.calibration or Calibration()).for_view(view) for view in (0, 1)]
    (survey,), reads = job.results("survey"), [Read("ingest"), Read("track"), Read("pair")]
    yield Step("estimate.plan", [Block("plan", _plan, (job.store, cameras, survey["see_through"]), reads)])
    (plan,) = job.results("estimate.plan")
    if not plan:
        cause = "no frame shows both lenses clearly in both views. Run `polarcore annotate` to see what was tracked"
        raise InputError(job.session.file, cause)
    optics, chosen = plan["optics"], plan["stretches"]
    # Matrices that were given belong to the curve that they were measured with.
    unknown = not any(camera.t_b or camera.t_g or camera.response for camera in cameras)
    one_each = list({stretch[0]: stretch for stretch in chosen}.values()) if unknown else []
    yield Step("estimate.response", _blocks(job, plan, optics, one_each, measure_response))
    if misfits := job.results("estimate.response"):
        optics = pool_response(optics, misfits)
    yield Step("estimate", _blocks(job, plan, optics, chosen, measure_lens))
    yield Step("estimate.pool", [Block("pool", _pool, (optics, job.results("estimate"), cameras))])


STAGE = Stage("estimate", steps, inputs=("survey", "ingest", "track", "pair"))


def _blocks(job: Job, plan: Json, optics: Json, chosen: list[list[int]], measure: Callable[..., Any]) -> list[Block]:
    return [
        Block(
            f"{lens}-{start}",
            _measure,
            (measure, job.store, optics, plan["patch_size"], lens, start, stop),
            **job.timeline(start, stop),
            frames=(start, stop),
        )
        for lens, start, stop in chosen
    ]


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
        "optics": describe_optics(sample, curves, see_through, store.attrs(layout.source(0))["fps"]),
        "patch_size": patch_size_for(np.concatenate(rows.outlines[(rows.status == 0).any(1)]), np.min(windows, 0)),
    }


def _pool(optics: Json, measured: list[Json], cameras: list[CameraCalibration]) -> Json:
    given = [camera.t_g for camera in cameras]
    return pool_rig(optics, measured, cameras) | {"given_t_g": given if all(given) else None}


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
