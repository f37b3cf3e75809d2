"""Check the flicker measure and its blame against footage whose truth is known. Prints the tables of flicker.md.

    python reports/flicker.py SESSIONS SCORER OUT [--inject]

SESSIONS holds session folders with a `truth/`. SCORER is a script that takes a session and a folder of videos, and
prints JSON with `flicker`. OUT is a working folder; delete it after changing a method.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import spearmanr

from polarcore.analysis.events import find_events
from polarcore.analysis.flicker import FlickerMeter
from polarcore.analysis.jitter import rms
from polarcore.analysis.traces import VARIABLES, Traces, read_traces
from polarcore.files import remove_folder
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.methods.temporal import em
from polarcore.runs.job import Job
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.stages import composite, separate
from polarcore.store import layout

METHODS = ("reversal", "paper", "temporal")
FRAME = 15
JUMPS = {
    "Scale up by half": {"scale": 1.5},
    "Disparity out by 3 px": {"disparity": 3},
    "Disparity out by 8 px": {"disparity": 8},
    "One view's outlines out by 4 px": {"outline": 4},
}


def processed(session: Path, out: Path, method: str) -> Job:
    job = open_job(session, out, method=method)
    run_stages(job)
    return job


def true_flicker(scorer: Path, session: Path, job: Job) -> float:
    command = [sys.executable, scorer, session, job.folder / job.label]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["flicker"]


def events_in_truth(session: Path) -> int:
    """The wanted result is a clean clip with the session's own blinks, glances and head motion."""
    views = [open_view(session / "truth" / f"{name}.mp4") for name in layout.VIEWS]
    outlines = np.load(session / "truth" / "lenses.npz")["outlines"]
    pairs = zip(*(view.frames() for view in views), strict=True)
    pictures = (np.array([to_rgb8(frame.planes, views[0].format) for frame in pair]) for pair in pairs)
    meter = FlickerMeter(outlines, np.ones((len(outlines), 2), bool), (0, 1), views[0].fps)
    for frame, pair in enumerate(pictures):
        meter.add(frame, pair)
    unknown = dict.fromkeys(VARIABLES, np.full((len(outlines), 2), np.nan))
    return len(find_events(Traces("truth", views[0].timestamps, unknown | meter.traces())))


def print_ranking(sessions: list[Path], scorer: Path, out: Path) -> None:
    figures = np.zeros((len(sessions), len(METHODS), 2))
    print(f"| Session | {' | '.join(METHODS)} | Events in the truth |\n|---|---|---|---|---|")
    for row, session in zip(figures, sessions, strict=True):
        for cell, method in zip(row, METHODS, strict=True):
            job = processed(session, out, method)
            cell[:] = rms(read_traces(job.store, method).values["flicker"]), true_flicker(scorer, session, job)
        cells = " | ".join(f"{ours:.1f} / {true:.1f}" for ours, true in row)
        print(f"| `{session.name}` | {cells} | {events_in_truth(session)} |", flush=True)
    within = " | ".join(f"{spearmanr(figures[:, index]).statistic:.2f}" for index in range(len(METHODS)))
    print(f"| Spearman | {within} | |\n\nPooled: {spearmanr(figures.reshape(-1, 2)).statistic:.2f}\n")


@contextmanager
def injected(scale: float = 1, disparity: float = 0, outline: float = 0) -> Iterator[None]:
    """Make the default method use a wrong value in one frame."""
    fit_block, read_rows = em.fit_block, separate.read_rows

    def wrong_fit(given: em.Given, model: Any) -> Any:
        fit = fit_block(given, model)
        fit.scale[FRAME] *= scale
        fit.warp[FRAME, ..., 0] += disparity * fit.warp.shape[2] / given.clip.outside.shape[1]
        return fit

    def wrong_rows(*arguments: Any) -> Any:
        rows = read_rows(*arguments)
        rows.outlines[FRAME, 1, ..., 0] += outline
        return rows

    with (
        patch.object(em, "fit_block", wrong_fit),
        patch.object(separate, "read_rows", wrong_rows),
        patch.object(composite, "read_rows", wrong_rows),
    ):
        yield


def enhanced_frame(job: Job, jump: dict[str, Any]) -> np.ndarray:
    """Enhance and measure again with a jump, and return the RGBA patches of its frame."""
    remove_folder(job.scratch)
    job.engine.records.refresh()
    with injected(**jump):
        run_stages(job, ["separate", "composite", "measure"])
    return job.store.read(layout.result(job.label), "patch", FRAME, FRAME + 1).astype(float)


def outcome(job: Job, jump: dict[str, Any], sound: np.ndarray) -> str:
    """What the report says about a jump, and in brackets by how much it changed its frame's lenses."""
    harm = rms((enhanced_frame(job, jump) - sound)[sound[..., 3] > 0][:, :3])
    events = find_events(read_traces(job.store, job.label))
    found = next((event for event in events if event.start - 1 <= FRAME <= event.stop), None)
    verdict = f"{found.frame}, {found.cause}" if found else "no event"
    return f"{verdict} ({harm:.1f})"


def print_injections(sessions: list[Path], out: Path) -> None:
    print(f"| Session | {' | '.join(JUMPS)} |\n|---|---|---|---|---|")
    for session in sessions:
        job = open_job(session, out / "injected")
        run_stages(job, STAGES[: STAGES.index("separate")])
        sound = enhanced_frame(job, {})
        print(f"| `{session.name}` | {' | '.join(outcome(job, jump, sound) for jump in JUMPS.values())} |", flush=True)
        job.store.remove(layout.result(job.label))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("sessions", "scorer", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--inject", action="store_true", help="print the table of injected jumps instead")
    arguments = parser.parse_args()
    sessions = sorted(truth.parent for truth in arguments.sessions.glob("*/truth"))
    if arguments.inject:
        print_injections(sessions, arguments.out)
    else:
        print_ranking(sessions, arguments.scorer, arguments.out)


if __name__ == "__main__":
    main()
