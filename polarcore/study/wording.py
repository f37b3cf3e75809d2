"""The results as text, the same in the page, in LaTeX and on the command line."""

import math
from typing import NamedTuple

from polarcore.study.plan import PLACES
from polarcore.study.results import Results
from polarcore.study.stats import MOST_FOR_EXACT

MODE_TITLES = {"2d": "2D", "3d": "3D anaglyph"}
FEW_PARTICIPANTS = 10


class Grid(NamedTuple):
    """Formatted cells, with each row's heading first."""

    header: list[str]
    rows: list[list[str]]


def number(value: float, digits: int) -> str:
    return "n/a" if math.isnan(value) else f"{value:.{digits}f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def main_table(results: Results, mode: str) -> Grid:
    """The paper's Table 2 for one mode, in its row order."""
    own = results.table[results.table["mode"] == mode].to_dict("records")
    counts = [[place.title(), *(f"{v[place]} ({v[f'{place}_percent']:.1f}%)" for v in own)] for place in PLACES[::-1]]
    summary = [
        ["95% CI of best", *(_range(v["best_percent_low"], v["best_percent_high"], 1, "%") for v in own)],
        ["Mean rank", *(number(v["mean_rank"], 3) for v in own)],
        ["95% CI of mean rank", *(_range(v["mean_rank_low"], v["mean_rank_high"], 2) for v in own)],
    ]
    return Grid(["", *results.key.titles], counts + summary)


def pair_table(results: Results, mode: str) -> Grid:
    title = dict(zip(results.key.versions, results.key.titles, strict=True))
    rows = [
        [
            f"{title[r['first']]} vs {title[r['second']]}",
            f"{r['difference']:+.3f}",
            p_value(r["p"]),
            p_value(r["p_holm"]),
        ]
        for r in results.pairs[results.pairs["mode"] == mode].to_dict("records")
    ]
    return Grid(["Pair", "Difference in mean rank", "p", "p, corrected"], rows)


def position_table(results: Results, mode: str) -> Grid:
    own = results.positions[results.positions["mode"] == mode]
    rows = [[row.panel, f"{row.best_percent:.1f}%", number(row.mean_rank, 3)] for row in own.itertuples()]
    return Grid(["Panel", "Best", "Mean rank"], rows)


def test_sentence(results: Results, mode: str, effect: str) -> str:
    test = results.tests.set_index(["mode", "effect"]).loc[mode, effect]
    if math.isnan(test.p):
        return "Friedman's test needs at least two participants."
    p, exact = p_value(test.p), "exact " * int(test.participants <= MOST_FOR_EXACT)
    return (
        f"Friedman chi-square(2) = {test.chi_square:.2f}, {exact}p {p if '<' in p else f'= {p}'}, "
        f"Kendall's W = {test.kendalls_w:.2f}, N = {test.participants:.0f}."
    )


def attendance(results: Results) -> str:
    counts = results.participants.status.value_counts()
    parts = [f"{counts.get(status, 0)} {status}" for status in ("finished", "unfinished", "not started")]
    return f"{len(results.participants)} participants planned: {', '.join(parts)}."


def cautions(results: Results) -> list[str]:
    """What a reader must know before trusting the tables."""
    people, notes = results.participants, []
    for included, own in people[people.status == "unfinished"].groupby("included"):
        names = ", ".join(f"{row.participant} ({row.answered} of {row.planned})" for row in own.itertuples())
        notes.append(f"Unfinished, and {'counted with the answers they gave' if included else 'left out'}: {names}.")
    if failed := ", ".join(people.participant[people.included & (people.glasses_check == "failed")]):
        notes.append(f"Did not pass the glasses check, and counted all the same: {failed}.")
    for mode in results.key.spec.modes:
        notes += _mode_cautions(results, mode)
    return notes


def summary(results: Results) -> str:
    """The main tables and the cautions, as plain text."""
    lines = []
    for mode in results.table["mode"].unique():
        grid = main_table(results, mode)
        rows = [[MODE_TITLES[mode], *grid.header[1:]], *grid.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        lines += [test_sentence(results, mode, "version"), ""]
    return "\n".join([*lines, attendance(results), *cautions(results)])


def _mode_cautions(results: Results, mode: str) -> list[str]:
    tests, title = results.tests[results.tests["mode"] == mode].set_index("effect"), MODE_TITLES[mode]
    if tests.empty:
        return [f"{title}: no answers yet."]
    notes = []
    if (count := tests.participants["version"]) < FEW_PARTICIPANTS:
        notes.append(f"{title}: with N = {count}, the intervals are only rough.")
    if tests.p["position"] < 0.05:
        notes.append(f"{title}: a panel's position seems to have swayed the rankings.")
    return notes


def _range(low: float, high: float, digits: int, unit: str = "") -> str:
    return "n/a" if math.isnan(low) else f"{low:.{digits}f} to {high:.{digits}f}{unit}"
