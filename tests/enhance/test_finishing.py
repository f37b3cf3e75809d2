from dataclasses import replace

import numpy as np
import pytest
import rigs
from enhancing import Bench, rms
from hypothesis import given, settings
from hypothesis import strategies as st

import polarcore
from polarcore.enhance.painting import FADE, fade, paint_baseline
from polarcore.errors import PolarcoreError
from polarcore.glasses.stretches import stretches
from polarcore.settings import Finishing


@pytest.fixture(scope="module")
def clear():
    return Bench(rigs.clip(frames=16, glare=0))


def test_the_blocked_lens_is_filled_at_the_depth_of_the_eye(clear):
    at_eye, at_lens = (clear.run("reversal", f"eye_depth={choice}") for choice in (True, False))
    assert rms(clear.error(at_eye, blocked=True)) < 0.6 * rms(clear.error(at_lens, blocked=True))


def test_the_blocked_lens_takes_its_own_camera_s_gain():
    scene = Bench(rigs.clip(frames=2, glare=0, gain_mismatch=0.25))
    assert abs(scene.error(scene.run("reversal"), blocked=True).mean()) < 2.5


def test_the_rim_has_no_ring(clear):
    mixed, feathered = (clear.run("reversal", f"rim_mixture={choice}") for choice in (True, False))
    edge = {"blocked": True, "depth": (-2, 2)}
    assert rms(clear.error(mixed, **edge)) < 0.4 * rms(clear.error(feathered, **edge))


def test_methods_differ_only_where_the_patch_is_pasted(clear):
    ours = clear.run()
    dark = paint_baseline(clear.footage, clear.rig, Finishing(), range(16), clear.size, "dark")
    outside = ours.patch[..., 3] == 0
    assert np.array_equal(ours.patch[outside], dark.patch[outside])
    assert clear.shown(dark).mean() < 0.75 * clear.shown(ours).mean()


def test_an_unusable_lens_is_left_alone_and_fades(clear):
    usable = np.ones((16, 2), bool)
    usable[7:9, 0] = False
    result = clear.run(footage=replace(clear.footage, usable=usable))
    view = 1 - clear.see_through.index(0)
    brightness = clear.shown(result, view=view, blocked=True).mean(1)
    assert (np.diff(brightness[3:8]) < -5).all() and (np.diff(brightness[8:13]) > 5).all()
    assert result.patch[7, view, ..., 3].sum() < 0.6 * result.patch[0, view, ..., 3].sum()
    assert (result.traces["strength"][:, 1] == 1).all() and np.isnan(result.traces["scale_g"][7, 0])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_fades_are_gradual_and_stay_within_usable_frames(flags):
    usable = np.array(flags)
    strength = fade(usable[:, None])[:, 0]
    assert np.array_equal(strength > 0, usable)
    assert np.abs(np.diff(strength, prepend=strength[0])).max() <= 1 / FADE
    assert [k for run in stretches(usable) for k in run] == np.flatnonzero(usable).tolist()


@pytest.mark.parametrize("method", ["temporal", "paper"])
def test_a_pair_of_stills_is_enhanced_from_arrays(method):
    clip = rigs.clip(frames=1)
    scene = Bench(clip)
    errors = {}
    for name in (method, "reversal"):
        pictures = polarcore.enhance_pair(*clip.images[0], method=name, t_g=clip.rig.t_g, t_b=clip.rig.t_b)
        errors[name] = rms(scene.glass(np.array([pictures])) - scene.wanted())
    assert errors[method] < 0.6 * errors["reversal"]


def test_bad_arrays_are_refused_by_name():
    left, right = rigs.clip(frames=1).images[0]
    with pytest.raises(PolarcoreError, match="right picture has shape"):
        polarcore.enhance_pair(left, right[..., 0])
    with pytest.raises(PolarcoreError, match="left picture must be uint8"):
        polarcore.enhance_pair(left.astype(float), right)
    with pytest.raises(PolarcoreError, match=r"t_b: .*singular"):
        polarcore.enhance_pair(left, right, t_b=np.ones((3, 3)))
