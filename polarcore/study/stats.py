"""The statistics of one viewing mode. The participant is the unit throughout: one person's rankings are not
independent of each other, so pooling them as if they were would make every test too eager."""

from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 10_000
LEVEL = 0.95
MOST_FOR_EXACT = 200  # participants; the exact Friedman test's time grows with their cube


@dataclass(frozen=True)
class Rankings:
    """One row a trial. Versions are the columns, and rank 1 is best."""

    participant: np.ndarray
    rank: np.ndarray
    panel: np.ndarray  # where each version stood, 0 for A

    def counts(self) -> np.ndarray:
        """How often each place (rows, best first) went to each version."""
        return np.array([(self.rank == place).sum(axis=0) for place in (1, 2, 3)])

    def totals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each participant's sums of the rows of `values`, and their numbers of rows as a column."""
        _, person, trials = np.unique(self.participant, return_inverse=True, return_counts=True)
        sums = np.zeros((len(trials), values.shape[1]))
        np.add.at(sums, person, values)
        return sums, trials[:, None]

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each participant's means of the rows of `values`."""
        sums, trials = self.totals(values)
        return sums / trials

    def by_panel(self, values: np.ndarray) -> np.ndarray:
        """`values` with the panels as columns."""
        return np.take_along_axis(values, np.argsort(self.panel, axis=1), axis=1)


class Friedman(NamedTuple):
    chi_square: float
    p: float
    kendalls_w: float


class Comparison(NamedTuple):
    first: int
    second: int
    difference: float  # in the participants' mean ranks; negative when the first is preferred
    signed_rank: float
    p: float
    p_holm: float


def intervals(rankings: Rankings, values: np.ndarray, scale: tuple[float, float], seed: int) -> np.ndarray:
    """Intervals, (2, columns), for the means of `values`, which lie on `scale`, from resampling whole participants."""
    sums, trials = rankings.totals(values)
    people = len(trials)
    if people < 2:
        return np.full((2, values.shape[1]), np.nan)
    draws = np.random.default_rng(seed).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    # Plain percentiles are too narrow for a study of this size; widen them as Student's t widens the normal.
    tail = stats.norm.cdf(np.sqrt(people / (people - 1)) * stats.t.ppf((1 - LEVEL) / 2, people - 1))
    low, high = np.quantile((draws @ sums) / (draws @ trials), [tail, 1 - tail], axis=0)
    # Resampling knows only the opinions that were met. This share of people could hold any other and still be missed
    # altogether, as in Clopper and Pearson's interval for n out of n.
    unmet, mean = 1 - ((1 - LEVEL) / 2) ** (1 / people), values.mean(axis=0)
    lowest, highest = (mean + unmet * (end - mean) for end in scale)
    return np.array([np.minimum(low, lowest), np.maximum(high, highest)])


def friedman(means: np.ndarray) -> Friedman:
    """Friedman's test and Kendall's W, both corrected for ties, on (participants, 3) values."""
    means = _settled(means)
    if len(means) < 2:
        return Friedman(np.nan, np.nan, np.nan)
    if not np.ptp(means, axis=1).any():
        return Friedman(0.0, 1.0, 0.0)
    result = stats.friedmanchisquare(*means.T)
    p = _exact_friedman(means) if len(means) <= MOST_FOR_EXACT else result.pvalue
    return Friedman(float(result.statistic), float(p), float(result.statistic) / (2 * len(means)))


def compare_pairs(means: np.ndarray) -> list[Comparison]:
    """Two-sided Wilcoxon signed-rank tests between the columns, with Holm's correction."""
    pairs = list(combinations(range(3), 2))
    differences = [_settled(means[:, first] - means[:, second]) for first, second in pairs]
    tests = np.array([_signed_rank(difference) for difference in differences])
    return [
        Comparison(*pair, float(difference.mean()), float(statistic), float(p), float(corrected))
        for pair, difference, (statistic, p), corrected in zip(
            pairs, differences, tests, holm(tests[:, 1]), strict=True
        )
    ]


def position_bias(rankings: Rankings) -> Friedman:
    """Whether a panel is favoured for where it stands, once each version's own mean rank is taken off."""
    return friedman(rankings.means(rankings.by_panel(rankings.rank - rankings.rank.mean(axis=0))))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment of a family of p-values."""
    rising = np.argsort(p)
    adjusted = np.maximum.accumulate(p[rising] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(rising)]


def _exact_friedman(means: np.ndarray) -> float:
    """The chance of rank sums at least this uneven, were each participant's ranks dealt to the versions at random."""
    ranks = np.rint(2 * stats.rankdata(means, axis=1) - 2).astype(int)  # 0 to 4, so that ties are whole numbers too
    chances = np.ones((1, 1))  # by the first two versions' sums, which fix the third's
    for own in ranks:
        before, size = chances / 6, len(chances)
        chances = np.zeros((size + 4, size + 4))
        for first, second, _ in permutations(own):
            chances[first : first + size, second : second + size] += before
    first, second = np.indices(chances.shape)
    uneven = first**2 + second**2 + (ranks.sum() - first - second) ** 2 >= np.square(ranks.sum(axis=0)).sum()
    return min(1.0, chances[uneven].sum())


def _signed_rank(differences: np.ndarray) -> tuple[float, float]:
    """The smaller rank sum and its exact p. Mean ranks tie often, and SciPy's exact test does not allow for ties."""
    differences = differences[differences != 0]
    doubled = np.rint(2 * stats.rankdata(abs(differences))).astype(int)
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    chances = np.zeros(smaller + 1)
    chances[0] = 1
    for rank in doubled:
        chances[rank:] = chances[rank:] + chances[: max(len(chances) - rank, 0)]
        chances /= 2
    return smaller / 2, min(1.0, 2 * chances.sum())


def _settled(values: np.ndarray) -> np.ndarray:
    """Round, so that equal fractions tie in spite of floating point."""
    return np.round(values, 9)
