"""Flicker events, and the trace that jumped with each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polarcore.analysis.tables import write_csv
from polarcore.analysis.traces import Traces
from polarcore.glasses.stretches import stretches

VISIBLE = 3.0  # grey levels of flicker below which nothing is an event
ABOVE_USUAL = 2.0  # times the eye's median flicker
ABOVE_FACE = 1.5  # times the face's change, since a face that moves hard also changes behind the glass
LEAP = 2.0  # times the largest unremarkable step
GAP = 2  # quiet frames that do not end an event

# Per cause, its traces and the least step of each that shows. Upstream causes come first, since they upset the later
# ones: a slipped outline also moves the disparity, and a wrong disparity also spoils the scale.
CAUSES = {
    "tracking": {"tracking_slip": 0.6, "tracking_confidence": 0.3},
    "exposure": {"exposure": 0.03},
    "clipping": {"clipped": 0.03},
    "disparity": {"disparity_x": 0.5, "disparity_y": 0.5, "disparity_spread": 0.5},
    "scale": {"scale_r": 0.04, "scale_g": 0.04, "scale_b": 0.04, "scale_spread": 0.04},
}


@dataclass(frozen=True)
class Jump:
    cause: str
    trace: str
    step: float  # in the trace's units
    surprise: float  # the step over the largest that would be unremarkable


@dataclass(frozen=True)
class Event:
    eye: int
    frame: int  # where it sets in at full force
    time: float
    start: int
    stop: int
    flicker: float  # at its peak
    jumps: tuple[Jump, ...]  # everything that jumped on `frame`, the one to blame first

    @property
    def cause(self) -> str:
        return self.jumps[0].cause if self.jumps else "unexplained"


def find_events(traces: Traces) -> list[Event]:
    """Runs of frames that flicker both visibly and more than usual, worst first."""
    return sorted((event for eye in (0, 1) for event in _events(traces, eye)), key=lambda event: -event.flicker)


def _events(traces: Traces, eye: int) -> Iterator[Event]:
    steps = _steps(traces, eye)
    limits = {trace: _unremarkable(steps[trace], least) for own in CAUSES.values() for trace, least in own.items()}
    leapt = np.any([np.abs(steps[trace]) > LEAP * limit for trace, limit in limits.items()], 0)
    # Flicker excuses whatever looks like a blink. Where a parameter leapt, that is too generous.
    flicker = np.maximum(_outstanding(traces, "flicker", eye), leapt * _outstanding(traces, "lens_change", eye))
    for run in stretches(flicker > 0, gap=GAP):
        start, stop = run.start, run.stop
        peak = float(flicker[start:stop].max())
        # A one-frame glitch changes the picture twice, coming and going. The first is the frame that is wrong.
        frame = start + int(np.argmax(flicker[start:stop] >= 0.6 * peak))
        if leapt[frame - 1] and leapt[frame]:
            frame -= 1
        jumps = _blame({trace: float(step[frame]) for trace, step in steps.items()}, limits)
        yield Event(eye, frame, float(traces.time[frame]), min(start, frame), stop, peak, jumps)


def _outstanding(traces: Traces, name: str, eye: int) -> np.ndarray:
    """A measure of change where it stands out, and 0 elsewhere."""
    change, face = traces.values[name][:, eye], traces.values["face_change"][:, eye]
    return np.where(change > np.fmax(max(VISIBLE, ABOVE_USUAL * _median(change)), ABOVE_FACE * face), change, 0)


def write_events_csv(path: Path, events: list[Event]) -> None:
    header = ["frame", "eye", "time", "frames", "flicker", "cause", "jumped"]
    write_csv(path, header, map(_row, events))


def _row(event: Event) -> list[object]:
    jumped = " ".join(f"{jump.trace}={jump.step:+.3g}" for jump in event.jumps)
    length = event.stop - event.start
    return [event.frame, event.eye, round(event.time, 4), length, round(event.flicker, 2), event.cause, jumped]


def correlate_causes(traces: Traces) -> dict[str, float]:
    """How closely flicker follows each cause's steps over the clip: what steady flicker, with no events, comes from."""
    steps = [_steps(traces, eye) for eye in (0, 1)]
    flicker = traces.values["flicker"]
    return {
        cause: max(_correlation(flicker, np.abs(np.column_stack([own[trace] for own in steps]))) for trace in names)
        for cause, names in CAUSES.items()
    }


def _steps(traces: Traces, eye: int) -> dict[str, np.ndarray]:
    values = {trace: traces.values[trace][:, eye] for own in CAUSES.values() for trace in own}
    steps = {trace: np.diff(series, prepend=np.nan) for trace, series in values.items()}
    return steps | {"tracking_slip": values["tracking_slip"]}  # which is a step already


def _unremarkable(steps: np.ndarray, least: float) -> float:
    return max(least, 4.5 * _median(np.abs(steps)))  # three standard deviations, were the steps Gaussian


def _blame(steps: dict[str, float], limits: dict[str, float]) -> tuple[Jump, ...]:
    """Each cause's greatest jump. The blame goes to the first that a later one does not dwarf."""
    jumps = []
    for cause, names in CAUSES.items():
        own = [Jump(cause, trace, steps[trace], abs(steps[trace]) / limits[trace]) for trace in names]
        if jumped := [jump for jump in own if jump.surprise > 1]:
            jumps.append(max(jumped, key=lambda jump: jump.surprise))
    greatest = max((jump.surprise for jump in jumps), default=0)
    return tuple(sorted(jumps, key=lambda jump: jump.surprise < greatest / 4))


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else 0.0


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 10 or not np.ptp(first[known]) or not np.ptp(second[known]):
        return 0.0
    return float(np.corrcoef(first[known], second[known])[0, 1])
