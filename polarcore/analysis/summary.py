"""A result in a few figures and plain sentences."""

from dataclasses import dataclass

import numpy as np

from polarcore.analysis.events import ABOVE_FACE, VISIBLE, Event, correlate_causes, find_events
from polarcore.analysis.jitter import rms
from polarcore.analysis.traces import EYES, Traces
from polarcore.analysis.verdict import POOR_FLICKER, Judgement, judge
from polarcore.glasses.stretches import stretches

_STATUS = {
    1: "the glasses were not found",
    2: "a lens was covered",
    3: "the head was turned away or moving out of view",
    4: "one camera had no picture",
}


@dataclass(frozen=True)
class Summary:
    """Figures over both eyes. Those that could not be measured are NaN."""

    label: str
    flicker: float
    peak: float
    worst: tuple[int, int] | None  # the frame and eye of the peak
    residual_reflection: float
    unenhanced: float
    events: list[Event]
    cause: str | None  # of the worst frame
    sentences: list[str]
    judgement: Judgement

    @property
    def verdict(self) -> str:
        return self.judgement.verdict


def summarise(traces: Traces, other_wearers: int = 0) -> Summary:
    flicker, reflection = traces.values["flicker"], traces.values["residual_reflection"]
    level, events = rms(flicker), find_events(traces)
    left = float(np.nanmean(reflection)) if np.isfinite(reflection).any() else np.nan
    unenhanced = ~(traces.values["strength"] > 0)
    steady = _steady_cause(traces) if level >= POOR_FLICKER / 2 else None
    worst = divmod(int(np.nanargmax(flicker)), 2) if np.isfinite(level) else None
    judgement = judge(traces, other_wearers)
    sentences = [
        f"The eyes' error is estimated at {judgement.error:.0f} grey levels." if np.isfinite(judgement.error) else "",
        _describe_level(level, steady),
        _describe_worst(traces, worst, events) if worst else "",
        _describe_gaps(unenhanced, traces.values["status"]),
    ]
    return Summary(
        label=traces.label,
        flicker=level,
        peak=float(flicker[worst]) if worst else np.nan,
        worst=worst,
        residual_reflection=left,
        unenhanced=float(unenhanced.mean()),
        events=events,
        cause=events[0].cause if events else steady,
        sentences=[sentence for sentence in sentences if sentence],
        judgement=judgement,
    )


def _steady_cause(traces: Traces) -> str | None:
    cause, correlation = max(correlate_causes(traces).items(), key=lambda item: item[1])
    return cause if correlation > 0.4 else None


def _describe_level(level: float, cause: str | None) -> str:
    if np.isnan(level):
        return "Flicker could not be measured: it takes two enhanced frames in a row."
    degree = "strong" if level >= POOR_FLICKER else "noticeable" if level >= POOR_FLICKER / 2 else "low"
    follows = f", and it rises and falls with changes in the {cause}" if cause else ""
    return f"Flicker is {degree}, at {level:.1f} grey levels{follows}."


def _describe_worst(traces: Traces, worst: tuple[int, int], events: list[Event]) -> str:
    frame, eye = worst
    peak = f"It peaks at {traces.values['flicker'][worst]:.1f} in frame {frame} ({traces.time[frame]:.2f} s)"
    if not events:
        moved = VISIBLE < traces.values["flicker"][worst] <= ABOVE_FACE * traces.values["face_change"][worst]
        return f"{peak} in the {EYES[eye]} eye, {'where the whole face moved' if moved else 'and no event stands out'}."
    event = events[0]
    blame = {"motion": "where the whole face moved", "unexplained": "where no parameter jumped"}.get(
        event.cause, f"where the {event.cause} jumped" + (f" at frame {event.onset}" if event.onset != frame else "")
    )
    others = f" That is the worst of {len(events)} events." if len(events) > 1 else ""
    return f"{peak} in the {EYES[eye]} eye, {blame}.{others}"


def _describe_gaps(unenhanced: np.ndarray, status: np.ndarray) -> str:
    frames = unenhanced[:, 0] | unenhanced[:, 1]
    if not frames.any():
        return ""
    gaps = stretches(frames)
    longest = max(gaps, key=len)
    code = max(_STATUS, key=lambda code: (status[longest] == code).sum())
    reason = f", when {_STATUS[code]}" if (status[longest] == code).any() else ""
    which = f"The longest of {len(gaps)} stretches is" if len(gaps) > 1 else "These are"
    return (
        f"In {frames.sum()} of {len(frames)} frames at least one eye was not enhanced. "
        f"{which} frames {longest[0]} to {longest[-1]}{reason}."
    )
