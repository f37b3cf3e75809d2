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
    from_zero: bool = True


PANELS = (
    Panel("flicker", "Flicker", "grey levels"),
    Panel("scale_g", "Scale, green", "ratio", "scale_g_measured", from_zero=False),
    Panel("disparity_x", "Disparity x", "px", "disparity_x_measured", from_zero=False),
    Panel("disparity_y", "Disparity y", "px", "disparity_y_measured", from_zero=False),
    Panel("tracking_slip", "Tracking slip", "px"),
    Panel("exposure", "Exposure", "ratio", from_zero=False),
    Panel("clipped", "Clipped", "share of lens"),
    Panel("residual_reflection", "Residual reflection", "share"),
    Panel("strength", "Enhancement", "0 off, 1 full"),
)


def label_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]
