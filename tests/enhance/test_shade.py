import numpy as np
import pytest
import rigs
from enhancing import Bench

from polarcore.enhance.painting import paint_baseline
from polarcore.enhance.shade import estimate_shade
from polarcore.settings import parse_settings

NO_GLARE = {"frames": 4, "glare": 0}


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize(("shade", "skin"), [(0, 0.3), (0.75, 0), (0.75, 1)])
def test_every_method_gives_the_eye_the_brightness_that_it_has_without_a_lens(shade, skin, calibrated):
    bench = Bench(rigs.clip(shade=shade, skin=skin, **NO_GLARE), calibrated=calibrated)
    for method in ("reversal", "temporal"):
        assert bench.shown(bench.run(method)).mean() == pytest.approx(bench.wanted().mean(), rel=0.08)


def test_the_dark_version_keeps_the_shade():
    def dark(shade):
        bench = Bench(rigs.clip(shade=shade, skin=0, **NO_GLARE))
        finishing = parse_settings("reversal", []).finishing
        return bench.shown(paint_baseline(bench.footage, bench.rig, finishing, range(4), bench.size, "dark")).mean()

    assert dark(0.75) < 0.85 * dark(0)


def spokes(level, slope=0.0, count=160):
    height = np.sin(np.linspace(0, 2 * np.pi, count))
    return np.column_stack([np.log(level) + np.outer(slope * height, np.ones(3)), np.full(count, 0.03**2), height])


@pytest.mark.parametrize("level", [0.25, 0.58, 1.0])
def test_a_chart_keeps_its_t_b_and_the_face_gives_the_rest(level):
    chart = np.stack([np.diag([0.7, 0.65, 0.6])] * 2)
    t_b, shade = estimate_shade([spokes(level * np.diag(chart[0]))] * 2, chart)
    assert np.array_equal(t_b, chart)
    assert shade.level == pytest.approx(level, rel=0.04)


def test_a_clear_slope_is_followed_and_an_eyebrow_is_not():
    sloping = spokes(0.38, slope=-0.15)
    sloping[110:130, :3] += 1.0
    t_b, shade = estimate_shade([sloping] * 2, None)
    assert shade.slope == pytest.approx(-0.15, abs=0.03)
    assert t_b[0] @ shade.level[0] == pytest.approx(0.38, rel=0.03)
