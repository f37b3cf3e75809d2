import numpy as np
import pytest

from polarcore.model.colour import Curve


@pytest.mark.parametrize("name", ["srgb", "bt709", "gamma22", "linear"])
def test_every_byte_survives_the_round_trip(name):
    curve, codes = Curve.named(name), np.arange(256)
    assert np.abs(255 * curve.to_code(curve.to_light(codes / 255)) - codes).max() < 0.25


def test_srgb_has_its_standard_values_and_clips():
    curve = Curve.named("srgb")
    assert curve.to_light([0.5, -1, 2, np.nan]) == pytest.approx([0.21404, 0, 1, 0], abs=1e-4)
    assert curve.to_code([0.18, -1, 2]) == pytest.approx([0.46135, 0, 1], abs=1e-4)
