"""Enhance: run the method over blocks of frames, and store the finished patches, fields and traces."""

from collections.abc import Iterator

import numpy as np

from polarcore.enhance.footage import Footage
from polarcore.enhance.frames import enhance
from polarcore.enhance.painting import paint_baseline
from polarcore.enhance.recovering import node_shape
from polarcore.enhance.rig import Json, Rig
from polarcore.methods.temporal.clip import HALO
from polarcore.settings import Finishing, Settings
from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.estimate import rows_key
from polarcore.stages.job import Job
from polarcore.stages.paired import Rows, read_footage, read_rows
from polarcore.store import layout
from polarcore.store.store import Store

VERSION = 2

BLOCK_FRAMES = 2 * layout.BLOCK


def run(job: Job) -> None:
    (plan,), (rig,) = job.results("estimate.plan"), job.results("estimate.pool")
    store, group = job.store, layout.result(job.label)
    (v, u), (x, y) = rig["optics"]["shape"], plan["patch_size"]
    node_v, node_u = node_shape((v, u), job.settings.method)
    count = store.shape(layout.PAIRS, "time")[0]
    store.create(group, {"frame": count, "y": y, "x": x, "v": v, "u": u, "node_v": node_v, "node_u": node_u})
    job.run("enhance", _blocks(job, plan, rig, count))
    calibration = job.session.calibration
    given = [calibration.for_view(view).t_g if calibration else None for view in (0, 1)]
    store.set_attrs(
        group,
        method=job.settings.method.name,
        settings=job.settings.as_typed(),
        see_through=rig["optics"]["see_through"],
        response=rig["optics"]["response"],
        **{name: rig[name] for name in ("deliver", "t_b", "warnings")},
        t_g=given if all(given) else None,
        rig=rig,
    )


def _blocks(job: Job, plan: Json, rig: Json, count: int) -> Iterator[Block]:
    inference = job.settings.as_typed() | {"crf": None, "preset": None}
    shared = make_key(VERSION, job.settings.method.identity, inference, rig, count)
    # The paper's method solves only a block's own frames, and is slow enough to want small blocks.
    for start, stop in spans(count, layout.BLOCK if job.settings.method.name == "paper" else BLOCK_FRAMES):
        arguments = (job.store, job.label, rig, job.settings, plan["patch_size"], start, stop)
        yield Block(
            str(start),
            make_key(shared, rows_key(plan, start - HALO, stop + HALO)),
            enhance_block,
            arguments,
            (start, stop),
        )


def enhance_block(
    store: Store, label: str, rig: Json, settings: Settings, patch_size: tuple[int, int], start: int, stop: int
) -> None:
    footage, rows, own = _read(store, patch_size, start, stop)
    result = enhance(footage, Rig.from_json(rig), settings, own, patch_size)
    traces = result.traces
    traces["status"], traces["tracking_confidence"] = rows.status[own], rows.confidence[own]
    traces["bridged"] = np.repeat(rows.borrowed[own].any(1, keepdims=True), 2, 1)
    store.write(
        layout.result(label),
        start,
        patch=result.patch,
        patch_origin=result.patch_origin,
        outline=rows.outlines[own],
        **{name: field for name, field in result.fields.items() if name in layout.variables(layout.RESULTS)},
        **{name: traces[name] for name in layout.TRACES},
    )


def _read(store: Store, patch_size: tuple[int, int], start: int, stop: int) -> tuple[Footage, Rows, range]:
    first = max(start - HALO, 0)
    rows, own = read_rows(store, first, stop + HALO), range(start - first, stop - first)
    return read_footage(store, rows, patch_size), rows, own


def stored_patch_size(store: Store, label: str) -> tuple[int, int]:
    height, width = store.shape(layout.result(label), "patch")[2:4]
    return width, height


def render_patches(store: Store, like_label: str, method: str, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """The patches and their origins for "reversal" or "dark", finished exactly as those of `like_label` were."""
    attrs = store.attrs(layout.result(like_label))
    size = stored_patch_size(store, like_label)
    footage, _, own = _read(store, size, start, stop)
    result = paint_baseline(footage, Rig.from_json(attrs["rig"]), Finishing(**attrs["settings"]), own, size, method)
    return result.patch, result.patch_origin
