from dataclasses import replace

import numpy as np
import pytest
from footage import head_pose
from hypothesis import given, settings
from hypothesis import strategies as st

from polarcore.pairing.rows import match_frames, row_times
from polarcore.pairing.sides import views_are_swapped
from polarcore.pairing.synchronise import PairingError, ViewCues, synchronise


def film(count, lag=0.0, *, drift=0.0, drops=0.0, restamp=False, seeds=(0, 0), loop=None, flash=None, **movement):
    """Both views' footage, and their frames' true times. `lag` is in frames."""
    rng, views, truth = np.random.default_rng(seeds), [], []
    for view in (0, 1):
        own = np.flatnonzero(np.r_[True, rng.random(count - 1) >= drops]) / 30
        true = own * (1 + view * drift) + view * lag / 30
        pose = head_pose(true % loop if loop else true, view, seeds[view], **movement)
        brightness = rng.normal(0, 0.002, (len(own), 6)) + (0 if flash is None else (true > flash)[:, None] * 0.4)
        views.append(ViewCues(np.arange(len(own)) / 30 if restamp else own, pose, brightness))
        truth.append(true)
    return views, truth


def estimate(views, offset=None, drift=None):
    return synchronise(*views, 30, offset, drift)


def partners(clock):
    rows = match_frames(*clock.times, 1 / 30, clock.offset)
    return rows[(rows >= 0).all(axis=1)]


@pytest.mark.parametrize("lag", [40, 40.3, -400, 0.5, 1])
def test_the_offset_is_found_to_a_tenth_of_a_frame_despite_drops(lag):
    clock = estimate(film(600, lag, drops=0.02)[0])
    assert clock.offset * 30 == pytest.approx(lag, abs=0.1)
    assert (clock.drift, clock.warnings) == (0, ())


@pytest.mark.parametrize("drift", [2e-4, -1e-3, 1e-2])
def test_drift_is_followed_to_the_end(drift):
    views, truth = film(3600, 40, drift=drift)
    clock = estimate(views)
    assert abs(clock.times[1] - truth[1]).max() * 30 < 0.15
    assert clock.warnings == ()


@pytest.mark.parametrize("count", [1, 2, 8, 40, 60])
@pytest.mark.parametrize("lag", [0, 0.4, 0.5, -0.5])
@pytest.mark.parametrize("size", [0, 0.2, 1])
def test_short_clips_that_started_together_keep_their_frame_numbers(count, lag, size):
    for seed in range(8):
        rows = partners(estimate(film(count, lag, seeds=(seed, seed), size=size)[0]))
        assert rows.tolist() == [[n, n] for n in range(count)]


@pytest.mark.parametrize("lag", [-4, 4, 9, -15])
def test_a_short_take_with_a_late_camera_is_paired_despite_parallax(lag):
    for seed in range(4):
        views, truth = film(56, lag, seeds=(seed, seed))
        for sign, view, seconds in zip((1, -1), views, truth, strict=True):
            view.pose[:, 0] += sign * 1.5 * np.sin(7 * seconds)  # leaning in moves the views apart
        assert estimate(views).offset * 30 == pytest.approx(lag, abs=0.3)


def at_rate(view, rate):
    return replace(view, seconds=view.seconds * 30 / rate)


@pytest.mark.parametrize("rates", [(29.263, 20), (20, 30), (30, 60), (30, 29)])
@pytest.mark.parametrize(("count", "lag", "offset"), [(60, 0, None), (60, 0, 0.0), (600, 7, None)])
def test_a_wrong_declared_rate_is_paired_by_number_with_a_note(rates, count, lag, offset):
    views = [at_rate(view, rate) for view, rate in zip(film(count, lag)[0], rates, strict=True)]
    clock = synchronise(*views, min(*rates, 30), offset, None)
    rows = match_frames(*clock.times, 1 / max(rates), clock.offset)
    assert rows[(rows >= 0).all(axis=1)].tolist() == [[n + lag, n] for n in range(count - lag)]
    assert f"declare {rates[0]} and {rates[1]}" in clock.warnings[0]


@pytest.mark.parametrize("count", [60, 600])
def test_rates_that_really_differ_are_paired_by_time(count):
    views, truth = film(count, 0, drift=0.2)
    clock = synchronise(views[0], at_rate(views[1], 25), 25, None, None)
    assert clock.times[1] == pytest.approx(truth[1], abs=0.01)
    assert clock.warnings == ()


def test_unequal_rates_that_fit_nothing_are_blamed_and_no_offset_is_advised():
    left, right = film(600, seeds=(1, 2))[0]
    with pytest.raises(PairingError, match=r"declare 30 and 20 frames a second.*no `offset` mends"):
        estimate([left, at_rate(right, 20)])


@pytest.mark.parametrize(("count", "offset"), [(60, None), (600, None), (600, 0.1)])
def test_mirrored_movement_is_named(count, offset):
    left, right = film(count, 3)[0]
    with pytest.raises(PairingError, match="mirrored"):
        estimate([left, replace(right, pose=right.pose * (-1, 1, 1, -1))], offset)


