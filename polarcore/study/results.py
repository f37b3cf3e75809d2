"""From unblinded answers to the study's tables, as data frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polarcore.errors import InputError
from polarcore.study import glasses_check, stats
from polarcore.study.database import Participant, Trial, transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import Key, matching_key
from polarcore.study.plan import PANELS, PLACES

Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """A study's results. Each table is also written as NAME.csv."""

    key: Key
    question: str
    table: pd.DataFrame
    tests: pd.DataFrame
    pairs: pd.DataFrame
    positions: pd.DataFrame
    clips: pd.DataFrame
    participants: pd.DataFrame
    answers: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: value for name, value in vars(self).items() if isinstance(value, pd.DataFrame)}


def load_results(folder: StudyFolder, *, finished_only: bool = False) -> Results:
    """Unblind the answers and work out every table. Unfinished participants count unless `finished_only`."""
    with transaction(folder.database) as records:
        key, question = matching_key(folder, records), records.texts()["question"]
        trials = {person: records.trials(person.name) for person in records.participants()}
    people = pd.DataFrame(_participant(person, own, finished_only) for person, own in trials.items())
    included = set(people.participant[people.included])
    if not included:
        lack = "nobody has finished yet" if people.answered.any() else "there are no answers yet"
        raise InputError(folder.root, f"{lack}; collect them with `polarcore study serve` or `polarcore study import`")
    answered = [trial for own in trials.values() for trial in own if trial.ranking]
    answers = pd.DataFrame(row for trial in answered for row in _unblind(key, trial, trial.participant in included))
    modes = [(mode, answers[answers.included & (answers["mode"] == mode)]) for mode in key.spec.modes]

    def by_mode(rows: Callable[[Key, pd.DataFrame], Iterator[Row]]) -> pd.DataFrame:
        return pd.DataFrame({"mode": mode} | row for mode, own in modes if len(own) for row in rows(key, own))

    table, tests, pairs, positions, clips = map(by_mode, (_table, _tests, _pairs, _positions, _clips))
    return Results(key, question, table, tests, pairs, positions, clips, people, answers)


def _participant(person: Participant, trials: list[Trial], finished_only: bool) -> Row:
    answered = [trial for trial in trials if trial.counts and trial.ranking]
    finished = len(answered) == len(trials) - 1
    started = person.consented_at or any(trial.ranking for trial in trials)
    seconds = [trial.seconds for trial in answered if trial.seconds is not None]
    return {
        "participant": person.name,
        "status": "finished" if finished else "unfinished" if started else "not started",
        "answered": len(answered),
        "planned": len(trials) - 1,
        "included": finished if finished_only else bool(answered),
        "first_mode": trials[0].mode,
        "glasses_check": glasses_check.outcome(person) or "",
        "source": " and ".join(sorted({str(trial.source) for trial in answered})),
        "median_seconds": np.median(seconds) if seconds else np.nan,
        "consented_at": person.consented_at or "",
    }


def _unblind(key: Key, trial: Trial, included: bool) -> Iterator[Row]:
    """One row for each version, in the key's order."""
    showing = key.videos[trial.video]
    for index, version in enumerate(key.versions):
        panel = PANELS[showing.order.index(index)]
        yield {
            "participant": trial.participant,
            "trial": trial.number,
            "practice": not trial.counts,
            "included": included and trial.counts,
            "mode": trial.mode,
            "clip": key.clips[showing.clip].name,
            "version": version,
            "panel": panel,
            "rank": str(trial.ranking).index(panel) + 1,
        } | {name: getattr(trial, name) for name in ("source", "seconds", "viewings", "video_width", "received_at")}


def _rankings(answers: pd.DataFrame) -> stats.Rankings:
    rank, panel = answers["rank"].to_numpy(), answers.panel.map(PANELS.index).to_numpy()
    return stats.Rankings(answers.participant.to_numpy()[::3], rank.reshape(-1, 3), panel.reshape(-1, 3))


def _table(key: Key, answers: pd.DataFrame) -> Iterator[Row]:
    """The paper's Table 2, with mean ranks and intervals."""
    rankings = _rankings(answers)
    counts, total = rankings.counts(), len(rankings.rank)
    rank_bounds = stats.intervals(rankings, rankings.rank, (1, 3), key.spec.seed)
    best_bounds = stats.intervals(rankings, 100.0 * (rankings.rank == 1), (0, 100), key.spec.seed)
    for index, version in enumerate(key.versions):
        yield {
            "version": version,
            "title": key.titles[index],
            "participants": answers.participant.nunique(),
            "rankings": total,
            **dict(zip(PLACES, counts[:, index], strict=True)),
            **{f"{place}_percent": 100 * n / total for place, n in zip(PLACES, counts[:, index], strict=True)},
            "best_percent_low": best_bounds[0, index],
            "best_percent_high": best_bounds[1, index],
            "mean_rank": rankings.rank[:, index].mean(),
            "mean_rank_low": rank_bounds[0, index],
            "mean_rank_high": rank_bounds[1, index],
        }


def _tests(key: Key, answers: pd.DataFrame) -> Iterator[Row]:
    rankings = _rankings(answers)
    means = rankings.means(rankings.rank)
    for effect, test in ("version", stats.friedman(means)), ("position", stats.position_bias(rankings)):
        yield {"effect": effect, "participants": len(means), "degrees_of_freedom": 2} | test._asdict()


def _pairs(key: Key, answers: pd.DataFrame) -> Iterator[Row]:
    rankings = _rankings(answers)
    for pair in stats.compare_pairs(rankings.means(rankings.rank)):
        yield pair._asdict() | {"first": key.versions[pair.first], "second": key.versions[pair.second]}


def _positions(key: Key, answers: pd.DataFrame) -> Iterator[Row]:
    for panel, own in answers.groupby("panel"):
        yield {"panel": panel} | _ranks(own)


def _clips(key: Key, answers: pd.DataFrame) -> Iterator[Row]:
    groups = dict(iter(answers.groupby(["clip", "version"])))
    for clip in key.ranked_clips:
        for version, flicker in zip(key.versions, clip.flicker, strict=True):
            if (own := groups.get((clip.name, version))) is not None:
                where = {"clip": clip.name, "start": clip.times[0], "end": clip.times[1], "version": version}
                yield where | _ranks(own) | {"flicker": np.nan if flicker is None else flicker}


def _ranks(answers: pd.DataFrame) -> Row:
    rank = answers["rank"]
    return {"rankings": len(rank), "best_percent": 100 * (rank == 1).mean(), "mean_rank": rank.mean()}
