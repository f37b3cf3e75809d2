"""Score the default method against the paper's, and each of its ideas, and write quality-figures.md.

    python reports/quality.py WORK TITLE=SESSION,SESSION... [TITLE=...] [--compare TITLE] [--ablate SESSION,SESSION...]

Each SESSION is a folder with a truth/, or a folder of those. The group named by --compare is run with `paper` too.
WORK is a working folder; what is up to date in it is not run again.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from speed import table

from polarcore.errors import PolarcoreError
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.simulate.score import score
from polarcore.store import layout

IDEAS = ("lens_shape", "pooled_scale", "eye_prior", "spatial_fill", "check_mapping", "leak", "eye_depth", "rim_mixture")
DECIMALS = {"eye": 1, "detail": 2, "colour": 2, "flicker": 2, "blocked": 1, "seam": 1, "worst": 1, "lost": 3, "ms": 1}
Scores = dict[str, float]


def scored(session: Path, work: Path, method: str, off: str = "") -> Scores | None:
    """None if the session is refused."""
    try:
        overrides = [f"{off}=false"] if off else []
        job = open_job(session, work / session.parent.name, method=method, overrides=overrides, label=off or method)
        run_stages(job, [stage for stage in STAGES if stage not in ("measure", "report")])
    except PolarcoreError as error:
        print(error, flush=True)
        return None
    seconds = np.nansum(job.store.read(layout.result(job.label), "seconds"), axis=1)
    scores = score(session, job.folder / job.label) | {"ms": 1000 * float(seconds.mean())}
    print(session.name, off or method, *cells([scores]), flush=True)
    return scores


def cells(runs: Iterable[Scores | None]) -> list[str]:
    """The means of those that were not refused."""
    done = [run for run in runs if run]
    return [
        f"{np.mean([run[key] for run in done]):.{places}f}" if done else "refused" for key, places in DECIMALS.items()
    ]


def methods_table(sessions: list[Path], methods: tuple[str, ...], work: Path) -> str:
    runs = {method: [scored(session, work, method) for session in sessions] for method in methods}
    rows = [[f"`{one.name}`", name, *cells([runs[name][k]])] for k, one in enumerate(sessions) for name in methods]
    rows += [["**mean**", name, *cells(runs[name])] for name in methods]
    return table(["Session", "Method", *DECIMALS], rows)


def ablation_table(sessions: list[Path], work: Path) -> str:
    rows = [
        [f"`{idea}`" if idea else "nothing", *cells([scored(session, work, "temporal", idea) for session in sessions])]
        for idea in ("", *IDEAS)
    ]
    names = ", ".join(f"`{session.name}`" for session in sessions)
    return f"Means over {names}.\n\n" + table(["Switched off", *DECIMALS], rows)


def folders(text: str) -> list[Path]:
    named = [Path(name).absolute() for name in text.split(",")]
    return [truth.parent for folder in named for truth in sorted(folder.glob("**/truth"))]


def sections(groups: list[str], compared: str | None, ablated: str | None, work: Path) -> Iterator[str]:
    yield "# Quality figures\n\nRendered footage. Written by `reports/quality.py`; see [quality.md](quality.md)."
    for title, sessions in (group.split("=", 1) for group in groups):
        methods = ("temporal", "paper") if title == compared else ("temporal",)
        yield f"## {title}\n\n{methods_table(folders(sessions), methods, work)}"
    if ablated:
        yield f"## Ablation\n\n{ablation_table(folders(ablated), work)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("groups", nargs="+")
    parser.add_argument("--compare")
    parser.add_argument("--ablate")
    arguments = parser.parse_args()
    text = "\n\n".join(sections(arguments.groups, arguments.compare, arguments.ablate, arguments.work))
    Path(__file__).with_name("quality-figures.md").write_text(text + "\n")


if __name__ == "__main__":
    main()
