"""Time every command and the Python API against a bare transcode, and write speed.md.

    python reports/speed.py [--heights 720 1080] [--seconds 60] [--footage DIR] [--out FILE] [--quick]

Run it on Linux, on a quiet machine. It uses two cores. `--footage` keeps the simulated clips for the next time.
`--quick` times only `process`: a short clip, a long one and a batch, at the first height.
"""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import speed_footage as footage
from timing import Cost, floor, measure

from polarcore.engine.marks import read_mark
from polarcore.engine.records import WORK_FOLDER
from polarcore.runs.pipeline import STAGES
from polarcore.runs.provenance import versions
from polarcore.store import layout
from polarcore.store.store import STORE_NAME, Store

POLARCORE = Path(sys.executable).with_name("polarcore")
SHORT = 2
BATCH = 30
MANY_WORKERS = 100

METHOD = """\
# Speed

Written by `python reports/speed.py`, on {hardware}.

The footage is rendered by the simulator, from a seed that nothing was tuned to: six seconds at 30 frames a second,
played forwards and backwards to length. Each session is two videos with no outlines and no calibration. Numba's
kernels are already compiled. Each figure is one run of a fresh process, from its start to its exit. Processor time and
memory cover all its child processes; memory is the peak of their proportional set sizes, sampled twice a second.

The *floor* decodes both views and encodes them again with polarcore's encoder settings and nothing else, one process
on each core. It is measured just before each run that it is compared with."""

BY_STAGE = "## By stage\n\nWall time, and processor time for a stereo frame. The first stages overlap Prefect's start."

PAIR = """
import sys, time, polarcore
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from pathlib import Path
views = [open_view(Path(sys.argv[1], name)) for name in ("left.mp4", "right.mp4")]
pair = [to_rgb8(next(view.frames()).planes, view.format) for view in views]
polarcore.enhance_pair(*pair)
"""


@dataclass(frozen=True)
class Run:
    """One `polarcore process`."""

    session: Path
    out: Path
    frames: int
    label: str
    cost: Cost
    floor: Cost

    @property
    def folder(self) -> Path:
        return self.out / self.session.name

    @property
    def stages(self) -> dict[str, dict[str, float]]:
        return Store(self.folder / STORE_NAME).attrs(layout.result(self.label))["provenance"]["stages"]

    @property
    def fixed_seconds(self) -> float:
        return self.cost.wall - sum(stage["wall_seconds"] for stage in self.stages.values())

    @property
    def inference_ms(self) -> float:
        seconds = Store(self.folder / STORE_NAME).read(layout.result(self.label), "seconds")
        return 1000 * float(np.nansum(seconds)) / self.frames

    def stage_ms(self, *stages: str) -> float:
        return 1000 * sum(self.stages[stage]["cpu_seconds"] for stage in stages) / self.frames


class Bench:
    def __init__(self, clips: Path, scratch: Path) -> None:
        self.clips, self.scratch = clips, scratch

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "out"

    def process(
        self, height: int, seconds: int, method: str = "temporal", cores: set[int] | None = None, noise: int = 1
    ) -> Run:
        session, out = footage.session(self.clips, height, seconds, noise), self.fresh()
        print(f"process {session.name} --method {method}", file=sys.stderr)
        bare = floor(session)
        cost = measure([POLARCORE, "process", session, "--out", out, "--method", method], cores=cores)
        return Run(session, out, seconds * footage.FPS, method, cost, bare)

    def batch(self, height: int) -> str:
        """A sentence on many short sessions in one command."""
        inbox = self.fresh()
        for number in range(BATCH):
            shutil.copytree(footage.session(self.clips, height, SHORT), inbox / f"take-{number}")
        print(f"process {BATCH} sessions", file=sys.stderr)
        each = measure([POLARCORE, "process", inbox, "--out", self.fresh()]).wall / BATCH
        return f"{BATCH} copies of {height}p-{SHORT}s in one batch take {each:.2f} s each, against a target of 2.5 s."

    def on_results(self, run: Run) -> Iterator[tuple[str, Cost]]:
        """The commands and calls whose cost depends on the footage."""
        study, python = self.fresh(), [sys.executable, "-c"]
        yield "`process` again, nothing to do", measure([POLARCORE, "process", run.session, "--out", run.out])
        yield "`check`", measure([POLARCORE, "check", run.session, "--out", self.fresh()])
        yield "`report`", measure([POLARCORE, "report", run.out])
        yield "`annotate`, until it serves", measure([POLARCORE, "annotate", run.session], until="http://")
        yield "`study make`", measure([POLARCORE, "study", "make", run.out, "--out", study])
        yield "`study serve`, until it serves", measure([POLARCORE, "study", "serve", study], until="http://")
        yield "`study import`", measure([POLARCORE, "study", "import", study, footage.filled_form(study)])
        yield "`study analyze`", measure([POLARCORE, "study", "analyze", study])
        call = "import sys, polarcore; polarcore.process(*sys.argv[1:])"
        yield "`polarcore.process`", measure([*python, call, run.session, self.fresh()])
        call = "import sys, polarcore; polarcore.open_results(sys.argv[1]).flicker.load()"
        yield "`polarcore.open_results`, one trace", measure([*python, call, run.folder])
        yield "`polarcore.enhance_pair`", measure([*python, PAIR, run.session])

    def others(self) -> Iterator[tuple[str, Cost]]:
        simulated, demo, inbox = self.fresh(), self.fresh(), self.fresh().parent
        yield "`--help`", measure([POLARCORE, "--help"])
        yield "`simulate`, 2 s at 720p", measure([POLARCORE, "simulate", "--out", simulated])
        yield "`demo`", measure([POLARCORE, "demo", "--out", demo])
        result = next(demo.glob("results/*/temporal"))
        yield "`score`, on the demo", measure([POLARCORE, "score", demo / "simulated", result])
        shots = footage.chart_shots(self.scratch)
        yield "`calibrate`, 1080p stills", measure([POLARCORE, "calibrate", *shots, "--out", self.scratch / "rig.yaml"])
        schedule = [POLARCORE, "schedule", inbox, "--out", self.fresh(), "--cron", "0 2 * * *", "--port", 0]
        yield "`schedule`, first start", measure(schedule, until="Next runs")


