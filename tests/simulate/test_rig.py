"""The frames obey the rig's physics, and the truth describes them."""

import cv2
import numpy as np
import pytest
import rigs

from polarcore.simulate.rig import Rig
from polarcore.simulate.sensor import LIGHT_OF_BYTE

CLEAN = {"noise": 0, "glare": 0, "lively": False}
STILL = CLEAN | {"motion": 0}


def shoot(view=0, index=0, **options):
    rig = Rig(rigs.scene(**options))
    return rig, *(LIGHT_OF_BYTE[picture] for picture in rig.shot(view, index))


def glass(rig, view, lens, index=0):
    mask = cv2.fillPoly(np.zeros((270, 480), np.uint8), [rig.outlines[index, view, lens].round().astype(np.int32)], 1)
    return cv2.erode(mask, np.ones((7, 7))) > 0


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("view", [0, 1])
def test_each_region_passes_what_the_matrices_say(view, swapped):
    rig, image, truth = shoot(view, swapped_filters=swapped, leak=0.05, **CLEAN)
    clear, dark = (glass(rig, view, lens) for lens in (view ^ swapped, 1 - view ^ swapped))
    assert rig.see_through[view] == view ^ swapped
    through = truth @ (rig.t_b @ rig.t_g).T
    assert np.abs(image - through)[clear].max() < 0.005
    assert np.abs(image - 0.05 * through)[dark].max() < 0.001
    brow = np.s_[rig.truth_windows[view].top + 2, rig.truth_windows[view].left : rig.truth_windows[view].right]
    assert np.abs(image - truth @ rig.t_g.T)[brow].max() < 0.006


def test_bare_cameras_see_both_eyes_dimmed():
    rig, image, truth = shoot(filters=False, **CLEAN)
    for lens in (0, 1):
        inside = glass(rig, 0, lens)
        assert image[inside, 1].sum() / truth[inside, 1].sum() == pytest.approx(0.4, abs=0.03)


def test_glare_adds_in_linear_light_and_stays_out_of_the_truth():
    (rig, none, truth), (_, once, _), (_, twice, glaring) = (shoot(**CLEAN | {"glare": glare}) for glare in (0, 1, 2))
    inside = glass(rig, 0, 0)
    assert (twice - none)[inside].mean() / (once - none)[inside].mean() == pytest.approx(2, abs=0.03)
    assert np.array_equal(truth, glaring)


@pytest.mark.parametrize("shape", ["rounded", "round", "square", "aviator"])
def test_outlines_lie_on_the_edge_of_the_glass(shape):
    options = CLEAN | {"rim_shape": shape, "markers": False, "head_turn": 15, "shutter": 0, "filter_cancelled": True}
    (rig, black, _), (_, white, _) = (shoot(1, 9, rim_colour=(level,) * 3, **options) for level in (0, 0.9))
    cover = (white - black)[..., 1] / (white - black)[..., 1].max()
    on_outline = cv2.remap(cover, rig.outlines[9, 1], None, cv2.INTER_LINEAR)
    assert on_outline.mean() == pytest.approx(0.5, abs=0.06)
    assert np.abs(on_outline - 0.5).max() < 0.25


def test_the_eye_lies_behind_the_lens():
    rig = Rig(rigs.scene(**STILL))
    offsets = []
    for view in (0, 1):
        y, x = np.nonzero((rig.shot(view, 0).truth.max(-1) < 60) & glass(rig, view, 0))
        centre = rig.outlines[0, view, 0].mean(0)
        near = np.hypot(x - centre[0], y - centre[1]) < 9
        offsets.append(x[near].mean() - centre[0])
    # Parallax of 15 to 20 mm, from cameras 58 mm apart at 640 mm, at 1.23 pixels a millimetre.
    assert 1.3 < offsets[1] - offsets[0] < 2.8


