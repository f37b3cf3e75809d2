"""Which traces are plotted together, and under what names. The page and the figures for papers share this."""

from dataclasses import dataclass

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass(frozen=True)
class Panel:
    trace: str
    title: str
    units: str
    measured: str | None = None  # the same quantity from each frame alone
    spans: tuple[float, ...] = ()  # values that its axis always reaches, so that mere noise looks small


PANELS = (
    Panel("flicker", "Flicker", "grey levels", spans=(0, 4)),
    Panel("scale_g", "Scale, green", "ratio", "scale_g_measured"),
    Panel("disparity_x", "Disparity x", "px", "disparity_x_measured"),
    Panel("disparity_y", "Disparity y", "px", "disparity_y_measured"),
    Panel("tracking_slip", "Tracking slip", "px", spans=(0, 1)),
    Panel("exposure", "Exposure", "ratio", spans=(0.95, 1.05)),
    Panel("clipped", "Clipped", "share of lens", spans=(0, 0.1)),
    Panel("residual_reflection", "Residual reflection", "share", spans=(0, 1)),
    Panel("strength", "Enhancement", "0 off, 1 full", spans=(0, 1.05)),
)


def label_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]
