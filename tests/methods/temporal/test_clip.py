import numpy as np

from polarcore.methods.temporal.clip import HALO, frame_windows


def test_both_blocks_weigh_the_same_frames_where_they_meet():
    last = frame_windows(128 + HALO, range(128))[127]
    first = frame_windows(128 + HALO, range(HALO, 128 + HALO))[HALO]
    assert not last[: -2 * HALO - 1].any()
    assert np.abs(last[-2 * HALO :] - first[: 2 * HALO]).max() < 0.1


def test_a_window_is_wide_at_the_ends_of_the_footage():
    assert frame_windows(128 + HALO, range(128))[0, 2 * HALO] > 0.5
