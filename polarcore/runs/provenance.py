"""What made a result, and what each stage cost."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

from polarcore.runs.job import Workspace
from polarcore.store import layout
from polarcore.store.status import now

_PACKAGES = ("polarcore", "numpy", "scipy", "numba", "opencv-python-headless", "av", "pymaxflow", "zarr", "distributed")


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the packages that can affect a result."""
    return {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}


def record_provenance(job: Workspace, wall_seconds: Mapping[str, float]) -> None:
    """Store each stage's cost. Processor time covers all its blocks, whenever they ran; wall time is this run's."""
    if not job.blocks_run and "provenance" in job.store.attrs(layout.result(job.label)):
        return
    stages = {}
    for stage, wall in wall_seconds.items():
        marks = [mark for step in job.engine.records.of_stage(stage).values() for mark in step]
        cpu = sum(mark.seconds for mark in marks)
        stages[stage] = {"cpu_seconds": round(cpu, 3), "wall_seconds": round(wall, 3), "blocks": len(marks)}
    provenance = {"versions": versions(), "stages": stages, "processed": now()}
    job.store.set_attrs(layout.result(job.label), provenance=provenance)
