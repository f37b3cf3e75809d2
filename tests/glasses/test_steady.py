import numpy as np

from polarcore.glasses.rim import TERMS, plain_pose
from polarcore.glasses.steady import steady_poses


def path(x):
    return np.array([plain_pose((at, 50), 100, 0) for at in x])


def information(count, noise):
    return np.broadcast_to(np.eye(2 * TERMS) / noise**2, (count, 2 * TERMS, 2 * TERMS))


def test_noise_is_removed_from_a_moving_head_without_lag():
    truth = path(30 * np.sin(np.arange(80) / 12))
    noisy = truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)
    error = steady_poses(noisy, information(80, 0.3)) - truth
    assert np.diff(error, axis=0).std() < 0.3 * np.diff(noisy - truth, axis=0).std()
    assert error[:, 0, 0].std() < 0.25


def test_a_cut_stays_sharp():
    truth = path(np.repeat([0, 40], 10))
    assert np.abs(steady_poses(truth, information(20, 0.1)) - truth).max() < 0.02
