import numpy as np

from polarcore.methods.paper.m_step import m_step
from polarcore.methods.skin import SkinPrior

T_B = np.array([[0.63, 0.02, 0.01], [0.03, 0.67, 0.02], [0.01, 0.0, 0.59]])
SKIN = SkinPrior(np.array([0.3, 0.2, 0.1]), np.array([[9, 5, 3], [5, 4, 2], [3, 2, 2]]) * 1e-3)
TRANSMISSION = np.random.default_rng(0).random((4, 5, 3), np.float32)


def test_each_pixel_solves_the_normal_equations_of_eq_24():
    variance = np.random.default_rng(1).uniform(1e-4, 1e-2, (4, 5))
    eye = m_step(TRANSMISSION, variance, t_b=T_B, skin=SKIN)
    precision = np.linalg.inv(SKIN.covariance)
    for pixel in np.ndindex(variance.shape):
        expected = np.linalg.solve(
            T_B.T @ T_B / variance[pixel] + precision,
            T_B.T @ TRANSMISSION[pixel] / variance[pixel] + precision @ SKIN.mean,
        )
        np.testing.assert_allclose(eye[pixel], expected, atol=1e-5)


def test_without_noise_it_reverses_the_darkening():
    np.testing.assert_allclose(m_step(TRANSMISSION, 0, t_b=T_B, skin=SKIN) @ T_B.T, TRANSMISSION, atol=1e-5)
