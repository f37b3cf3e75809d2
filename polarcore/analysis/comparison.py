"""Labels compared across sessions. Sessions differ far more than methods do, so only differences within one count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Figures = Mapping[str, Any]  # one label's entry in a session's summary


@dataclass(frozen=True)
class Measure:
    title: str
    key: str
    needs_truth: bool = False
    higher_is_better: bool = False

    def of(self, figures: Figures) -> float | None:
        return ((figures.get("scores") or {}) if self.needs_truth else figures).get(self.key)


MEASURES = (
    Measure("Estimated error, no reference (grey levels)", "estimated_error"),
    Measure("Flicker, no reference (grey levels)", "flicker"),
    Measure("Flicker against truth (grey levels)", "flicker", needs_truth=True),
    Measure("Eye against truth (dB)", "eye", needs_truth=True, higher_is_better=True),
)


@dataclass(frozen=True)
class PairedDifference:
    """A label less the reference, over the sessions that have both. One session gives no spread, so NaN."""

    label: str
    measure: Measure
    sessions: int
    better: int
    mean: float
    deviation: float
    margin: float  # half the width of the mean's 95% interval, by Student's t


def reference_label(sessions: Sequence[Mapping[str, Figures]], preferred: str) -> str | None:
    """The label that most sessions have."""
    counts = Counter(label for labels in sessions for label in labels)
    return min(counts, key=lambda label: (-counts[label], label != preferred, label), default=None)


def paired_differences(sessions: Sequence[Mapping[str, Figures]], reference: str) -> Iterator[PairedDifference]:
    for label in sorted({label for labels in sessions for label in labels} - {reference}):
        shared = [labels for labels in sessions if label in labels and reference in labels]
        for measure in MEASURES:
            pairs = [(measure.of(labels[label]), measure.of(labels[reference])) for labels in shared]
            if differences := [own - other for own, other in pairs if own is not None and other is not None]:
                yield _summed_up(label, measure, np.array(differences))


def _summed_up(label: str, measure: Measure, differences: np.ndarray) -> PairedDifference:
    count, deviation, margin = len(differences), np.nan, np.nan
    if count > 1:
        from scipy.special import stdtrit

        deviation = float(differences.std(ddof=1))
        margin = float(stdtrit(count - 1, 0.975)) * deviation / count**0.5
    better = int((differences > 0 if measure.higher_is_better else differences < 0).sum())
    return PairedDifference(label, measure, count, better, float(differences.mean()), deviation, margin)
