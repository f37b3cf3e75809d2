import numpy as np
import pytest

from polarcore.methods.temporal.planes import HALO, Windows, enlarge, halve


def test_both_blocks_weigh_the_same_frames_where_they_meet():
    last = Windows.of(128 + HALO, range(128), 30, 2).long[127]
    first = Windows.of(128 + HALO, range(HALO, 128 + HALO), 30, 2).long[HALO]
    assert not last[: -2 * HALO - 1].any()
    assert np.abs(last[-2 * HALO :] - first[: 2 * HALO]).max() < 0.1 * last.max()


@pytest.mark.parametrize("fps", [15, 120])
def test_windows_are_as_many_seconds_wide_at_any_rate(fps):
    time = Windows.of(2 * fps, range(2 * fps), fps, 0.8)
    assert time.counts[fps] / fps == pytest.approx(1.2, abs=0.02)
    assert np.sqrt(time.short[fps] @ np.square(np.arange(-fps, fps) / fps)) == pytest.approx(0.1, abs=0.005)


def test_a_slope_survives_halving_and_enlarging():
    slope = np.add.outer(np.arange(20), 2 * np.arange(30)).astype("f")[None, None]
    assert np.abs(enlarge(halve(slope), slope) - slope)[..., 4:-4, 4:-4].max() < 0.3
