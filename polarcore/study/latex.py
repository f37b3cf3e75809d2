"""The results as LaTeX tables that need no package."""

from polarcore.study import wording
from polarcore.study.results import Results

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    # After a row's end, LaTeX would read these as the start of an argument.
    | {"[": "{[}", "*": "{*}"}
)


def escape(text: str) -> str:
    """LaTeX that prints `text`, on one line."""
    return " ".join(text.split()).translate(_ESCAPES).replace("--", "-{}-")


def document(results: Results) -> str:
    """Two tables for each mode, to be included with \\input."""
    caveats = " ".join([wording.attendance(results), *wording.cautions(results)])
    tables = []
    for mode in results.table["mode"].unique():
        title, test = wording.MODE_TITLES[mode], wording.test_sentence(results, mode, "version")
        caption = f"Rankings of the {title} videos; rank 1 is best. {test} {caveats}"
        tables.append(_table(wording.main_table(results, mode), caption, f"study-{mode}"))
        caption = f"Wilcoxon signed-rank tests on the {title} videos, with Holm's correction."
        tables.append(_table(wording.pair_table(results, mode), caption, f"study-{mode}-pairs"))
    return "\n".join(tables)


def _table(grid: wording.Grid, caption: str, label: str) -> str:
    header, *rows = (" & ".join(map(escape, cells)) + r" \\" for cells in (grid.header, *grid.rows))
    columns = "l" + "r" * (len(grid.header) - 1)
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    ending = [rf"\caption{{{escape(caption)}}}", rf"\label{{tab:{label}}}", r"\end{table}", ""]
    return "\n".join([r"\begin{table}", r"\centering", *body, *ending])
