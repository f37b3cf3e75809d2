"""Score the three methods and each idea of the default one, and write quality-figures.md.

    python reports/quality.py SESSIONS SCORER WORK [--heldout DIR]

SESSIONS holds the nine practice sessions, each with its truth/. SCORER is a script that takes a session and a folder
of videos and prints JSON. DIR is what heldout.py rendered. WORK is a working folder; delete it after changing the code.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from heldout import SESSIONS
from ruamel.yaml import YAML
from speed import table
from threadpoolctl import threadpool_limits

from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.store import layout

MAIN = ("monitor", "weak", "sky", "dim", "large", "bare")
HARD = ("flat", "plastic", "webcam")
METHODS = ("temporal", "paper", "reversal")
IDEAS = ("lens_shape", "pooled_scale", "eye_prior", "spatial_fill", "check_mapping", "leak", "eye_depth", "rim_mixture")
MEASURES = ("eye", "flicker", "blocked", "seam", "worst", "ssim", "around", "frame")
Scores = dict[str, dict[str, float]]


def scored(
    session: Path, scorer: Path, work: Path, method: str, off: str = "", file: Path | None = None
) -> dict[str, float]:
    job = open_job(file or session, work, method=method, overrides=[f"{off}=false"] if off else [], label=off or method)
    run_stages(job, [stage for stage in STAGES if stage not in ("measure", "report")])
    printed = subprocess.run([sys.executable, scorer, session, job.folder / job.label], check=True, capture_output=True)
    seconds = np.nansum(job.store.read(layout.result(job.label), "seconds"), axis=1)
    return json.loads(printed.stdout) | {"ms": 1000 * float(seconds.mean())}


def rewritten(session: Path, work: Path, name: str, **changes: Any) -> Path:
    """A session file for the same footage, with some keys changed or, where they are None, left out."""
    keys = YAML(typ="safe").load(session / "session.yaml") | changes
    keys |= {side: str(session.absolute() / keys[side]) for side in layout.VIEWS} | {"name": f"{session.name}-{name}"}
    path = work / f"{keys['name']}.yaml"
    path.write_text(json.dumps({key: value for key, value in keys.items() if value is not None}))
    return path


def told_everything(session: Path, work: Path) -> Path:
    """Outlines to the nearest pixel and both matrices, copied from the truth as a careful user might supply them."""
    truth = np.load(session / "truth" / "lenses.npz")
    lenses = dict(zip(layout.VIEWS, truth["outlines"][0, :, :, ::2].round().tolist(), strict=True))
    return rewritten(
        session, work, "told", lenses=lenses, calibration={key: truth[key].tolist() for key in ("t_g", "t_b")}
    )


def all_runs(session: Path, scorer: Path, work: Path) -> Scores:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    runs = {method: scored(session, scorer, work, method) for method in METHODS}
    if session.name in (*MAIN, *HARD):
        runs |= {idea: scored(session, scorer, work, "temporal", idea) for idea in IDEAS}
        other = (
            told_everything(session, work) if session.name == "bare" else rewritten(session, work, "found", lenses=None)
        )
        runs["other"] = scored(session, scorer, work, "temporal", file=other)
    return runs


def mean(results: dict[str, Scores], names: Iterable[str], run: str) -> dict[str, float]:
    return {key: float(np.mean([results[name][run][key] for name in names])) for key in MEASURES}


def cells(scores: dict[str, float], keys: Iterable[str] = MEASURES) -> list[str]:
    return [f"{scores[key]:.{ {'ssim': 3, 'flicker': 2}.get(key, 1) }f}" for key in keys]


def methods_table(results: dict[str, Scores], names: Iterable[str], pooled: tuple[str, ...]) -> str:
    rows = [
        [f"`{name}`", method, *cells(results[name][method], (*MEASURES, "ms"))] for name in names for method in METHODS
    ]
    rows += [["**mean of the first six**", method, *cells(mean(results, pooled, method)), ""] for method in METHODS]
    return table(["Session", "Method", *MEASURES, "ms"], rows)


def sections(results: dict[str, Scores], heldout: list[str]) -> Iterator[str]:
    yield "# Quality figures\n\nRendered footage. Written by `reports/quality.py`; see [quality.md](quality.md)."
    yield "## Practice sessions\n\n" + methods_table(results, (*MAIN, *HARD), MAIN)
    if heldout:
        yield "## Held-out sessions\n\n" + methods_table(results, heldout, tuple(heldout[:6]))
    rows = [
        [
            f"`{run}`" if run in IDEAS else "nothing",
            *cells(mean(results, MAIN, run), MEASURES[:5]),
            *cells(mean(results, HARD, run), MEASURES[:2]),
        ]
        for run in ("temporal", *IDEAS)
    ]
    yield "## Ablation\n\nMeans over the first six practice sessions, and over the three hard ones.\n\n" + table(
        ["Switched off", *MEASURES[:5], "hard: eye", "hard: flicker"], rows
    )
    pairs = {name: [results[name][run]["eye"] for run in ("temporal", "other")] for name in (*MAIN, *HARD)}
    pairs["bare"].reverse()
    yield (
        "## With nothing marked\n\n`eye` with the session file's outlines and without. `bare` has none, so its first "
        "figure is with outlines and matrices copied from its truth, and its second with neither.\n\n"
        + table(
            ["Session", "given", "found"],
            [[f"`{name}`", *(f"{eye:.1f}" for eye in pair)] for name, pair in pairs.items()],
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("sessions", "scorer", "work", "--heldout"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    heldout = list(SESSIONS) if arguments.heldout else []
    folders = [arguments.heldout / name for name in heldout[::-1]] + [
        arguments.sessions / name for name in (*MAIN, *HARD)
    ]
    arguments.work.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(2) as pool:
        runs = {folder.name: pool.submit(all_runs, folder, arguments.scorer, arguments.work) for folder in folders}
        results = {name: run.result() for name, run in runs.items()}
    Path(__file__).with_name("quality-figures.md").write_text("\n\n".join(sections(results, heldout)) + "\n")


if __name__ == "__main__":
    main()
