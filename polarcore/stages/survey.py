"""Survey: find the wearer in a few frames, and which lens each camera sees through."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from polarcore.engine.blocks import Block, Stage, Step
from polarcore.media.view import View
from polarcore.session.schema import Session
from polarcore.store import layout
from polarcore.store.declared import Attributes

if TYPE_CHECKING:
    from polarcore.runs.job import Job


def steps(job: Job) -> Iterator[Step]:
    yield Step("survey", [Block("survey", survey, (job.views, job.geometry), sources=job.stamps_of(0, 1))])
    (found,) = job.results("survey")
    shown = {name: value for name, value in found.items() if name != "targets"}  # which are large, and internal
    note = Attributes(job.store, layout.ROOT, {"survey": shown, "warnings": found["warnings"]})
    yield Step("survey.note", states=[note])


STAGE = Stage("survey", steps)


def survey(views: tuple[View, View], session: Session) -> dict[str, Any]:
    from polarcore.glasses.find import find_glasses

    finding = find_glasses(views, session)
    return {
        "see_through": finding.see_through,
        "warnings": finding.warnings,
        "other_wearers": finding.other_wearers,
        "frames": finding.frames,
        "outlines": finding.outlines.tolist(),
        "window": finding.window,
        "rim": finding.rim.to_json(),
        "targets": [target.to_json() for target in finding.targets],
    }
