"""Writing a study's results as HTML, CSV, LaTeX and a figure."""

import base64
from pathlib import Path

from polarcore.analysis.pages import render_page
from polarcore.analysis.tables import write_csv
from polarcore.files import write_text
from polarcore.study import latex, wording
from polarcore.study.folder import StudyFolder
from polarcore.study.plot import save_plots
from polarcore.study.results import Results, load_results


def analyze_study(study: Path, *, finished_only: bool = False) -> Results:
    """Write the results into the study's `results/` folder, and return them."""
    folder = StudyFolder(Path(study))
    results, out = load_results(folder, finished_only=finished_only), folder.results
    for name, table in results.tables().items():
        write_csv(out / f"{name}.csv", table.columns, table.itertuples(index=False))
    write_text(out / "tables.tex", latex.document(results))
    unprintable = save_plots(results.table, out / "ranks.svg", out / "ranks.pdf")
    plot = base64.b64encode((out / "ranks.svg").read_bytes()).decode()
    context = {"name": folder.root.resolve().name, "results": results, "plot": plot, "unprintable": unprintable}
    write_text(out / "index.html", render_page(__package__, "results.html", say=wording, **context))
    return results
