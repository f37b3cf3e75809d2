"""Checking that a session's results will fit on the disk."""

import shutil

from polarcore.errors import InputError
from polarcore.stages.job import Job

# Typical bytes written for each pixel of source footage.
_WINDOWS = 0.1
_WHOLE_FRAMES = 1.0
_RESULTS = 0.17
_BENEFIT_OF_DOUBT = 0.6
"""A wrong refusal cannot be overridden, while the same command recovers from a disk that fills up later."""
_RESERVE = 16_000_000


def needed_bytes(job: Job) -> int:
    """An estimate of what the run has yet to write."""
    pixels = sum(view.width * view.height * len(view.timestamps) for view in job.views) * _share_used(job)
    footage = pixels * (_WHOLE_FRAMES if job.keep_frames else _WINDOWS)
    written = sum(
        sum(mark.files.values()) for stage in ("survey", "ingest", "enhance") for mark in job.stage_marks(stage)
    )
    return int(max(footage + pixels * _RESULTS - written, 0)) + _RESERVE


def check_space(job: Job) -> None:
    """Raise if the disk is clearly too small."""
    needed, free = needed_bytes(job), shutil.disk_usage(job.folder).free
    if needed * _BENEFIT_OF_DOUBT > free:
        raise InputError(
            job.folder,
            f"not enough disk space: this session needs about {needed / 1e6:,.0f} MB more, and "
            f"{free / 1e6:,.0f} MB are free. Make room and run the same command again",
        )


def _share_used(job: Job) -> float:
    left = job.views[0].timestamps
    return float(((left >= (job.session.start or 0)) & (left < (job.session.end or float("inf")))).mean())