def table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = list(head)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [head, ["---"] * len(head), *rows])


def runs_table(runs: Iterable[Run]) -> str:
    head = ["Session", "Method", "Wall, s", "Floor, s", "Times the floor", "Frames a second", "Cores busy", "Peak MB"]
    rows = []
    for run in runs:
        wall, bare = run.cost.wall, run.floor.wall
        figures = [wall, bare, wall / bare, run.frames / wall, run.cost.cpu / wall]
        rows.append([run.session.name, run.label, *(f"{x:.2f}" for x in figures), f"{run.cost.megabytes:.0f}"])
    return table(head, rows)


def stages_table(runs: list[Run]) -> str:
    rows = [[s, *(f"{r.stages[s]['wall_seconds']:.1f} s, {r.stage_ms(s):.1f} ms" for r in runs)] for s in STAGES[:-1]]
    rows.append(["starting, the report and stopping", *(f"{run.fixed_seconds:.1f} s" for run in runs)])
    rows.append(["the floor", *(f"{r.floor.wall:.1f} s, {1000 * r.floor.cpu / r.frames:.1f} ms" for r in runs)])
    return table(["Stage", *(run.session.name for run in runs)], rows)


def many_workers(run: Run) -> str:
    """Each step lasts as long as its longest block, or its blocks shared out evenly, whichever is more."""
    seconds = {}
    for step in run.folder.glob(f"{WORK_FOLDER}/**/marks/*"):
        if blocks := [mark.seconds for path in step.glob("*.json") if (mark := read_mark(path))]:
            seconds[step.name] = max(*blocks, sum(blocks) / MANY_WORKERS)
    worst = sorted(seconds, key=seconds.__getitem__, reverse=True)[:4]
    return (
        f"From the blocks of the {run.session.name} run, {MANY_WORKERS} workers would need about "
        f"{sum(seconds.values()) + run.fixed_seconds:.0f} s, if the file system keeps up. Steps follow each other, "
        "and each lasts at least as long as its longest block: "
        f"{', '.join(f'`{step}` {seconds[step]:.1f} s' for step in worst)}. Starting, the report and stopping add "
        f"{run.fixed_seconds:.1f} s. So one such clip cannot keep that many workers busy; longer clips have more "
        "blocks, and a batch fills the gaps with other sessions. This was not measured."
    )


