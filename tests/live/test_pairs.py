import time

import numpy as np
import pytest

from polarcore.live.clock import Clock
from polarcore.live.pairs import Arrival, Pairer

FPS = 30


def paired(left, right, *, paced=False, age=0.0):
    """Each pair as (left's number, right's number, own), for frames shot at these frame times."""
    pairer = Pairer(FPS, paced=True)  # so that putting does not wait for taking
    for view, times in enumerate((left, right)):
        for number, moment in enumerate(times):
            pairer.put(view, Arrival(number, moment / FPS, time.monotonic() - age))
        pairer.end(view)
    pairer._paced = paced
    return [(*pair.shots, pair.own) for pair in iter(pairer.take, None)], pairer


def test_frames_pair_by_time_and_not_by_number():
    pairs, pairer = paired([0, 1, 2, 3, 4], [0.3, 1.3, 3.3, 4.3])
    both = (True, True)
    assert pairs == [(0, 0, both), (1, 1, both), (2, 1, (True, False)), (3, 2, both), (4, 3, both)]
    assert pairer.dropped == 0


def test_shutters_half_a_frame_apart_keep_their_partners_through_jitter():
    jitter = np.random.default_rng(0).uniform(-0.05, 0.05, 40)
    pairs, _ = paired(np.arange(40), np.arange(40) + 0.5 + jitter)
    assert pairs == [(number, number, (True, True)) for number in range(40)]


def test_unpaced_every_frame_of_views_that_start_and_end_apart_is_given_once():
    pairs, _ = paired(range(6), range(3, 10))
    for view, count in enumerate((6, 7)):
        assert [pair[view] for pair in pairs if pair[2][view]] == list(range(count))


def test_paced_a_backlog_is_dropped_for_the_newest_pair():
    pairs, pairer = paired(range(20), range(20), paced=True, age=1)
    assert pairs == [(19, 19, (True, True))]
    assert (pairer.dropped, pairer.received) == (38, 40)


def test_a_stalled_camera_does_not_hold_up_the_other():
    pairer, now = Pairer(FPS, paced=True), time.monotonic()
    for view in (0, 1):
        pairer.put(view, Arrival("first", 0, now))
    pairer.take()
    pairer.put(0, Arrival("later", 1, now))
    pair = pairer.take()
    assert (pair.shots, pair.own, pair.borrowed.tolist()) == (["later", "first"], (True, False), [0, -30])


@pytest.mark.parametrize("restart", [0, -500, 500])
def test_the_clock_removes_jitter_and_follows_drift_and_restarts(restart):
    shot = np.arange(3000) / FPS
    arrived = shot + np.random.default_rng(0).exponential(0.02, len(shot))
    stamps = 1000 + shot * (1 - 2e-4) + restart * (shot > 50)
    clock = Clock()
    errors = np.array([clock.time_of(*frame) for frame in zip(stamps, arrived, strict=True)]) - shot
    assert np.abs(errors[60:1500]).max() < 0.004
    assert np.abs(errors[1560:]).max() < 0.004
