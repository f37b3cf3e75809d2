import numpy as np
import pytest

from polarcore.methods.temporal.tint import fit_tint
from polarcore.model.colour import LUMA

SKIN = np.array([0.3, 0.18, 0.12])


@pytest.mark.parametrize("tint", [(0, 0, 0), (0.1, -0.02, -0.1)])
def test_the_colour_of_the_scale_is_told_from_the_colour_of_the_face(tint):
    chance = np.random.default_rng(0)
    face = SKIN * chance.uniform(0.5, 1.2, (13, 18, 1)) * chance.normal(1, 0.05, (13, 18, 3))
    glare = chance.uniform(0, 0.6, (32, 13, 18, 1)) * (0.8, 1, 1.2)
    composite = face + (1.1 + np.array(tint)) * glare
    composite[:, 0] = np.nan
    found = fit_tint(composite, glare, np.full((32, 13, 18), 1.1), SKIN)
    assert found[:, 0] == pytest.approx(tint - tint @ LUMA, abs=0.015)
