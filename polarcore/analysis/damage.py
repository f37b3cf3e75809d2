"""An estimate of a result's error with no reference, and the faults that make it up.

Each fault is a measure of the picture, less what real faces show by themselves, times a weight. They add as
independent errors do. reports/verdict.md says how the weights were fitted, and how well the sum follows the truth.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polarcore.analysis.traces import Traces

STRETCH_SECONDS = 2  # long enough to average out a measure's noise, and short enough for passing damage to show
UNENHANCED_ERROR = 45.0  # grey levels: about what a lens differs by when it is left as recorded
LEAST_ERROR = 3.0  # grey levels: what noise and encoding leave in a faultless result
NO_PARTNER = 4  # a status


def _rms(values: np.ndarray, axis: int) -> np.ndarray:
    return np.sqrt(np.nanmean(np.square(values), axis))


@dataclass(frozen=True)
class Term:
    name: str
    trace: str
    weight: float
    natural: float
    pool: Callable[..., np.ndarray] = _rms  # over a stretch's frames
    sign: int = 1

    def pooled(self, traces: Traces) -> np.ndarray:
        """The measure in each (stretch, eye)."""
        values, length = self.sign * traces.values[self.trace], _stretch_length(traces)
        padded = np.pad(values, ((0, -len(values) % length), (0, 0)), constant_values=np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # for a stretch with nothing measured
            return self.pool(padded.reshape(-1, length, 2), 1)


TERMS = (
    Term("glare", "glare", 0.17, 11.0),
    Term("reflection", "ghost", 10.0, 0.0),
    Term("smear", "smear", 6.1, 0.1, np.nanmedian),
    Term("stains", "stain", 0.91, 0.4),
    Term("colour cast", "colour_cast", 0.88, 1.3),
    Term("too dark", "rim_step", 1.46, 9.6, np.nanmean, -1),
    Term("too bright", "rim_step", 1.73, 28.0, np.nanmean),
    Term("flicker", "flicker", 3.3, 0.0),
)


@dataclass(frozen=True)
class Damage:
    """One fault's share of the error in grey levels, and where it is greatest."""

    name: str
    error: float
    frame: int
    eye: int


def find_damage(traces: Traces) -> list[Damage]:
    """Greatest first. Empty if the picture was not measured."""
    if np.isnan(traces.values["glare"]).all():
        return []
    return sorted([*(_damage(term, traces) for term in TERMS), _left_as_recorded(traces)], key=lambda one: -one.error)


def total_error(damage: list[Damage]) -> float:
    return float(np.linalg.norm([LEAST_ERROR, *(one.error for one in damage)])) if damage else np.nan


def _stretch_length(traces: Traces) -> int:
    """Equal stretches, so that the last is not a few noisy frames."""
    frames = len(traces.time)
    return -(-frames // max(round(frames / traces.rate / STRETCH_SECONDS), 1))


def _damage(term: Term, traces: Traces) -> Damage:
    errors = term.weight * np.maximum(term.pooled(traces) - term.natural, 0)
    if np.isnan(errors).all():
        return Damage(term.name, 0.0, 0, 0)
    stretch, eye = divmod(int(np.nanargmax(errors)), 2)
    start, stop = (index * _stretch_length(traces) for index in (stretch, stretch + 1))
    frame = start + int(np.nanargmax(term.sign * traces.values[term.trace][start:stop, eye]))
    return Damage(term.name, float(_rms(errors.ravel(), 0)), frame, eye)


def _left_as_recorded(traces: Traces) -> Damage:
    shortfall = np.where(traces.values["status"] == NO_PARTNER, np.nan, 1 - traces.values["strength"])
    return Damage(
        "gaps", UNENHANCED_ERROR * float(_rms(shortfall.ravel(), 0)), *divmod(int(np.nanargmax(shortfall)), 2)
    )
