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
    frame: int  # its peak
    time: float
    flicker: float  # the trace's value there
    onset: int  # where it sets in at full force
    start: int
    stop: int
    jumps: tuple[Jump, ...]  # everything that jumped at the onset, the one to blame first
    with_motion: bool  # whether the face changed about as much

    @property
    def cause(self) -> str:
        return self.jumps[0].cause if self.jumps else "motion" if self.with_motion else "unexplained"


def find_events(traces: Traces) -> list[Event]:
    """Runs of frames that flicker both visibly and more than usual, worst first. The first holds the worst frame."""
    flicker, face = traces.values["flicker"], traces.values["face_change"]
    usual = np.array([max(VISIBLE, ABOVE_USUAL * _median(own)) for own in flicker.T])
    outstanding = flicker > np.fmax(usual, ABOVE_FACE * face)
    if not outstanding.any():
        return []
    outstanding.flat[np.nanargmax(flicker)] = True
    events = (event for eye in (0, 1) for event in _events(traces, eye, outstanding[:, eye]))
    return sorted(events, key=lambda event: (-event.flicker, event.frame, event.eye))


def _events(traces: Traces, eye: int, outstanding: np.ndarray) -> Iterator[Event]:
    steps, flicker = _steps(traces, eye), np.nan_to_num(traces.values["flicker"][:, eye])
    limits = {trace: _unremarkable(steps[trace], least) for own in CAUSES.values() for trace, least in own.items()}
    for run in stretches(outstanding, gap=GAP):
        frame = run.start + int(flicker[run].argmax())
        # A one-frame glitch changes the picture twice, coming and going. The first is the frame that is wrong.
        onset = frame - int(frame > run.start and flicker[frame - 1] >= 0.6 * flicker[frame])
        jumps = _blame({trace: float(step[onset]) for trace, step in steps.items()}, limits)
        if not jumps:
            onset, jumps = frame, _blame({trace: float(step[frame]) for trace, step in steps.items()}, limits)
        peak, time = float(flicker[frame]), float(traces.time[frame])
        with_motion = bool(peak <= ABOVE_FACE * traces.values["face_change"][frame, eye])
        yield Event(eye, frame, time, peak, onset, run.start, run.stop, jumps, with_motion)


def write_events_csv(path: Path, events: list[Event]) -> None:
    header = ["frame", "eye", "time", "frames", "flicker", "cause", "jumped", "onset"]
    write_csv(path, header, map(_row, events))


def _row(event: Event) -> list[object]:
    jumped = " ".join(f"{jump.trace}={jump.step:+.3g}" for jump in event.jumps)
    where = [event.frame, event.eye, round(event.time, 4), event.stop - event.start]
    return [*where, round(event.flicker, 3), event.cause, jumped, event.onset]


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
