import itertools

import numpy as np
import pytest

from polarcore.methods.paper.images import neighbours
from polarcore.methods.paper.solvers import minimise_potts, minimise_quadratic


@pytest.mark.parametrize("seed", range(10))
def test_cut_between_two_labels_is_the_exact_minimum(seed):
    rng = np.random.default_rng(seed)
    p, q = neighbours(np.ones((3, 3), bool))
    costs, weights = rng.normal(size=(2, 9)), rng.random(len(p))

    def energy(labels):
        return costs[labels, np.arange(9)].sum() + weights @ (labels[p] != labels[q])

    best = min(energy(np.array(labels)) for labels in itertools.product((0, 1), repeat=9))
    assert energy(minimise_potts(costs, p, q, weights)) == pytest.approx(best)


def test_expansion_recovers_three_noisy_bands():
    truth = np.tile(np.repeat([0, 1, 2], 8), 12)
    costs = (np.arange(3)[:, None] != truth) + np.random.default_rng(0).normal(0, 0.6, (3, truth.size))
    p, q = neighbours(np.ones((12, 24), bool))
    assert (costs.argmin(axis=0) == truth).mean() < 0.85
    assert (minimise_potts(costs, p, q, np.full(len(p), 0.7)) == truth).mean() > 0.97


def test_quadratic_minimum_has_no_slope():
    rng = np.random.default_rng(0)
    mask = rng.random((7, 9)) > 0.2
    p, q = neighbours(mask)
    stiffness, pull, weights = rng.random(mask.sum()), rng.normal(size=mask.sum()), rng.random(len(p))
    x = minimise_quadratic(stiffness, pull, p, q, weights)
    tension = weights * (x[p] - x[q])
    slope = stiffness * x - pull + np.bincount(p, tension, len(x)) - np.bincount(q, tension, len(x))
    np.testing.assert_allclose(slope, 0, atol=1e-9)