def targets_table(short: Run, tenth: Run, longs: list[Run], one_worker: Run, idle: Cost, help_: Cost) -> str:
    long, rows = longs[0], []

    def row(measure: str, value: float, unit: str, limit: float, *, least: bool = False) -> None:
        met = value >= limit if least else value <= limit
        target = f"at {'least' if least else 'most'} {limit:g}{unit}"
        rows.append([measure, f"{value:.{0 if value > 100 else 2}f}{unit}", target, "met" if met else "**missed**"])

    for run in longs:
        row(f"`process`, {run.session.name}, times the floor", run.cost.wall / run.floor.wall, "", 2.5)
    row(f"Inference, processor time for a stereo frame of {long.session.name}", long.inference_ms, " ms", 15)
    row("Two workers on two cores against one on one", one_worker.cost.wall / long.cost.wall, "", 1.7, least=True)
    growth = f"{long.session.name} against {tenth.session.name}"
    row(f"{growth}, time", long.cost.wall / tenth.cost.wall, "", 10.5)
    row(f"{growth}, memory", long.cost.megabytes / tenth.cost.megabytes, "", 1.2)
    row(f"Peak memory, {long.session.name}", long.cost.megabytes, " MB", 2000)
    row(f"`process`, {short.session.name}", short.cost.wall, " s", 12)
    row(f"A rerun with nothing to do, {long.session.name}", idle.wall, " s", 3)
    row("`--help`", help_.wall, " s", 0.5)
    return table(["Measure", "Result", "Target", ""], rows)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(f"{name} {versions()[name]}" for name in ("python", "numpy", "av", "numba"))
    return f"two cores of {model[1] if model else platform.machine()} ({packages})"


def quick_report(bench: Bench, heights: list[int], seconds: int) -> Iterator[str]:
    bench.process(heights[0], SHORT)  # Compiles the kernels.
    runs = [bench.process(heights[0], length) for length in (SHORT, seconds)]
    idle = measure([POLARCORE, "process", runs[1].session, "--out", runs[1].out])
    yield METHOD.format(hardware=hardware()).replace("speed.py", "speed.py --quick")
    yield "## `process`"
    yield runs_table(runs)
    yield f"{bench.batch(heights[0])} A rerun of the long clip with nothing to do takes {idle.wall:.2f} s."
    yield f"The inference takes {runs[1].inference_ms:.1f} ms of processor time for each of its stereo frames."
    yield BY_STAGE
    yield stages_table(runs)


def write_report(bench: Bench, heights: list[int], seconds: int) -> Iterator[str]:
    cores = sorted(os.sched_getaffinity(0))
    first = heights[0]
    for method in ("temporal", "paper"):
        bench.process(first, SHORT, method)  # Compiles the kernels.
    shorts, longs = ([bench.process(height, length) for height in heights] for length in (SHORT, seconds))
    tenth, paper = bench.process(first, max(seconds // 10, 1)), bench.process(first, SHORT, "paper")
    grainy = [bench.process(height, seconds, noise=3) for height in heights]
    one_worker = bench.process(first, seconds, cores={cores[0]})
    by_footage, others = [dict(bench.on_results(run)) for run in shorts + longs], dict(bench.others())
    idle = by_footage[len(shorts)]["`process` again, nothing to do"]

    yield METHOD.format(hardware=hardware())
    yield "## Targets"
    yield targets_table(shorts[0], tenth, longs, one_worker, idle, others["`--help`"])
    yield "## `process`\n\nThe grainy clips have three times the sensor noise, which raises the floor."
    yield runs_table([*shorts, tenth, *longs, *grainy, paper])
    yield bench.batch(first)
    yield BY_STAGE
    yield stages_table(shorts + longs)
    yield "## Against the paper\n\nProcessor time for a stereo frame. The stages add reading, warping and compositing."
    ours = [
        [
            f"`{r.label}`, {first}p",
            f"{r.inference_ms:.1f} ms",
            f"{r.stage_ms('estimate', 'separate', 'composite'):.1f} ms",
        ]
        for r in (longs[0], paper)
    ]
    published = ["Ye, Zhang and Yang (2013), as published: Matlab, other hardware", "4000 ms", ""]
    yield table(["Method", "Inference", "`estimate`, `separate` and `composite`"], [*ours, published])
    yield "## The other commands and the Python API\n\nWall time and peak memory, imports included."
    yield "A study shows at most 10 s of each session by default."
    rows = [[name, *(describe(costs[name]) for costs in by_footage)] for name in by_footage[0]]
    yield table(["Command", *(run.session.name for run in shorts + longs)], rows)
    yield table(["Command", "Cost"], [[name, describe(cost)] for name, cost in others.items()])
    yield f"## An estimate for {MANY_WORKERS} workers"
    yield many_workers(longs[0])


def describe(cost: Cost) -> str:
    return f"{cost.wall:.2f} s" + (f", {cost.megabytes:.0f} MB" if cost.wall > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heights", type=int, nargs="+", default=[720, 1080])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--footage", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".md"))
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    report = quick_report if options.quick else write_report
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.footage or Path(scratch)).absolute(), Path(scratch))
        text = "\n\n".join(report(bench, options.heights, options.seconds)) + "\n"
    options.out.write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
