import itertools

import cv2
import numpy as np
import pytest
import rigs

from polarcore.analysis.events import VISIBLE
from polarcore.analysis.flicker import FlickerMeter

FRAMES = 16
PRESENT = np.ones((FRAMES, 2), bool)


@pytest.fixture(scope="module")
def clean():
    """The wanted result, with a moving head, a blink and a glance."""
    return rigs.clip(frames=FRAMES, events=(("blink", 3, 6), ("saccade", 12)))


def glass(clean, frame, view, lens):
    outline = np.round(clean.outlines[frame, view, lens]).astype(np.int32)
    return cv2.fillPoly(np.zeros(clean.wanted.shape[2:4], np.uint8), [outline], 1) > 0


def measure(pictures, outlines, present=PRESENT, sources=(None,) * FRAMES, see_through=(0, 1)):
    meter = FlickerMeter(outlines, present, see_through, 30)
    for frame, pair in enumerate(np.clip(pictures, 0, 255).round().astype(np.uint8)):
        meter.add(frame, pair, sources[frame])
    return meter.traces()


def test_blinks_glances_and_head_motion_are_not_flicker(clean):
    lens = glass(clean, 3, 0, 0)
    assert np.std(clean.wanted[3, 0][lens].astype(float) - clean.wanted[2, 0][lens]) > 2 * VISIBLE
    found = measure(clean.wanted, clean.outlines)
    assert np.isnan(found["flicker"][0]).all()
    assert found["flicker"][1:].max() < VISIBLE / 2
    assert found["tracking_slip"][1:].max() < 0.4


def test_noise_and_a_change_of_exposure_are_not_flicker(clean):
    pictures = clean.wanted + np.random.default_rng(0).normal(0, 6, clean.wanted.shape)
    pictures[8:] *= 0.85
    found = measure(pictures, clean.outlines)
    assert found["lens_change"][1:].mean() > 1.5 * found["flicker"][1:].mean()
    assert found["flicker"][1:].max() < VISIBLE


def test_a_flash_in_one_lens_is_measured_in_grey_levels(clean):
    pictures = clean.wanted.astype(float)
    for view in (0, 1):
        pictures[9, view][glass(clean, 9, view, 1)] -= 8
    flicker = measure(pictures, clean.outlines)["flicker"]
    assert np.argwhere(flicker > VISIBLE).tolist() == [[9, 1], [10, 1]]
    assert flicker[9, 1] == pytest.approx(8, abs=1)


@pytest.mark.parametrize(("frames", "lenses"), [([9], [1]), (range(1, FRAMES, 2), [0, 1])], ids=["one eye", "lasting"])
def test_a_blotch_the_size_of_an_eye_does_not_pass_for_a_blink(clean, frames, lenses):
    pictures = clean.wanted.astype(float)
    for frame, view, lens in itertools.product(frames, (0, 1), lenses):
        x, y = clean.outlines[frame, view, lens].mean(0).astype(int)
        pictures[frame, view, y - 8 : y + 8, x - 14 : x + 14] += 25
    assert measure(pictures, clean.outlines)["flicker"][9, 1] > 2 * VISIBLE


def test_one_eye_may_blink_a_frame_after_the_other(clean):
    pictures = clean.wanted.astype(float)
    for view, lens in itertools.product((0, 1), (0, 1)):
        x, y = clean.outlines[9, view, lens].mean(0).astype(int)
        pictures[9 + lens : 11, view, y - 6 : y + 6, x - 12 : x + 12] += 25
    assert np.nanmax(measure(pictures, clean.outlines)["flicker"]) < VISIBLE


def test_change_that_the_camera_saw_is_the_wearers_unless_the_reflection_changed(clean):
    pictures, clear = clean.wanted.copy(), list(clean.rig.see_through).index(1)
    lenses = [glass(clean, 9, view, 1) for view in (0, 1)]
    for view, lens in enumerate(lenses):
        pictures[9, view][lens] = pictures[9, view][lens] * 0.85
    sources = pictures // 2
    sources[:, 1 - clear] = 60

    def flicker(pictures):
        return measure(pictures, clean.outlines, PRESENT, sources, clean.rig.see_through)["flicker"][9, 1]

    assert flicker(pictures) < VISIBLE / 2
    blocked_alone = pictures.copy()
    blocked_alone[9, 1 - clear][lenses[1 - clear]] //= 2
    assert flicker(blocked_alone) > 2 * VISIBLE
    sources[9, 1 - clear] = 50
    assert flicker(pictures) > 2 * VISIBLE


def test_an_outline_that_jumps_slips_by_as_much(clean):
    outlines = clean.outlines.copy()
    outlines[9:, 1, 0] += (2, 1.5)
    slip = measure(clean.wanted, outlines)["tracking_slip"]
    assert np.argwhere(slip > 0.5).tolist() == [[9, 0]]
    assert slip[9, 0] == pytest.approx(2.5, abs=0.4)


def test_a_dropped_frame_is_stepped_over_but_a_lost_lens_is_not(clean):
    pictures, outlines, present = clean.wanted.copy(), clean.outlines.copy(), PRESENT.copy()
    pictures[8], present[8] = 0, False
    outlines[12, :, 1] = np.nan
    flicker = measure(pictures, outlines, present)["flicker"]
    assert np.argwhere(np.isnan(flicker[1:])).tolist() == [[7, 0], [7, 1], [11, 1], [12, 1]]
    assert np.nanmax(flicker) < VISIBLE
