"""Each thing that real glasses and cameras add, alone on the plain scene, has the size that its option says."""

import cv2
import numpy as np
import pytest
import rigs

from polarcore.simulate.request import requested_scene
from polarcore.simulate.rig import Rig
from polarcore.simulate.sensor import LIGHT_OF_BYTE
from polarcore.simulate.variety import random_scene

CLEAN = {"noise": 0, "glare": 0, "lively": False, "motion": 0, "filter_cancelled": True, "markers": False}


def shoot(view=0, index=0, **options):
    """The light recorded and wanted, and the middle of each lens."""
    rig = Rig(rigs.scene(**CLEAN | options))
    lenses = [cv2.fillPoly(np.zeros((270, 480), "u1"), [edge.round().astype("i")], 1) for edge in rig.outlines[0, view]]
    return *(LIGHT_OF_BYTE[image] for image in rig.shot(view, index)), cv2.erode(np.dstack(lenses), np.ones((9, 9))) > 0


def test_the_shade_halves_the_eye_but_not_the_truth():
    (lit, wanted, glass), (shaded, still_wanted, _) = shoot(), shoot(shade=0.75)
    eye = glass[..., 0]
    assert 0.5 < shaded[eye].sum() / lit[eye].sum() < 0.62
    assert 0.93 < still_wanted[eye].sum() / wanted[eye].sum() < 1  # the rim's own shadow stays


def test_the_back_surface_shows_only_in_the_lens_that_is_seen_through():
    (dark, _, glass), (front, *_), (both, *_) = shoot(), shoot(glare=1), shoot(glare=1, back_reflection=0.6)
    scales = [(both - dark)[glass[..., lens], 1].sum() / (front - dark)[glass[..., lens], 1].sum() for lens in (0, 1)]
    assert scales == pytest.approx([1.6, 1.01], abs=0.03)


def test_the_leak_is_purple():
    (grey, _, glass), (purple, *_) = shoot(leak=0.1), shoot(leak=0.1, purple=1)
    red, green, blue = purple[glass[..., 1]].sum(0) / grey[glass[..., 1]].sum(0)
    assert blue > red > 1 > green


def test_a_glossy_rim_mirrors_the_room_in_the_truth_too():
    (matt, matt_truth, glass), (glossy, glossy_truth, _) = (shoot(glare=2, rim_gloss=gloss) for gloss in (0, 1))
    assert (glossy - matt).max() > 0.1 and (glossy_truth - matt_truth).max() > 0.1
    assert np.array_equal(glossy[glass.any(-1)], matt[glass.any(-1)])


@pytest.mark.parametrize(("rim", "above", "below"), [("moulded", 7, 2.6), ("half", 4.9, 0), ("wire", 1, 1)])
def test_rims_have_their_widths(rim, above, below):
    (black, _, glass), (white, *_) = (shoot(rim=rim, rim_colour=(level,) * 3) for level in (0, 1))
    row, column = np.mean(np.nonzero(glass[..., 0]), 1).astype(int)
    millimetres = (white - black)[:, column, 1] * 52 / 64
    assert [millimetres[:row].sum(), millimetres[row:].sum()] == pytest.approx([above, below], abs=0.5)


def test_lamps_flicker_in_bands_under_a_rolling_shutter():
    steady, flickering = (shoot(lamp_flicker=depth, rolling_shutter=0.9)[0][:, :40].mean((1, 2)) for depth in (0, 0.1))
    spectrum = np.abs(np.fft.rfft(flickering / steady - 1)) / 135
    assert spectrum.argmax() == 3 and spectrum.max() == pytest.approx(0.1, abs=0.01)  # 100 Hz over 0.03 s


def test_a_rolling_shutter_skews_rays_and_points_alike():
    rig = Rig(rigs.scene(rolling_shutter=1, events=[("leave", 0, 20)]))
    camera, pose = rig.camera(0, 3), rig.head_pose(3)
    x, y = camera.project(pose.to_room(np.array([20.0, 60, 0])))
    origin, ray = camera.rays(np.array([[x]]), np.array([[y]]), pose)
    assert camera.skew[0] > 0.1
    assert origin - ray.ravel() * origin[2] / ray[2, 0, 0] == pytest.approx([20, 60, 0], abs=0.01)


def test_the_noise_filter_leaves_less_noise_that_lasts():
    def noise(**options):
        rig, clean = (Rig(rigs.scene(**CLEAN | options | {"noise": amount})) for amount in (2, 0))
        return [(rig.shot(0, index).image - clean.shot(0, index).image.astype(float)).ravel() for index in (4, 5)]

    raw, filtered = noise(), noise(noise_filter=1)
    assert filtered[0].std() < 0.5 * raw[0].std()
    assert abs(np.corrcoef(*raw)[0, 1]) < 0.1 and np.corrcoef(*filtered)[0, 1] > 0.35


def test_the_truth_knows_where_the_irises_are():
    rig = Rig(rigs.scene(**CLEAN, **{"events": [("saccade", 0)], "lens_pixels": 120}))
    for x, y in rig.irises[0, 0]:
        pupil = cv2.getRectSubPix(rig.shot(0, 0).truth, (17, 17), (float(x), float(y))).max(-1) < 20
        assert np.mean(np.nonzero(pupil), 1) == pytest.approx([8, 8], abs=0.8)


def test_random_scenes_repeat_differ_and_can_be_changed():
    assert random_scene(3) == random_scene(3) == requested_scene(None, [], random=3)
    assert requested_scene(None, ["glare=4"], random=3) == random_scene(3, glare=4)
    assert {random_scene(seed).rim for seed in range(20)} == {"moulded", "half", "wire"}
