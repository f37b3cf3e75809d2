"""Measure outline error, jitter and cost against the truth, and write reports/tracking.md.

    python reports/tracking.py FOLDER...

Each FOLDER holds sessions with a truth/lenses.npz, such as those that reports/heldout.py renders.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import resample
from scipy.spatial import KDTree
from speed import hardware, table

from polarcore.runs.job import Job
from polarcore.runs.pipeline import open_job, run_stages
from polarcore.session.load import load_session
from polarcore.store import layout

CURVE_POINTS = 8192
LEAST_TIMED_FRAMES = 300

METHOD = """\
# Tracking

All footage here is rendered, or has the effect painted in; none is from a real rig.
Remake this page with `python reports/tracking.py FOLDER...`.
The tracker's constants were chosen while looking at these sessions, so they are not a blind test.

In the field takes the rim's visible edge itself moves against the true outline by about 0.3 pixels as the head turns.

Figures are in pixels, over both views and every frame in which the truth shows both lenses and none is flagged.

| Figure | Meaning |
|---|---|
| edge | RMS distance from the outline's points to the true edge of the glass |
| worst | the largest such distance |
| wander | RMS distance of each point from the physical point that it follows best, in any direction |
| jitter | RMS change of that error from one frame to the next |
| flagged | lenses not marked usable, of those that the truth shows |

"Drawn" runs start from the session's outlines, which are about a pixel off. "Found" runs have none.
"""


def run(session: Path, out: Path, drawn: bool) -> tuple[Job, list[float]]:
    """The job, and the CPU seconds of survey, ingest and track."""
    job = open_job(session, out)
    if not drawn:
        job = replace(job, session=job.session.model_copy(update={"lenses": None}))
    seconds = []
    for stage in ("survey", "ingest", "track"):
        started = time.process_time()
        run_stages(job, [stage])
        seconds.append(time.process_time() - started)
    return job, seconds


def errors(job: Job, truth: np.lib.npyio.NpzFile) -> list[str]:
    found, status = (
        np.stack([job.store.read(layout.track(view), name) for view in (0, 1)], axis=1)
        for name in ("outline", "status")
    )
    visible = truth.get("visible", np.ones(status.shape, bool))
    frames = np.flatnonzero((visible & (status == 0)).all(axis=(1, 2)))
    true = truth["outlines"].astype(float)
    nearest = list(map(_nearest, found[frames].reshape(-1, 32, 2), true[frames].reshape(-1, 32, 2)))
    distance, along = np.swapaxes(nearest, 0, 1).reshape(2, -1, 2, 2, 32)
    places = np.angle(np.exp(2j * np.pi * along).mean(axis=(0, 1))) / (2 * np.pi) % 1
    error = np.full(found.shape, np.nan)
    for frame in frames:
        curves = resample(true[frame], CURVE_POINTS, axis=2)
        error[frame] = found[frame] - curves[:, [[0], [1]], (places * CURVE_POINTS).astype(int) % CURVE_POINTS]
    figures = [
        _rms(distance[..., None]),
        distance.max(),
        _rms(error - np.nanmean(error, axis=(0, 1))),
        _rms(np.diff(error, axis=0)),
    ]
    return [*(f"{figure:.2f}" for figure in figures), f"{(visible & (status > 0)).sum()} of {visible.sum()}"]


def _nearest(points: np.ndarray, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance to the curve through an outline, and how far round the curve that is, from 0 to 1."""
    distance, index = KDTree(resample(outline, CURVE_POINTS), balanced_tree=False).query(points)
    return distance, index / CURVE_POINTS


def _rms(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean((vectors**2).sum(axis=-1))))


def costs(job: Job, seconds: list[float]) -> list[str]:
    started = time.process_time()
    count = sum(1 for view in job.views for _ in view.frames()) // 2
    decode, (survey, ingest, track) = time.process_time() - started, seconds
    size = f"{count} of {job.views[0].width}x{job.views[0].height}"
    return [size, f"{survey:.1f} s", *(f"{1e3 * part / count:.1f} ms" for part in (decode, ingest - decode, track))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parts, timed = [METHOD], []
    for folder in parser.parse_args().folders:
        rows = []
        for file in sorted(folder.glob("*/truth/lenses.npz")):
            session = file.parents[1]
            for drawn in (True, False) if load_session(session).lenses else (False,):
                with tempfile.TemporaryDirectory() as out:
                    job, seconds = run(session, Path(out), drawn)
                    rows.append([f"`{session.name}`", "drawn" if drawn else "found", *errors(job, np.load(file))])
                    print(*rows[-1], flush=True)
                    if not drawn and len(job.views[0].timestamps) >= LEAST_TIMED_FRAMES:
                        timed.append([f"`{session.name}`", *costs(job, seconds)])
        if not rows:
            parser.error(f"{folder} holds no session with a truth/lenses.npz")
        parts += [
            f"## Sessions: {folder.name}\n",
            table(["Session", "Start", "edge", "worst", "wander", "jitter", "flagged"], rows) + "\n",
        ]
    if timed:
        parts += [
            f"## Cost\n\nCPU time once compiled, per stereo frame but for the survey, on {hardware()}.\n",
            table(["Session", "Frames", "survey", "bare decode", "ingest beyond that", "track"], timed) + "\n",
        ]
    Path(__file__).with_suffix(".md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main()
