"""Measure what making a study's videos costs, and how its statistics behave on random votes.

    python reports/study.py DIR [DIR ...]

Each DIR is an output folder of `polarcore process`. Prints the tables of study.md.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.study import stats
from polarcore.study.make import make_study
from polarcore.study.plan import plan_trials
from polarcore.study.videos import ENCODER_THREADS

DESIGNS = {
    "2D and 3D (default)": "",
    "2D alone": "modes: [2d]",
    "3D alone": "modes: [3d]",
    "whole frames": "crop: frame",
    "eyes alone": "crop: [400, 200, 480, 240]",
}
STUDIES, PEOPLE, CLIPS = 4000, 20, 9


def encoding_seconds(video: Path, scratch: Path) -> float:
    """Processor time to encode a video's frames again with the same settings. Decoding is not counted."""
    view = open_view(video)
    frames = [frame.planes for frame in view.frames()]
    started = time.process_time()
    with VideoWriter(scratch / "bare.mp4", view.width, view.height, view.fps, threads=ENCODER_THREADS) as writer:
        for planes in frames:
            writer.write_planes(planes)
    return time.process_time() - started


def cost_row(results: Path, design: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "study.yaml").write_text(DESIGNS[design])
        started = time.process_time()
        made = make_study(results, scratch / "study", study_file=scratch / "study.yaml")
        making = time.process_time() - started
        bare = sum(encoding_seconds(video, scratch) for video in (scratch / "study").rglob("*.mp4"))
        again = make_study(results, scratch / "study", participants=200).encoded
    figures = f"{made.clips} | {made.encoded} | {making:.1f} | {bare:.1f} | {making / bare:.2f} | {again}"
    return f"| {results.name} | {design} | {figures} |"


def null_row(title: str, taste: float) -> str:
    """Nobody prefers a version on average. With `taste`, each participant still has lasting likings of their own."""
    random, person = np.random.default_rng(0), np.repeat(np.arange(PEOPLE), CLIPS)
    panel = np.argsort([trial.order for p in range(PEOPLE) for trial in plan_trials(p, CLIPS, ["2d"], 0)[1:]])
    outcomes = []
    for study in range(STUDIES):
        dislike = random.normal(size=panel.shape) + taste * random.normal(size=(PEOPLE, 3))[person]
        votes = stats.Rankings(person, rankdata(dislike, axis=1), panel)
        means, (low, high) = votes.means(votes.rank), stats.intervals(votes, votes.rank, study)
        p = (
            stats.friedman(means).p,
            min(pair.p_holm for pair in stats.compare_pairs(means)),
            stats.position_bias(votes).p,
        )
        outcomes.append([*np.less(p, 0.05), np.mean((low <= 2) & (high >= 2))])
    return f"| {title} | " + " | ".join(f"{share:.1%}" for share in np.mean(outcomes, axis=0)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    print("| Footage | Design | Clips | Videos | Making (s) | Bare encoding (s) | Ratio | New videos for 200 people |")
    print("|---|---|" + "--:|" * 6)
    for results in parser.parse_args().results:
        for design in DESIGNS:
            print(cost_row(results, design), flush=True)
    print("\n| Votes | Friedman rejects | Any pair rejects | Position rejects | Interval covers |\n|---|" + "--:|" * 4)
    print(null_row("independent", 0), null_row("each participant has a taste", 1.5), sep="\n")


if __name__ == "__main__":
    main()
