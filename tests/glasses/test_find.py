import numpy as np
import pytest
import rigs
from outlines import edge_error

from polarcore.errors import InputError, PolarcoreError
from polarcore.glasses.find import find_glasses, find_in_pair, outline_frame
from polarcore.session.load import load_session
from polarcore.session.schema import Correction
from polarcore.session.views import open_views

LOOKS = {
    "black rim": {},
    "pale rim": {"rim_colour": (0.85, 0.85, 0.8), "rim_shape": "round"},
    "grey rim": {"rim_colour": (0.45, 0.45, 0.48)},
    "thin rim": {"rim_width": 1.5, "rim_shape": "square"},
    "heavy red rim": {"rim_width": 6, "rim_colour": (0.5, 0.1, 0.1), "rim_shape": "aviator"},
    "dark skin": {"skin": 1, "exposure": 0.7},
    "strong glare, swapped filters": {"glare": 4, "swapped_filters": True},
}
REAL_LOOKS = {
    "cinema": {},
    "dark skin": {"skin": 1},
    "white": {"rim_colour": (0.9, 0.9, 0.88)},
    "wire": {"rim": "wire"},
    "half rim": {"rim": "half"},
    "patterned": {"rim_pattern": "tortoise"},
}
TWO = {"frames": 1, "second_wearer": True, "width": 640, "height": 360}


@pytest.mark.parametrize("look", LOOKS)
def test_unmarked_lenses_are_found_to_a_fraction_of_a_pixel(look):
    clip = rigs.clip(frames=1, markers=False, **LOOKS[look])
    finding = find_in_pair(*clip.images[0])
    assert edge_error(finding.outlines, clip.outlines[0]) < 0.4
    assert finding.see_through == tuple(clip.rig.see_through)
    assert not finding.warnings


@pytest.mark.parametrize("look", REAL_LOOKS)
def test_real_frames_are_outlined_where_their_glass_ends(look):
    clip = rigs.clip(frames=1, **rigs.REAL | REAL_LOOKS[look])
    finding = find_in_pair(*clip.images[0])
    assert edge_error(finding.outlines, clip.outlines[0]) < 0.7
    assert finding.see_through == tuple(clip.rig.see_through)
    assert not finding.warnings


def test_rough_outlines_are_moved_onto_the_glass():
    clip = rigs.clip(frames=1)
    rough = clip.outlines[0] + 0.7 + np.random.default_rng(0).normal(0, 0.8, clip.outlines[0].shape)
    finding = find_in_pair(*clip.images[0] / 255, outlines=rough[:, :, ::2])
    assert edge_error(finding.outlines, clip.outlines[0]) < 0.25 < 0.7 < edge_error(rough, clip.outlines[0])


def test_outlines_that_miss_the_glasses_are_set_aside_with_a_warning():
    clip = rigs.clip(frames=1)
    finding = find_in_pair(*clip.images[0], outlines=clip.outlines[0] + (0, 90))
    assert edge_error(finding.outlines, clip.outlines[0]) < 0.3
    assert "outlines given" in finding.warnings[0]


def test_a_face_without_glasses_is_refused():
    with pytest.raises(PolarcoreError, match="no glasses were found in it"):
        find_in_pair(*rigs.clip(frames=1, glasses=False).images[0])


@pytest.mark.parametrize("outlined", [False, True])
def test_cameras_without_filters_are_refused(outlined):
    clip = rigs.clip(frames=1, filters=False)
    with pytest.raises(PolarcoreError, match="crossed polarizing filters"):
        find_in_pair(*clip.images[0], outlines=clip.outlines[0] if outlined else None)


def test_cameras_with_the_same_filter_are_refused():
    left, right = rigs.clip(frames=1).images[0, 0], rigs.clip(frames=1, swapped_filters=True).images[0, 1]
    with pytest.raises(PolarcoreError, match="crossed polarizing filters"):
        find_in_pair(left, right)


def test_see_through_is_taken_as_given_and_a_conflict_is_reported():
    finding = find_in_pair(*rigs.clip(frames=1).images[0], see_through=(1, 0))
    assert finding.see_through == (1, 0)
    assert "opposite" in finding.warnings[0]
    assert find_in_pair(*rigs.clip(frames=1, filters=False).images[0], see_through=(1, 0)).see_through == (1, 0)


def test_of_two_wearers_the_larger_is_chosen_unless_the_other_is_outlined():
    clip = rigs.clip(**TWO)
    larger = find_in_pair(*clip.images[0])
    assert edge_error(larger.outlines, clip.outlines[0]) < 0.3
    assert "larger" in larger.warnings[0]

    other = np.array([larger.rim.outlines(target.others[0]) for target in larger.targets])
    outlined = find_in_pair(*clip.images[0], outlines=other)
    assert np.abs(outlined.outlines - other).mean() < 1.5
    assert "outlined" in outlined.warnings[0]


def test_the_other_wearer_is_not_taken_for_one_who_has_left():
    clip = rigs.clip(**TWO)
    finding, picture = find_in_pair(*clip.images[0]), clip.images[0, 0].copy()
    assert edge_error(outline_frame(finding, 0, picture), clip.outlines[0, 0]) < 0.3
    points = clip.outlines[0, 0].reshape(-1, 2).astype(int)
    (left, top), (right, bottom) = points.min(axis=0) - 8, points.max(axis=0) + 8
    picture[top:bottom, left:right] = 120
    assert outline_frame(finding, 0, picture) is None


def test_a_drawing_on_the_glasses_is_not_displaced_by_anything_else_that_is_found():
    clip = rigs.clip(frames=1, **rigs.REAL | {"skin": 1, "exposure": 0.5})
    finding = find_in_pair(*clip.images[0], outlines=clip.outlines[0])
    assert edge_error(finding.outlines, clip.outlines[0]) < 0.8
    assert not finding.warnings


def test_one_lens_drawn_twice_is_refused():
    lens = rigs.clip(frames=1).outlines[0, 0, 0]
    with pytest.raises(ValueError, match="outline each lens once"):
        Correction(view=0, frame=0, lenses=[lens.tolist(), (lens + 2).tolist()])
    with pytest.raises(PolarcoreError, match="outline each lens once"):
        find_in_pair(*rigs.clip(frames=1).images[0], outlines=[[lens, lens + 2]] * 2)


def test_a_correction_on_a_second_wearer_chooses_them_for_the_whole_clip_or_is_refused():
    session = load_session(rigs.session(**TWO | {"frames": 4}))
    views = open_views(session)
    first = find_glasses(views, session)
    other = first.rim.outlines(first.targets[0].others[0])
    corrections = [Correction(view=0, frame=3, lenses=other.tolist())]
    with pytest.raises(InputError, match="frame 3 of the left view lies on another person"):
        find_glasses(views, session.model_copy(update={"corrections": corrections}))
    second = find_glasses(views, session.model_copy(update={"corrections": corrections, "lenses": None}))
    assert np.abs(second.outlines[0] - other).mean() < 3
    assert "outlined" in second.warnings[0]
