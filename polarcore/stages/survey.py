"""Survey: find the wearer in a few frames, and which lens each camera sees through."""

from typing import Any

from polarcore.media.view import View
from polarcore.session.schema import Session
from polarcore.stages.blocks import Block, make_key
from polarcore.stages.job import Job

VERSION = 3


def run(job: Job) -> None:
    settings = job.session.model_dump(
        mode="json", include={"lenses", "corrections", "see_through", "start", "end", "offset"}
    )
    key = make_key(VERSION, [view.fingerprint for view in job.views], settings)
    (found,) = job.run("survey", [Block("survey", key, survey, (job.views, job.session))])
    job.store.set_attrs(survey=found, warnings=found["warnings"])


def survey(views: tuple[View, View], session: Session) -> dict[str, Any]:
    from polarcore.glasses.find import find_glasses

    finding = find_glasses(views, session)
    return {
        "see_through": finding.see_through,
        "warnings": finding.warnings,
        "frames": finding.frames,
        "outlines": finding.outlines.tolist(),
        "window": finding.window,
        "rim": finding.rim.to_json(),
        "targets": [target.to_json() for target in finding.targets],
    }
