"""Scoring whole folders of results against the truth of simulated sessions."""

from collections.abc import Callable
from pathlib import Path

from polarcore.analysis.folder import stores_by_name
from polarcore.analysis.scores import Scores, known_scores
from polarcore.errors import InputError
from polarcore.runs.remake import remake_reports
from polarcore.simulate.score import score

ByLabel = dict[str, dict[str, Scores]]
"""By session, then label."""


def score_results(results: Path, tell: Callable[[str], None]) -> ByLabel:
    """Against the truth beside each session's file. The scores also go into the reports and results.csv."""
    stores = stores_by_name(results)
    remake_reports(results, tell=tell)
    found = {name: {label: own for label, own in known_scores(store).items() if own} for name, store in stores.items()}
    return _some(found, results)


def score_against(sessions: Path, results: Path) -> ByLabel:
    """Against one simulated session, or those in a folder that have the results' names."""
    stores, found = stores_by_name(results), {}
    for name, store in stores.items():
        session = sessions if len(stores) == 1 and (sessions / "truth").is_dir() else sessions / name
        if (session / "truth").is_dir():
            found[name] = {label: score(session, store.path.parent / label) for label in store.labels()}
    return _some(found, sessions)


def _some(found: ByLabel, folder: Path) -> ByLabel:
    if not any(found.values()):
        raise InputError(folder, "nothing could be scored: that takes a simulated session, with its truth/ folder")
    return {name: labels for name, labels in found.items() if labels}
