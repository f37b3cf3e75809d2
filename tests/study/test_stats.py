from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats as scipy_stats

from polarcore.study import stats
from polarcore.study.plan import plan_trials

PEOPLE, CLIPS = 20, 9
PARTICIPANT = np.repeat(np.arange(PEOPLE), CLIPS)
PANEL = np.argsort([trial.order for person in range(PEOPLE) for trial in plan_trials(person, CLIPS, ["2d"], 0)[1:]])


def rankings(dislike):
    return stats.Rankings(PARTICIPANT, scipy_stats.rankdata(dislike, axis=1), PANEL)


@pytest.mark.parametrize("taste", [0, 1.5], ids=["independent votes", "each person has a taste"])
def test_random_votes_are_rejected_about_once_in_twenty(taste):
    random, rejected = np.random.default_rng(1), []
    for _ in range(600):
        votes = rankings(random.normal(size=PANEL.shape) + taste * random.normal(size=(PEOPLE, 3))[PARTICIPANT])
        means = votes.means(votes.rank)
        any_pair = min(pair.p_holm for pair in stats.compare_pairs(means))
        rejected.append(np.array([stats.friedman(means).p, stats.position_bias(votes).p, any_pair]) < 0.05)
    assert np.mean(rejected, axis=0) == pytest.approx([0.05] * 3, abs=0.027)  # three standard errors


def test_a_liking_for_a_version_is_not_mistaken_for_one_for_a_panel():
    noise = np.random.default_rng(2).normal(size=PANEL.shape)
    for_version, for_panel = rankings(noise - (0, 0, 1)), rankings(noise - (PANEL == 1))
    assert stats.friedman(for_version.means(for_version.rank)).p < 0.001 < 0.05 < stats.position_bias(for_version).p
    assert stats.position_bias(for_panel).p < 0.001 < 0.05 < stats.friedman(for_panel.means(for_panel.rank)).p


def test_friedman_by_hand():
    # Rank sums of 5, 7 and 12: 12 / (4 * 3 * 4) * 218 - 3 * 4 * 4 = 6.5
    result = stats.friedman(np.array([[1, 2, 3], [1, 2, 3], [1.5, 1.6, 2.9], [2, 1, 3]]))
    assert result == pytest.approx((6.5, 54 / 6**4, 6.5 / 8))
    assert stats.friedman(np.full((5, 3), 2.0)) == (0, 1, 0)
    assert np.isnan(stats.friedman(np.array([[1, 2, 3]])).p)


def test_friedman_matches_a_full_enumeration_in_spite_of_ties():
    means = np.array([[1, 2, 3], [1, 1, 3], [2, 2, 2], [1, 3, 3], [2, 1, 3]])
    dealt = np.array(list(product(*map(permutations, scipy_stats.rankdata(means, axis=1)))))
    uneven = np.square(dealt.sum(axis=1)).sum(axis=1)
    assert stats.friedman(means).p == pytest.approx(np.mean(uneven >= uneven[0]))


def test_unanimity_leaves_room_for_doubt():
    votes = rankings(np.tile([0, 1, 2], (len(PANEL), 1)))
    exact = scipy_stats.binomtest(PEOPLE, PEOPLE).proportion_ci().low
    low, high = stats.intervals(votes, votes.rank == 1, (0, 1), 0)
    assert (*low, *high) == pytest.approx((exact, 0, 0, 1, 1 - exact, 1 - exact))
    assert np.ptp(stats.intervals(votes, votes.rank, (1, 3), 0), axis=0) == pytest.approx([2 * (1 - exact)] * 3)


def test_pairs_match_a_full_enumeration_in_spite_of_ties_and_zeros():
    thirds = np.random.default_rng(3).integers(3, 9, (8, 3))
    every_sign = scipy_stats.PermutationMethod(n_resamples=np.inf)
    for pair in stats.compare_pairs(thirds / 3):
        expected = scipy_stats.wilcoxon(thirds[:, pair.first] - thirds[:, pair.second], method=every_sign)
        assert (pair.signed_rank, pair.p) == pytest.approx((expected.statistic, expected.pvalue))
    assert [pair.p for pair in stats.compare_pairs(np.full((4, 3), 2.0))] == [1, 1, 1]


def test_holm():
    assert stats.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
    assert stats.holm(np.array([0.9, 0.6, 0.7])) == pytest.approx([1, 1, 1])


def test_intervals_resample_people_and_not_votes():
    # Everyone repeats one ranking nine times, so there are 20 observations and not 180.
    votes = rankings(np.random.default_rng(4).normal(size=(PEOPLE, 3))[PARTICIPANT])
    low, high = stats.intervals(votes, votes.rank, (1, 3), 0)
    students = scipy_stats.t.ppf(0.975, PEOPLE - 1) * scipy_stats.sem(votes.means(votes.rank))
    assert (high - low) / 2 == pytest.approx(students, rel=0.1)
