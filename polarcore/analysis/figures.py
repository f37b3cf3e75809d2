"""Figures for papers, as Matplotlib figures that the caller may adjust before saving."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from polarcore.analysis.jitter import spectrum
from polarcore.analysis.lettering import fonts_for, wrap
from polarcore.analysis.panels import Panel, label_colour, panels_for
from polarcore.analysis.traces import EYES, Traces
from polarcore.errors import PolarcoreError
from polarcore.files import atomic

WIDTH = 6.5  # inches: a page's text, so that 10-point labels print at 10 points
MOST_COLUMNS = 7
ROW_TITLE = 0.9  # inches
LETTER = 0.085  # inches: a generous width for a caption's letter


def trace_figure(results: Sequence[Traces], trace: str) -> Figure:
    """One of the report's plots, such as "flicker": an axis for each eye, with the results overlaid."""
    panel, results = _panel(trace, results), [traces for traces in results if trace in traces.values]
    figure = Figure((WIDTH, 3.6), layout="constrained")
    for eye, axes in enumerate(figure.subplots(2, sharex=True, sharey=True)):
        for traces in results:
            colour = label_colour(traces.label)
            if panel.measured:
                axes.plot(traces.time, traces.values[panel.measured][:, eye], color=colour, linewidth=0.5, alpha=0.35)
            axes.plot(traces.time, traces.values[trace][:, eye], color=colour, linewidth=1)
        axes.set_title(f"{EYES[eye].capitalize()} eye", loc="left", fontsize="medium")
        _tidy(axes)
    axes.set_xlabel("Time (s)")
    reach = (*axes.get_ylim(), *panel.spans)
    axes.set_ylim(0 if 0 in panel.spans else min(reach), max(reach))
    figure.supylabel(f"{panel.title} ({panel.units})", fontsize="medium")
    _add_legend(figure, results, with_measured=panel.measured is not None)
    return figure


def spectrum_figure(results: Sequence[Traces], trace: str) -> Figure:
    """The amplitude spectrum of one of the report's traces."""
    panel, results = _panel(trace, results), [traces for traces in results if trace in traces.values]
    figure = Figure((WIDTH, 3), layout="constrained")
    axes = figure.subplots()
    for traces in results:
        axes.plot(*spectrum(traces.values[trace], traces.rate), color=label_colour(traces.label), linewidth=1)
    axes.set(xlabel="Frequency (Hz)", ylabel=f"{panel.title}\n({panel.units} / √Hz)", xlim=(0, None), ylim=(0, None))
    _tidy(axes)
    _add_legend(figure, results, with_measured=False)
    return figure


def picture_grid(rows: Mapping[str, Mapping[str, np.ndarray]], columns: Sequence[str]) -> Figure:
    """RGB pictures by row title and column title, with the columns lettered as in a paper.

    Columns that do not fit the page's width go on in another band, and captions wrap to their column.
    """
    bands = -(-len(columns) // MOST_COLUMNS)
    across = -(-len(columns) // bands)
    width = (WIDTH - ROW_TITLE) / across
    height = width * max(picture.shape[0] / picture.shape[1] for row in rows.values() for picture in row.values())
    captions = [wrap(f"({_letter(index)}) {column}", int(width / LETTER), 6) for index, column in enumerate(columns)]
    band = len(rows) * height + 0.1 + 0.16 * max(caption.count("\n") + 1 for caption in captions)
    figure = Figure((WIDTH, total := bands * band + 0.1))
    for index, (column, caption) in enumerate(zip(columns, captions, strict=True)):
        for line, (title, row) in enumerate(rows.items()):
            left, bottom = (
                ROW_TITLE + index % across * width,
                total - 0.1 - index // across * band - (line + 1) * height,
            )
            axes = figure.add_axes((left / WIDTH, bottom / total, (width - 0.03) / WIDTH, (height - 0.03) / total))
            axes.set(xticks=[], yticks=[], frame_on=False)
            if column in row:
                axes.imshow(row[column], interpolation="none")
            if index % across == 0:
                side = wrap(title, int((ROW_TITLE - 0.05) / LETTER), max(int(height / 0.14), 1))
                axes.set_ylabel(side, fontsize="small", rotation=0, ha="right", va="center", **_as_typed(side))
        axes.set_xlabel(caption, fontsize="small", **_as_typed(caption))
    return figure


def _letter(index: int) -> str:
    return chr(ord("a") + index % 26) * (index // 26 + 1)


def save_figure(figure: Figure, path: Path) -> None:
    """Save in the format that the suffix names. PDF gets TrueType fonts, since publishers refuse Type 3."""
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}), atomic(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:])


def _panel(trace: str, results: Sequence[Traces]) -> Panel:
    panels = {panel.trace: panel for panel in panels_for(results)}
    if trace not in panels:
        raise PolarcoreError(f"there is no plot of {trace!r}; choose from {', '.join(panels)}")
    return panels[trace]


def _as_typed(text: str) -> dict[str, Any]:
    """The properties under which Matplotlib prints a user's text as it is."""
    return {"parse_math": False, "fontfamily": fonts_for(text) or "sans-serif"}


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.margins(x=0)


def _add_legend(figure: Figure, results: Sequence[Traces], *, with_measured: bool) -> None:
    lines = {traces.label: Line2D([], [], color=label_colour(traces.label)) for traces in results}
    if with_measured:
        lines["as measured in each frame"] = Line2D([], [], color="0.6", linewidth=0.5)
    legend = figure.legend(list(lines.values()), list(lines), loc="outside upper right", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set(**_as_typed(text.get_text()))
