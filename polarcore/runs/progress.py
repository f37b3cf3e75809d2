"""Showing how far a batch is and how long it still needs: as bars on a terminal, otherwise as lines."""

import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from rich import progress as bars
from rich.console import Console

from polarcore.engine.blocks import stage_of
from polarcore.runs.job import Job
from polarcore.runs.run import Outcome, SessionRun

_COSTS = {"survey": 2, "ingest": 12, "track": 7, "estimate": 6, "separate": 19, "composite": 8, "export": 40}
"""Rough shares of a run's time with the default method. The other stages' are small."""
_PAPER_COST = 140
_SECONDS_BETWEEN_LINES = 10


@dataclass
class _Session:
    pixels: float
    costs: dict[tuple[str, str], float]
    """By label and stage, in order."""
    fraction: float = 0
    bar: bars.TaskID | None = None


class Progress:
    """Safe to call from the sessions' threads. Names and messages are shown as they are, never as markup."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[note]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=quiet or not (self._console.is_interactive or self._console.is_jupyter),
        )
        self._total = self._bars.add_task("All", total=1, note="starting", visible=False)
        self._sessions: dict[str, _Session] = {}
        self._lock = threading.RLock()
        self._started = 0.0
        self._last_line = -float("inf")

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.stop()

    @property
    def fraction(self) -> float:
        """The share of the batch's work that is done."""
        sessions = list(self._sessions.values())
        return sum(session.pixels * session.fraction for session in sessions) / (sum(s.pixels for s in sessions) or 1)

    def say(self, message: str) -> None:
        self._console.print(message)

    def add(self, run: SessionRun) -> None:
        """Count a session's work in."""
        with self._lock:
            self._started = self._started or time.monotonic()
            view, costs = run.job.views[0], {(job.label, stage): _cost(job, stage) for job, stage in run.tasks}
            self._sessions[run.job.session.name] = _Session(view.width * view.height * len(view.timestamps), costs)

    def advance(self, job: Job, step: str, share: float) -> None:
        """Note that `share` of a step is done."""
        with self._lock:
            name, stage, session = job.session.name, stage_of(step), self._sessions[job.session.name]
            session.fraction = max(session.fraction, _fraction(session.costs, (job.label, stage), share))
            if session.bar is None:
                session.bar = self._bars.add_task(name, total=1, note="")
            self._bars.update(session.bar, completed=session.fraction, note=stage)
            self._bars.update(self._total, completed=self.fraction, note=self._time_left(), visible=True)
            if self._bars.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                self.say(f"{self.fraction:4.0%}  {name}: {stage}  {self._time_left()}".rstrip())

    def end(self, outcome: Outcome) -> None:
        """Tell how a session fared, as soon as it is known."""
        with self._lock:
            if session := self._sessions.get(outcome.name):
                session.fraction = 1
                if session.bar is not None:
                    self._bars.update(session.bar, visible=False)
            self.say(str(outcome))
            for warning in outcome.warnings:
                self.say(f"  Note: {warning}")

    def _time_left(self) -> str:
        done, elapsed = self.fraction, time.monotonic() - self._started
        return f"about {timedelta(seconds=round(elapsed * (1 - done) / done))} left" if done and elapsed > 1 else ""


def _cost(job: Job, stage: str) -> float:
    return _PAPER_COST if (job.settings.method.name, stage) == ("paper", "separate") else _COSTS.get(stage, 2)


def _fraction(costs: dict[tuple[str, str], float], now: tuple[str, str], share: float) -> float:
    earlier = sum(list(costs.values())[: list(costs).index(now)])
    return (earlier + costs[now] * share) / sum(costs.values())
