"""Which traces are plotted together, and under what names. The page and the figures for papers share this."""

import colorsys
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from polarcore.analysis.traces import Traces

# Of Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = {"temporal": "#0072b2", "paper": "#d55e00", "reversal": "#009e73"}


@dataclass(frozen=True)
class Panel:
    trace: str
    title: str
    units: str
    measured: str | None = None  # the same quantity from each frame alone
    spans: tuple[float, ...] = ()  # values that its axis always reaches, so that mere noise looks small


PANELS = (
    Panel("flicker", "Flicker, no reference", "grey levels", spans=(0, 4)),
    Panel("scale_g", "Scale, green", "ratio", "scale_g_measured"),
    Panel("disparity_x", "Disparity x", "px", "disparity_x_measured"),
    Panel("disparity_y", "Disparity y", "px", "disparity_y_measured"),
    Panel("tracking_slip", "Tracking slip", "px", spans=(0, 1)),
    Panel("exposure", "Exposure", "ratio", spans=(0.95, 1.05)),
    Panel("clipped", "Clipped", "share of lens", spans=(0, 0.1)),
    Panel("eye_confidence", "Confidence in the eye", "0 a guess, 1 measured", spans=(0, 1)),
    Panel("residual_reflection", "Residual reflection", "share", spans=(0, 1)),
    Panel("strength", "Enhancement", "0 off, 1 full", spans=(0, 1.05)),
)


def panels_for(results: Iterable[Traces]) -> list[Panel]:
    """Ours, then one for each trace of a user's method."""
    own = sorted({name for traces in results for name in traces.own})
    return [*PANELS, *(Panel(name, name, "own trace") for name in own)]


def label_colour(label: str) -> str:
    """It follows from the name alone, so that it is the same in every session and figure, whatever else is there."""
    hue, lightness = (byte / 255 for byte in hashlib.sha256(label.encode(errors="replace")).digest()[:2])
    rgb = colorsys.hls_to_rgb(hue, 0.22 + 0.36 * lightness, 0.7)
    return _COLOURS.get(label, "#" + bytes(round(255 * value) for value in rgb).hex())
