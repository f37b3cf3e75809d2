"""What the page and the terminal say about a run."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from polarcore.glasses import meters as limits
from polarcore.glasses.meters import Meters, advice
from polarcore.glasses.tracker import Status
from polarcore.live.run import Run

KEEPING_UP = 0.9  # of the sources' rate
LONG_DELAY = 120  # milliseconds


class Next(NamedTuple):
    text: str
    tone: Literal["good", "warn", "bad"] = "warn"


class Dial(NamedTuple):
    """One meter. Its bar is `share` full."""

    name: str
    reading: str
    share: float | None = None
    good: bool = True


def what_next(run: Run) -> Next:
    """The one thing to change, the most basic first."""
    enhancer, sight, meters = run.enhancer, run.enhancer.sight, run.enhancer.meters
    if troubles := run.troubles():
        return Next(troubles[0], "bad")
    if not sight or not sight.found:
        return Next(
            "Looking for the glasses. Face the cameras, where both see you. Very bright glare can hide the glasses."
        )
    if (sight.status == Status.TURNED_AWAY).any():
        return Next("Face the cameras, with both lenses inside both pictures.")
    if not sight.usable.all():
        return Next("Something covers a lens.")
    if meters and (first := next(advice(meters), None)):
        return Next(first)
    if not enhancer.crossed:
        return Next("Each camera must see one lens dark, and not the same one. Turn the filters until they do.")
    if not enhancer.enhanced.any():
        return Next("Learning the glasses. Keep facing the cameras.")
    if 0 < (rate := run.pace.lately()[0]) < KEEPING_UP * run.fps:
        return Next(
            f"Only {rate:.0f} of {run.fps:.0f} frames a second get through. Close other programs, choose a "
            "smaller picture, or add light if the cameras slow down in the dark."
        )
    return Next("The rig is ready.", "good")


def describe(run: Run) -> dict[str, Any]:
    """All that the page shows but the pictures."""
    return {
        "next": what_next(run)._asdict(),
        "dials": [dial._asdict() for dial in (*_rig_dials(run.enhancer.meters), *_pace_dials(run))],
        "summary": summary(run),
        "recording": str(run.request.record) if run.request.record else None,
    }


def summary(run: Run) -> str:
    received, dropped = run.pairer.received, run.pairer.dropped
    text = f"{run.pairs:,} pairs, {run.enhanced_pairs:,} enhanced. Dropped {dropped:,} of {received:,} frames."
    for output in run.outputs:
        text += f" {output.address} missed {output.dropped:,} more." if output.dropped else ""
    if run.request.paced and run.pairs:
        text += f" Delay {run.pace.delay(0.5)} ms; {run.pace.delay(0.95)} ms at the 95th percentile."
    return text


def _rig_dials(meters: Meters | None) -> list[Dial]:
    names = (
        "Left filter's leak",
        "Right filter's leak",
        "Left lens clipped",
        "Right lens clipped",
        "Lens width",
        "Exposure, left to right",
    )
    if meters is None:
        return [Dial(name, "–") for name in names]  # noqa: RUF001
    ratio, width = meters.exposure_ratio, meters.lens_width
    readings = [
        *((f"{leak:.0%}", leak, leak <= limits.MUCH_LEAK) for leak in meters.leak.tolist()),
        *((f"{part:.1%}", 4 * part, part <= limits.MUCH_CLIPPED) for part in meters.clipped.max(0).tolist()),
        (f"{width:.0f} px", width / (4 * limits.SMALL_LENS), width >= limits.SMALL_LENS),
        (f"{ratio:.2f}", ratio / (1 + ratio), max(ratio, 1 / ratio) <= limits.UNEVEN_EXPOSURE),
    ]
    return [Dial(name, *reading) for name, reading in zip(names, readings, strict=True)]


def _pace_dials(run: Run) -> list[Dial]:
    rate, delay = run.pace.lately()
    return [
        Dial("Frames a second", f"{rate:.0f}", rate / run.fps, bool(rate >= KEEPING_UP * run.fps)),
        Dial("Delay", f"{delay:.0f} ms", delay / (2 * LONG_DELAY), delay <= LONG_DELAY)
        if delay
        else Dial("Delay", "–"),  # noqa: RUF001
    ]
