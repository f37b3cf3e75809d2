"""Check the verdict and the flicker measure against the truth of random scenes. Prints the tables of verdict.md.

    python reports/verdict.py INGREDIENTS OUT [--first 100] [--count 15] [--render-only]

INGREDIENTS holds faces/ and rooms/, as for heldout.py. OUT is a working folder, from which a second run resumes.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from polarcore.analysis.summary import summarise
from polarcore.analysis.traces import read_traces
from polarcore.errors import InputError
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.simulate.record import write_session
from polarcore.simulate.score import score
from polarcore.simulate.variety import random_scene

METHODS = ("temporal", "paper", "reversal")
FRAMES = 32
# In turn: as drawn, then easier and harder, so that results run from good to ruined.
VARIANTS: list[dict[str, Any]] = [
    {},
    {"glare": 0.1, "shade": 0},
    {"glare": 0.3, "shade": 0},
    {"glare": 6},
    {"glare": 0.15},
    {"shade": 0},
    {"glare": 0.05, "shade": 0},
    {"glare": 2.5, "shade": 0},
]


def rendered(number: int, ingredients: Path, out: Path) -> Path:
    folder = out / "scenes" / str(number)
    if not (folder / "session.yaml").exists():
        faces, rooms = (sorted((ingredients / kind).glob("[!.]*")) for kind in ("faces", "rooms"))
        options = VARIANTS[number % len(VARIANTS)] | {"frames": FRAMES, "room": rooms[number % len(rooms)]}
        options |= {"face": faces[number // 3 % len(faces)]} if number % 5 else {}
        # Without a chart, nothing could tell the filter's colour from the room's.
        options["filter_cancelled"] = not random_scene(number).calibration
        write_session(random_scene(number, **options), folder)
    return folder


def results(session: Path, out: Path) -> Iterator[dict[str, Any]]:
    for method in METHODS:
        job = open_job(session, out / "results", method=method)
        try:
            run_stages(job, STAGES[: STAGES.index("report")])
        except InputError as error:
            print(f"Refused: {error}")
            return
        summary, true = summarise(read_traces(job.store, method)), score(session, job.folder / method)
        judged = {"verdict": summary.verdict, "error": summary.judgement.error, "flicker": summary.flicker}
        faults = ", ".join(fault.name for fault in summary.judgement.faults)
        truth = {"eye": true["eye"], "lost": true["lost"], "true_flicker": true["flicker"]}
        yield {"scene": session.name, "method": method, "faults": faults} | judged | truth


def print_tables(table: pd.DataFrame) -> None:
    print("| Results | Count | Estimated error against `eye` | Flicker against the truth's |\n|---|---|---|---|")
    for title, own in [("all", table), *table.groupby("method", sort=False)]:
        error, flicker = -own.error.corr(own.eye, "spearman"), own.flicker.corr(own.true_flicker, "spearman")
        print(f"| {title} | {len(own)} | {error:.2f} | {flicker:.2f} |")
    bad = (table.eye < 26) | (table.lost > 0.02)
    classes = {
        "Under 26 dB, or over 2% lost": bad,
        "Between": ~bad & (table.eye <= 31),
        "Over 31 dB": ~bad & (table.eye > 31),
    }
    print("\n| Truth | good | fair | poor |\n|---|---|---|---|")
    for title, own in classes.items():
        print(
            f"| {title} | {' | '.join(str((table.verdict[own] == word).sum()) for word in ('good', 'fair', 'poor'))} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ingredients", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--first", type=int, default=100)
    parser.add_argument("--count", type=int, default=15)
    parser.add_argument("--render-only", action="store_true")
    given = parser.parse_args()
    sessions = [
        rendered(number, given.ingredients, given.out) for number in range(given.first, given.first + given.count)
    ]
    if not given.render_only:
        table = pd.DataFrame(row for session in sessions for row in results(session, given.out))
        table.to_csv(given.out / "verdicts.csv", index=False)
        print_tables(table)


if __name__ == "__main__":
    main()
