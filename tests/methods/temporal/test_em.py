"""Each unknown against a known answer, on layers that were added up here and not by the simulator."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from polarcore.methods.temporal import em
from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.finish import recover_eyes
from polarcore.methods.temporal.scale import moved, scale_field
from polarcore.methods.temporal.settings import TemporalSettings

FRAMES, CELL = 20, 4  # pixels
Y, X = np.mgrid[:52, :72].astype(np.float32)
OUTSIDE = (30 * (((X - 36) / 32) ** 4 + ((Y - 26) / 22) ** 4) ** 0.25 - 30).clip(0)
SKIN = np.float32([0.12, 0.075, 0.05])
DISPARITY = 5 + (X - 36) / 40
SCALE = (1.6 + (X - 36) / 240)[..., None] * np.float32([1.04, 1, 0.92])
NOD = 2 * np.sin(np.arange(FRAMES) / 3)
MIDDLE = np.s_[3:-3, 4:-5]  # of the cells


def read(picture, x, y):
    return cv2.remap(picture, x.astype("f"), y.astype("f"), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


@cache
def layers(glare=0.08):
    """A clip in which a room slides over a nodding face, and that face."""
    chance = np.random.default_rng(0)
    face = SKIN * (1 + cv2.GaussianBlur(chance.normal(0, 0.8, X.shape), (0, 0), 2))[..., None].astype("f")
    cv2.ellipse(face, (36, 25), (15, 6), 0, 0, 360, (0.15, 0.14, 0.13), -1)
    face = cv2.GaussianBlur(cv2.circle(face, (36, 25), 5, (0.004, 0.003, 0.003), -1), (0, 0), 0.8)
    room = np.full((120, 160, 3), 0.3, np.float32)
    for x, y, width, height in chance.integers((0, 0, 4, 4), (160, 120, 20, 20), (150, 4)):
        room[y : y + height, x : x + width] = chance.random() * chance.uniform(0.6, 1, 3)
    room = glare * cv2.GaussianBlur(room, (0, 0), 1)
    eyes = np.array([read(face, X, Y + nod) for nod in NOD])
    mirrored, blocked = (np.array([read(room, X + d + t, Y + t / 3) for t in range(FRAMES)]) for d in (DISPARITY, 0))
    views = (np.array([eyes + SCALE * mirrored, blocked]) + chance.normal(0, 1e-3, (2, *eyes.shape))).astype("f")
    views[1] += 0.02 * eyes
    clipped, still = np.zeros(views.shape[:-1], bool), np.zeros(FRAMES, int)
    return LensClip(*views, clipped, OUTSIDE, np.dstack([X, Y]), np.zeros(2, "f"), still, still + 1, SKIN, 30), eyes


@cache
def learnt():
    return em.learn_lens(layers()[0])


def recovered(clip, **settings):
    frames, chosen = range(len(clip.composite)), TemporalSettings(**settings)
    return np.array(
        [found.eye for found in recover_eyes(clip, em.learn_lens(clip)[0], frames, t_b=np.eye(3), settings=chosen)]
    )


def error(found, eyes):
    """RMS, against the skin's brightness."""
    return np.sqrt(np.mean(np.square(found - eyes)[:, OUTSIDE == 0])) / SKIN.mean()


def test_the_warp_is_found_to_a_fraction_of_a_pixel():
    wrong = CELL * learnt()[1].warp.mean(0) - np.dstack([cv2.resize(DISPARITY, (18, 13)), np.zeros((13, 18))])
    assert np.sqrt(np.mean(wrong[MIDDLE] ** 2)) < 0.15


def test_the_scale_is_found_with_its_slope_and_its_colour():
    found = np.moveaxis(scale_field(learnt()[0].scale, (13, 18)), 0, -1)
    assert np.abs(found / cv2.resize(SCALE, (18, 13)) - 1)[MIDDLE].mean() < 0.03


def test_the_face_is_followed_behind_the_glasses():
    found = CELL * learnt()[1].motion[:, 6, 9, 1]
    assert np.std(found - NOD) < 0.15


def test_a_pattern_moves_as_its_coefficients_do():
    coefficients = np.random.default_rng(0).normal(size=10)
    before, after = (scale_field(c, (12, 20)) for c in (coefficients, moved(np.array([[0.3, 0.1]]))[0] @ coefficients))
    np.testing.assert_allclose(after[1:, 3:], before[:-1, :-3], atol=1e-5)


def test_the_eye_is_recovered_and_better_with_other_frames_than_without():
    clip, eyes = layers()
    assert error(recovered(clip), eyes) < min(0.06, 0.9 * error(recovered(clip, eye_prior=False), eyes))


def test_without_glare_the_eye_is_left_alone():
    clip, eyes = layers(glare=0)
    assert error(recovered(clip), eyes) < 0.04


def test_a_frame_whose_reflections_differ_leaves_little_trace():
    clip, eyes = layers()
    reflection = clip.reflection.copy()
    reflection[10] = reflection[10, ::-1]
    assert error(recovered(replace(clip, reflection=reflection))[10:11], eyes[10:11]) < 0.12


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("level", [0, 1])
def test_black_or_wholly_clipped_pictures_give_a_finite_eye(level, frames):
    clip = layers()[0].frames(np.s_[:frames])
    blank = np.full_like(clip.composite, level)
    assert np.isfinite(
        recovered(replace(clip, composite=blank, reflection=blank, clipped=clip.clipped | bool(level)))
    ).all()
