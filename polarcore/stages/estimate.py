"""Estimate: measure what belongs to the whole clip on a few stretches of it, and pool the measurements."""

from typing import Any

import numpy as np

from polarcore.enhance.footage import patch_size_for, stretches
from polarcore.enhance.rig import Json, describe_optics, measure_lens, optics_from_json, pool_rig
from polarcore.errors import InputError
from polarcore.model.colour import Curve
from polarcore.session.calibration import Calibration, CameraCalibration
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.stages.paired import read_footage, read_rows
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 1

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
    calibrated = all(camera.t_b for camera in cameras)
    blocks = [
        Block(
            f"{lens}-{start}",
            make_key(key, lens, start, stop, calibrated),
            _measure,
            (store, plan, lens, start, stop, calibrated),
        )
        for lens, start, stop in plan["stretches"]
    ]
    measured = job.run("estimate", blocks)
    key = make_key(job.keys("estimate"), cameras)
    job.run("estimate.pool", [Block("pool", key, pool_rig, (plan["optics"], measured, cameras))])


def _plan(store: Store, cameras: list[CameraCalibration], see_through: list[int]) -> Json | None:
    """Choose the lens grids, the patch's size and the stretches to measure."""
    rows = [read_rows(store, *span) for span in spans(store.shape(layout.PAIRS, "time")[0], 64 * layout.BLOCK)]
    usable = np.concatenate([part.status for part in rows]) == 0
    outlines = np.concatenate([part.outlines for part in rows])[usable.all(1)].reshape(
        -1, 2, layout.FIXED_SIZES["point"], 2
    )
    if not len(outlines):
        return None
    curves = [
        Curve(camera.response)
        if camera.response
        else Curve.named(store.attrs(layout.source(view))["format"]["transfer"])
        for view, camera in enumerate(cameras)
    ]
    windows = [store.shape(layout.source(view), "plane_0")[:0:-1] for view in (0, 1)]
    return {
        "optics": describe_optics(outlines[:: len(outlines) // 2000 * 2 + 1], curves, see_through),
        "patch_size": patch_size_for(outlines, np.min(windows, 0)),
        "stretches": [(lens, *stretch) for lens in (0, 1) for stretch in _choose_stretches(usable[:, lens])],
    }


def _choose_stretches(usable: np.ndarray) -> list[tuple[int, int]]:
    pieces = [
        (run.start + start, run.start + stop) for run in stretches(usable) for start, stop in spans(len(run), STRETCH)
    ]
    longest = max(stop - start for start, stop in pieces)
    pieces = [(start, stop) for start, stop in pieces if stop - start > 0.7 * longest]
    return [pieces[part[len(part) // 2]] for part in np.array_split(np.arange(len(pieces)), STRETCHES) if len(part)]


def _measure(store: Store, plan: dict[str, Any], lens: int, start: int, stop: int, calibrated: bool) -> Json:
    footage = read_footage(store, read_rows(store, start, stop), plan["patch_size"])
    swapped = bool(store.attrs(layout.PAIRS)["swapped"])
    return measure_lens(
        footage, optics_from_json(plan["optics"]), lens, range(stop - start), swapped=swapped, calibrated=calibrated
    )
