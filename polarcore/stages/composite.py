"""Composite: paint the recovered eyes into both views' patches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from polarcore.engine.blocks import Block, Read, Stage, Step, spans
from polarcore.engine.keys import Label
from polarcore.enhance.painting import HALO, paint
from polarcore.enhance.rig import Json, Rig
from polarcore.settings import Finishing
from polarcore.store import layout
from polarcore.store.declared import Arrays, Attributes
from polarcore.store.patches import drop_surround
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows

if TYPE_CHECKING:
    from polarcore.runs.job import Job


def steps(job: Job) -> Iterator[Step]:
    (plan,), (rig,) = job.results("estimate.plan"), job.results("estimate.pool")
    store, group, count, (x, y) = job.store, layout.result(job.label), job.frame_count, plan["patch_size"]
    arrays = Arrays(store, group, layout.PAINTED, {"frame": count, "y": y, "x": x})
    blocks = [
        Block(
            str(start),
            composite_block,
            (store, Label(job.label), rig, job.settings.finishing, plan["patch_size"], start, stop),
            **job.timeline(start - HALO, stop + HALO, Read("separate", (start, stop))),
            writes=[arrays.frames(start, stop)],
            frames=(start, stop),
        )
        for start, stop in spans(count, layout.BLOCK)
    ]
    yield Step("composite", blocks, [arrays, Attributes(store, group, {"surround_dropped": True})])


STAGE = Stage("composite", steps, inputs=("ingest", "track", "pair", "estimate", "separate"), per_label=True)


def composite_block(
    store: Store, label: str, rig: Json, finishing: Finishing, patch_size: tuple[int, int], start: int, stop: int
) -> None:
    first, group = max(start - HALO, 0), layout.result(label)
    rows, own = read_rows(store, first, stop + HALO), range(start - first, stop - first)
    eyes = (store.read(group, name, start, stop) for name in ("recovered", "exposure_ratio"))
    painted = paint(read_footage(store, rows, patch_size), Rig.from_json(rig), finishing, own, patch_size, *eyes)
    drop_surround(painted.patch)
    store.write(group, start, outline=rows.outlines[own], **vars(painted))
