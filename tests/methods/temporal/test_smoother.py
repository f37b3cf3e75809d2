import numpy as np

from polarcore.methods.temporal.smoother import smooth


def test_it_finds_the_minimum_that_dense_least_squares_does():
    chance = np.random.default_rng(0)
    measured = chance.normal(size=(2, 9, 1, 3)).astype("f")
    precision, stiffness = np.exp(chance.uniform(-8, 8, (2, 1, 9, 1, 3))).astype("f")
    found, steps = smooth(precision * measured, precision, stiffness), np.diff(np.eye(9), axis=0)
    for x in range(3):
        normal = np.diag(precision[0, :, 0, x]) + steps.T @ np.diag(stiffness[0, 1:, 0, x]) @ steps
        expected = np.linalg.solve(normal, (precision * measured)[:, :, 0, x].T)
        np.testing.assert_allclose(found[:, :, 0, x].T, expected, atol=1e-4)


def test_a_frame_without_stiffness_starts_afresh():
    measured = np.repeat(np.float32([0, 1]), 4).reshape(1, 8, 1, 1)
    stiffness = np.full_like(measured, 1e3)
    stiffness[0, 4] = 0
    np.testing.assert_allclose(smooth(measured, np.ones_like(measured), stiffness), measured, atol=1e-5)