@pytest.mark.parametrize("noise", [0.05, 1])
def test_a_still_wearer_gets_no_offset_and_a_warning(noise):
    clock = estimate(film(600, 40, size=0, noise=noise)[0])
    assert clock.offset == 0
    assert "Too little moves" in clock.warnings[0]


def test_a_light_switched_on_stands_in_for_movement():
    assert estimate(film(600, 40, size=0, flash=7.01)[0]).offset * 30 == pytest.approx(40, abs=0.3)


def test_a_wearer_who_is_often_out_of_sight():
    views, _ = film(900, 40)
    views[0].pose[100:500], views[1].pose[60:460] = np.nan, np.nan
    views[1].pose[700, :2] += 80
    assert estimate(views).offset * 30 == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize("count", [150, 600, 3000])
def test_different_takes_are_refused(count):
    with pytest.raises(PairingError, match=r"do not overlap in time.*offset:"):
        estimate(film(count, seeds=(1, 2))[0])


def test_repeating_movement_is_settled_by_a_common_start_or_a_light_or_else_refused():
    assert estimate(film(600, loop=2)[0]).offset == 0
    assert estimate(film(600, 90, loop=2, flash=7.01)[0]).offset * 30 == pytest.approx(90, abs=0.3)
    with pytest.raises(PairingError, match="several offsets fit"):
        estimate(film(600, 90, loop=2)[0])


def test_the_session_file_overrides_and_is_warned_about_when_wrong():
    views, _ = film(600, 40)
    assert estimate(views, 40 / 30).warnings == ()
    clock = estimate(views, 0.5, 1e-4)
    assert (clock.offset, clock.drift) == (0.5, 1e-4)
    assert clock.times[1][300] == pytest.approx(10 * 1.0001 + 0.5)
    assert "moves differently" in clock.warnings[0]


def test_a_given_drift_leaves_only_the_offset_to_find():
    clock = estimate(film(1200, 40, drift=0.01)[0], drift=0.01)
    assert (clock.offset * 30, clock.drift) == pytest.approx((40, 0.01), rel=0.003)


def test_drops_that_left_no_gap_in_the_timestamps_are_found():
    views, truth = film(900, 40, drops=0.02, restamp=True)
    clock = estimate(views)
    left, right = partners(clock).T
    assert (abs(truth[0][left] - truth[1][right]) < 0.01).mean() > 0.85
    assert "no gap in the timestamps" in clock.warnings[0]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(-3, 3), st.sampled_from([15, 25, 29.9, 30, 60]), st.floats(0, 0.3), st.integers(0, 99))
def test_every_frame_is_in_one_row_and_partners_are_close(offset, rate, drops, seed):
    rng = np.random.default_rng(seed)
    left, right = (np.flatnonzero(rng.random(80) >= drops) / fps for fps in (30, rate))
    right, period = right + offset + rng.uniform(0, 0.004, len(right)), 1 / max(30, rate)
    rows = match_frames(left, right, period, offset)
    for places, times in zip(rows.T, (left, right), strict=True):
        assert places[places >= 0].tolist() == list(range(len(times)))
    times = np.where(rows >= 0, np.column_stack([left[rows[:, 0]], right[rows[:, 1]]]), np.nan)
    assert not (abs(times[:, 0] - times[:, 1]) > 0.701 * period).any()
    assert (np.diff(row_times(times)) > 0).all()


def test_a_drop_does_not_change_partners_when_shutters_are_half_a_frame_apart():
    left, right = np.delete(np.arange(10), 4) / 30, (np.arange(10) + 0.5) / 30
    assert match_frames(left, right, 1 / 30, 0.5 / 30).tolist()[3:6] == [[3, 3], [-1, 4], [4, 5]]


@pytest.mark.parametrize(("toe_in", "textured"), [(0, True), (0, False), (4, True)])
def test_swapped_views_are_told_by_the_face_against_the_background(toe_in, textured):
    room = np.random.default_rng(0).uniform(40, 200, (18, 48)) if textured else np.full((18, 48), 90.0)
    scenes = room[:, 8:40], room[:, 8 - toe_in : 40 - toe_in]
    faces = np.array([0.54, 0.5]), np.array([0.46 + toe_in / 32, 0.5])
    assert not views_are_swapped(faces, 0.09, scenes)
    assert views_are_swapped(faces[::-1], 0.09, scenes[::-1])


def test_a_wall_right_behind_the_wearer_does_not_hide_swapped_views():
    wall = np.random.default_rng(0).uniform(40, 200, (18, 48))
    faces = np.array([0.5, 0.5]), np.array([0.5 + 3 / 32, 0.5])
    assert views_are_swapped(faces, 0.09, (wall[:, 8:40], wall[:, 5:37]))
