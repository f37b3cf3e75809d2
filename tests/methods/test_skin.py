import numpy as np
import pytest

from polarcore.methods.skin import fit_skin_prior


def patch(colour, count, seed=0):
    shading = np.random.default_rng(seed).normal(1, 0.1, (count, 1))
    return (shading * colour).astype(np.float32)


@pytest.mark.parametrize("skin", [(0.5, 0.3, 0.22), (0.012, 0.007, 0.005)], ids=["pale", "dark and dim"])
def test_prior_follows_the_skin_and_not_rim_wall_or_markers(skin):
    level = skin[0]
    others = [(0.01, 0.01, 0.01), (1.5, 1.5, 1.5), (0.1, 1.5, 0.1), (0.1, 0.2, 1.5)]
    light = np.vstack([patch(skin, 3000), *(patch(np.multiply(other, level), 700) for other in others)])
    prior = fit_skin_prior(light)
    np.testing.assert_allclose(prior.mean, skin, rtol=0.02)
    assert prior.covariance[0, 1] == pytest.approx(0.1**2 * skin[0] * skin[1], rel=0.1)


def test_under_blue_light_every_pixel_counts():
    np.testing.assert_allclose(fit_skin_prior(patch((0.1, 0.15, 0.4), 500)).mean, (0.1, 0.15, 0.4), rtol=0.02)


@pytest.mark.parametrize("light", [np.empty((0, 3)), np.zeros((99, 3)), np.full((99, 3), np.nan)])
def test_prior_is_a_proper_gaussian_whatever_it_is_given(light):
    prior = fit_skin_prior(light)
    assert np.isfinite(prior.mean).all()
    assert np.linalg.eigvalsh(prior.covariance).min() > 0
