"""Draw crops.png: the three methods on simulated captures with the drawn face, at the default method's worst frame.

python reports/crops.py WORK
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from polarcore.analysis.figures import picture_grid
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.simulate.record import write_session
from polarcore.simulate.scene import Scene
from polarcore.simulate.score import read_truth

METHODS = ("reversal", "paper", "temporal")
SCENES: dict[str, dict[str, Any]] = {
    "ordinary": {"seed": 11},
    "dark skin, noise": {"seed": 12, "skin": 0.9, "noise": 3, "glare": 0.6},
    "bright glare": {"seed": 13, "glare": 2.5},
    "rippled lens": {"seed": 14, "lens": "rippled"},
}


def close_ups(video: Path, outlines: np.ndarray) -> np.ndarray:
    view, centres = open_view(video), outlines.mean((1, 2)).tolist()
    frames = (to_rgb8(frame.planes, view.format) for frame in view.frames())
    return np.array(
        [cv2.getRectSubPix(frame, (236, 90), centre) for frame, centre in zip(frames, centres, strict=True)]
    )


def row(work: Path, options: dict[str, Any]) -> dict[str, np.ndarray]:
    session = write_session(Scene(frames=40, **options), work / str(options["seed"]))
    folders = {"source": session}
    for method in METHODS:
        job = open_job(session, work / "results", method=method)
        run_stages(job, [stage for stage in STAGES if stage not in ("measure", "report")])
        folders[method] = job.folder / method
    outlines = read_truth(session)["outlines"][:, 0]
    shown = {
        name: close_ups(folder / "left.mp4", outlines)
        for name, folder in (folders | {"truth": session / "truth"}).items()
    }
    worst = np.square(shown["temporal"] - shown["truth"].astype(float)).mean((1, 2, 3)).argmax()
    return {name: frames[worst] for name, frames in shown.items()}


if __name__ == "__main__":
    figure = picture_grid({title: row(Path(sys.argv[1]), options) for title, options in SCENES.items()})
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=200, bbox_inches="tight")
