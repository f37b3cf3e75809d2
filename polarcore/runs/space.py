"""Checking that a session's results will fit on the disk."""

import shutil
from collections.abc import Sequence

from polarcore.errors import InputError
from polarcore.runs.job import Job
from polarcore.store.kept import kept_views

# Typical bytes written for each pixel of source footage.
_WINDOWS = 0.075
_WHOLE_FRAMES = 0.75
_RESULTS = 0.085
_BENEFIT_OF_DOUBT = 0.6
"""A wrong refusal cannot be overridden, while the same command recovers from a disk that fills up later."""
_RESERVE = 16_000_000


def needed_bytes(jobs: Sequence[Job]) -> int:
    """An estimate of what a session's run has yet to write."""
    job, pixels = jobs[0], sum(view.width * view.height * len(view.timestamps) for view in jobs[0].views)
    is_new = job.keep_frames and not kept_views(job.folder)
    needed = _WHOLE_FRAMES * pixels * is_new + _missing(job, _WINDOWS * pixels * _share_used(job), "ingest")
    needed += sum(_missing(one, _RESULTS * pixels * _share_used(job), "separate", "composite") for one in jobs)
    return int(needed) + _RESERVE


def _missing(job: Job, expected: float, *steps: str) -> float:
    written = sum(seal[0] for step in steps for mark in job.marks(step) for seal in mark.files.values())
    return max(expected - written, 0)


def check_space(jobs: Sequence[Job]) -> None:
    """Raise if the disk is clearly too small."""
    job = jobs[0]
    needed, free = needed_bytes(jobs), shutil.disk_usage(job.folder).free
    if needed * _BENEFIT_OF_DOUBT > free:
        raise InputError(
            job.folder,
            f"not enough disk space: this session needs about {needed / 1e6:,.0f} MB more, and "
            f"{free / 1e6:,.0f} MB are free. Make room and run the same command again",
        )


def _share_used(job: Job) -> float:
    left = job.views[0].timestamps
    return float(((left >= (job.session.start or 0)) & (left < (job.session.end or float("inf")))).mean())
