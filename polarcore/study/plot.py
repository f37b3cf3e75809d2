"""The study's figure: for each mode, who took which place, and the mean ranks with their intervals."""

import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polarcore.analysis.lettering import fonts_for, wrap
from polarcore.study.plan import PLACES
from polarcore.study.wording import MODE_TITLES

TITLE_WIDTH = 24
# They differ in lightness, so the figure survives a grey printer.
_FILLS = {"best": ("#0b4f92", "white"), "middle": ("#7fb0dc", "black"), "worst": ("#e1e5ea", "black")}


@matplotlib.rc_context({"text.parse_math": False, "font.size": 10, "pdf.fonttype": 42, "svg.fonttype": "none"})
def save_plots(table: pd.DataFrame, svg: Path, pdf: Path) -> list[str]:
    """Draw the main table. Returns the titles that the PDF has to do without, since no installed font holds them."""
    titles = list(table.title[:3])
    unprintable = [title for title in titles if fonts_for(title) is None]
    printable = [f"Version {n}" if title in unprintable else title for n, title in enumerate(titles, 1)]
    with matplotlib.rc_context({"font.family": [*(fonts_for("".join(printable)) or ()), "sans-serif"]}):
        _draw(table, printable).savefig(pdf)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # An SVG's text is set by its reader's fonts.
            _draw(table, titles).savefig(svg)
    return unprintable


def _draw(table: pd.DataFrame, titles: list[str]) -> Figure:
    modes, titles = list(table.groupby("mode", sort=False)), [wrap(title, TITLE_WIDTH) for title in titles]
    lines = max(2, *(title.count("\n") + 1 for title in titles))
    figure = Figure(figsize=(8, 0.5 + (0.7 + 0.6 * lines) * len(modes)))
    figure.set_layout_engine("constrained", hspace=0.08)
    rows = figure.subplots(len(modes), 2, sharey=True, squeeze=False, width_ratios=(3, 2))
    for (shares, ranks), (mode, own) in zip(rows, modes, strict=True):
        shares.set_title(f"{MODE_TITLES[str(mode)]}, N = {own.participants.iloc[0]}", loc="left", fontweight="bold")
        _draw_shares(shares, own)
        _draw_ranks(ranks, own)
        shares.set_yticks(range(3), titles)
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw_shares(axes: Axes, table: pd.DataFrame) -> None:
    left = np.zeros(3)
    for place in PLACES:
        (fill, ink), shares = _FILLS[place], table[f"{place}_percent"].to_numpy()
        bars = axes.barh(range(3), shares, left=left, height=0.7, color=fill, label=place.title())
        axes.bar_label(bars, [f"{s:.0f}%" if s >= 9 else "" for s in shares], label_type="center", color=ink)
        left += shares
    axes.set(xlim=(0, 100), ylim=(2.5, -0.5), xlabel="Share of rankings (%)")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_ranks(axes: Axes, table: pd.DataFrame) -> None:
    colour = _FILLS["best"][0]
    axes.axvline(2, color="grey", linestyle=":", linewidth=1)
    axes.hlines(range(3), table.mean_rank_low, table.mean_rank_high, color=colour)
    axes.plot(table.mean_rank, range(3), "o", color=colour)
    axes.set(xlim=(0.9, 3.1), xlabel="Mean rank (1 is best), 95% CI")
    axes.spines[["top", "right"]].set_visible(False)
