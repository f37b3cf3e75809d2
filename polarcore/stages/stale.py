"""Taking out of sight whatever a change is about to make wrong."""

from polarcore.analysis.folder import PAGE
from polarcore.stages.job import Job, stage_of
from polarcore.stages.marks import read_mark
from polarcore.store import layout

_SHARED_INPUTS = ("ingest", "track", "pair")
"""Not the survey: footage that it refuses, such as a half-copied file, must not cost the results of the old."""
_OWN_INPUTS = ("estimate", "enhance")


def withdraw_stale(job: Job, step: str) -> list[str]:
    """Before a step changes, withdraw what was made from it. Returns the other labels that this took away."""
    if stage_of(step) not in (*_SHARED_INPUTS, *_OWN_INPUTS):
        return []
    labels = job.store.labels(unfinished=True) if stage_of(step) in _SHARED_INPUTS else []
    others = [label for label in labels if label != job.label]
    (job.folder / PAGE).unlink(missing_ok=True)
    for label in (job.label, *others):
        job.store.set_attrs(layout.result(label), complete=False)
        _remove_delivered(job, label)
    for label in others:
        # Set aside, not deleted: the label's next run redoes only the blocks that the change touched.
        for group in (layout.measures(label), layout.result(label)):
            job.store.move_out(group, job.scratch_of(label) / "aside" / group)
    return others


def restore_label(job: Job) -> None:
    """Put back this label's results if they were set aside. They stay incomplete until the run ends."""
    for group in (layout.result(job.label), layout.measures(job.label)):
        job.store.move_in(group, job.scratch / "aside" / group)


def _remove_delivered(job: Job, label: str) -> None:
    """Delete the label's videos and tables, but nothing that the user put beside them."""
    delivered = job.folder / label
    if not any(delivered.glob("*")):
        return
    for path in [*job.scratch_of(label).glob("marks/export*/*.json"), *job.work.glob("marks/report*/*.json")]:
        for name in mark.files if (mark := read_mark(path)) else ():
            if (job.folder / name).is_relative_to(delivered):
                (job.folder / name).unlink(missing_ok=True)