def test_a_flatter_lens_slides_its_reflection_further():
    def slide(lens):
        rig = Rig(rigs.scene(lens=lens, glare=2, motion=0, noise=0, leak=0, seed=3))
        unlit = Rig(rig.scene.model_copy(update={"glare": 0}))
        rows = []
        for view in (0, 1):
            mirror = LIGHT_OF_BYTE[rig.shot(view, 0).image[..., 1]] - LIGHT_OF_BYTE[unlit.shot(view, 0).image[..., 1]]
            rows.append(cv2.getRectSubPix(mirror, (52, 28), rig.outlines[0, view, 1].mean(0).tolist()))
        likeness = [np.corrcoef(rows[0][:, : 52 - s].ravel(), rows[1][:, s:].ravel())[0, 1] for s in range(32)]
        assert max(likeness) > 0.85
        return np.argmax(likeness)

    assert 4 <= slide("curved") <= 7
    assert slide("flat") > 14


def test_noise_grows_as_the_root_of_the_light():
    (_, clean, _), (_, noisy, _) = (shoot(noise=noise, filter_cancelled=True) for noise in (0, 3))
    dark, bright = ((noisy - clean)[np.abs(clean / level - 1) < 0.15].std() for level in (0.04, 0.36))
    assert bright / dark == pytest.approx(np.sqrt(0.364 / 0.044), rel=0.1)


def test_a_frame_does_not_depend_on_what_was_rendered_before():
    scene = rigs.scene(events=[("blink", 3, 6), ("cut", 8), ("hand", 2, 12)])
    used = Rig(scene)
    for index in (10, 4):
        used.shot(0, index)
    assert np.array_equal(used.shot(0, 7), Rig(scene).shot(0, 7))
    assert not np.array_equal(used.shot(0, 0), Rig(rigs.scene(seed=1)).shot(0, 0))


@pytest.mark.parametrize("kind", ["blink", "saccade", "light"])
def test_a_sudden_event_changes_exactly_its_own_frames(kind):
    wanted = rigs.clip(frames=7, events=[(kind, 2, 5)], **STILL).wanted
    change = np.abs(wanted.astype(int) - wanted[0]).max((1, 2, 3, 4))
    assert (change[2:5] > 40).all() and not change[[1, 5, 6]].any()


@pytest.mark.parametrize("kind", ["hand", "leave", "turn"])
def test_lenses_go_out_of_sight_and_come_back(kind):
    options = {"events": [(kind, 4, 20)], **CLEAN}
    assert rigs.truth(**options)["visible"].all((1, 2))[[3, 12, 21]].tolist() == [True, False, True]
    plain, _, _ = shoot(**CLEAN)
    where_the_dark_lens_was = shoot(0, 12, **options)[1][glass(plain, 0, 1, 12)]
    assert np.quantile(where_the_dark_lens_was.sum(-1), 0.8) > 0.03


def test_leaning_in_enlarges_the_lenses_and_a_cut_moves_them_at_once():
    outlines = rigs.truth(events=[("lean", 0, 24)], **STILL)["outlines"][:, 0, 0, :, 0]
    assert np.ptp(outlines[12]) / np.ptp(outlines[0]) == pytest.approx(1.4, abs=0.05)
    steps = np.abs(np.diff(rigs.truth(events=[("cut", 9)], **STILL)["outlines"][:, 0, 0, 0, 0]))
    assert np.flatnonzero(steps).tolist() == [8] and steps[8] > 20


def test_a_second_wearer_has_a_dark_lens_too():
    def dark_lenses(**options):
        black = (shoot(rim_colour=(0.5,) * 3, **CLEAN | options)[1].max(-1) < 0.006).astype(np.uint8)
        discs = cv2.erode(black, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (33, 25)))
        return cv2.connectedComponents(discs)[0] - 1

    assert [dark_lenses(seed=1, **more) for more in ({"glasses": False}, {}, {"second_wearer": True})] == [0, 1, 2]


def test_partners_follow_the_head_start_and_the_drops():
    truth = rigs.truth(frames=8, head_start=2, drops=[(1, 3)])
    assert truth["partner"].T.tolist() == [[-1, -1, 0, 1, 2, -1, 3, 4], [2, 3, 4, 6, 7, -1, -1, -1]]
    drifting = rigs.truth(frames=101, drift=0.01, shutter_offset=0.25)["times"] * 30
    assert drifting[100] == pytest.approx([100, 101.25])
