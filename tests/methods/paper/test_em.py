"""The paper's steps, and all of them together, on layers whose truth is known."""

import cv2
import numpy as np
import pytest

from polarcore.methods.paper.em import recover_eye
from polarcore.methods.paper.scale import estimate_scale
from polarcore.methods.paper.separate import unobserved_reflection
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.paper.warp import disparity_labels, estimate_disparity, ncc_filter, warp
from polarcore.methods.skin import fit_skin_prior

SETTINGS = PaperSettings()
T_B = np.array([[0.63, 0.0, 0.01], [0.02, 0.67, 0.02], [0.01, 0.0, 0.59]])
Y, X = np.mgrid[:86, :116].astype(np.float32)
GLASS = ((X - 58) / 50) ** 4 + ((Y - 43) / 35) ** 4 < 1


def draw_eye():
    eye = (0.8 + X / 300)[..., None] * np.float32([0.16, 0.09, 0.07])
    cv2.ellipse(eye, (58, 43), (24, 10), 0, 0, 360, (0.25, 0.23, 0.22), -1)
    cv2.circle(eye, (58, 43), 8, (0.01, 0.01, 0.01), -1)
    return cv2.GaussianBlur(eye, (0, 0), 0.8)


def room(dx=0.0, dy=0.0):
    """Coloured boxes of levels 0 to 1, as seen at p + (dx, dy)."""
    rng = np.random.default_rng(3)
    picture = np.full((200, 300, 3), 0.2, np.float32)
    for x, y, width, height in rng.integers((0, 0, 6, 6), (300, 200, 30, 30), (250, 4)):
        picture[y : y + height, x : x + width] = rng.random() * rng.uniform(0.6, 1, 3)
    return cv2.remap(cv2.GaussianBlur(picture, (0, 0), 1), X + dx + 90, Y + dy + 50, cv2.INTER_CUBIC)


def capture(glare, shift=(9, 0), scale=(1, 1, 1)):
    """The composite and the reflection inside a black rim, with noise and clipping."""
    images = draw_eye() @ T_B.T + glare * room(*shift) * scale, glare * room() + 0.01 * draw_eye()
    noise = np.random.default_rng(0).normal(0, 5e-4, (2, *GLASS.shape, 3))
    return np.clip(np.array(images) * GLASS[..., None] + noise, 0, 1).astype(np.float32)


def recover(composite, reflection, glass=GLASS, settings=SETTINGS, exposure=1.0):
    skin = fit_skin_prior(np.vstack([draw_eye()[:25] * shade for shade in (0.5, 1, 1.5)]))
    clipped = np.array([composite, reflection]).max(-1) >= 1
    return recover_eye(
        composite, exposure * reflection, glass, clipped, t_b=T_B, skin=skin, white=0.4, settings=settings
    )


def error(eye, where=GLASS):
    return np.sqrt(np.mean((eye - draw_eye())[where] ** 2))


@pytest.mark.parametrize("shift", [(9, 0), (-11, 2), (30, -1)])
def test_glare_is_removed_and_its_shift_and_scale_are_found(shift):
    composite, reflection = capture(0.15, shift, scale=(1.25, 1.2, 1.15))
    layers = recover(composite, reflection)
    observed = GLASS & ~layers.unobserved
    np.testing.assert_array_equal(np.median(layers.disparity[observed], axis=0), shift)
    np.testing.assert_allclose(np.median(layers.scale[observed], axis=0), (1.25, 1.2, 1.15), atol=0.1)
    assert error(layers.eye) < 0.2 * error(composite @ np.linalg.inv(T_B).T)
    assert layers.residual < 0.01


def test_the_strip_that_the_other_view_misses_is_marked_and_filled():
    layers = recover(*capture(0.15, (12, 0)))
    strip = GLASS & ~np.roll(GLASS, -12, axis=1)
    assert layers.unobserved[strip].mean() > 0.95
    assert layers.unobserved[GLASS & ~strip].mean() < 0.1
    assert layers.confidence[layers.unobserved].max() == 0
    assert error(layers.eye, strip) < 0.015


def test_without_glare_the_eye_is_left_alone():
    assert error(recover(*capture(0)).eye) < 0.004


def test_a_clipped_highlight_is_filled_with_skin():
    composite, reflection = capture(0.1)
    composite[15:25, 40:52], reflection[15:25, 49:61] = 1, 1
    layers = recover(composite, reflection)
    assert layers.unobserved[15:25, 40:52].all()
    assert error(layers.eye, np.s_[15:25, 40:52]) < 0.015


def test_clipping_is_known_after_the_exposures_are_matched():
    composite, reflection = capture(0.1)
    reflection[15:35, 40:75] = 1
    assert recover(composite, reflection, exposure=0.95).unobserved[20:30, 42:56].all()


def test_iteration_stops_once_the_eye_has_settled():
    assert 1 < recover(*capture(0.05), settings=PaperSettings(iterations=20)).iterations < 8


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("glass", [GLASS, (X == 5) & (Y == 5), X < 0], ids=["lens", "one pixel", "none"])
def test_blank_pictures_and_vanishing_lenses_give_finite_layers(level, glass):
    blank = np.full((*GLASS.shape, 3), level, np.float32)
    layers = recover(blank, blank, glass)
    assert all(np.isfinite(field).all() for field in (layers.eye, layers.scale, layers.confidence, layers.residual))


def test_graph_cut_follows_a_disparity_that_changes_across_the_lens():
    truth = np.where(X < 50, 6, 9).astype(np.float32)
    target, reflection = 100 * room(truth), 100 * room()
    labels = disparity_labels(target, reflection, GLASS, SETTINGS)
    disparity = estimate_disparity(target, reflection, GLASS, labels, SETTINGS)
    assert (np.abs(disparity[..., 0] - truth)[GLASS & (X < 95)] < 0.5).mean() > 0.9


def test_ncc_filter_takes_up_part_of_a_pixel():
    target = 100 * room(4.5)
    warped = warp(100 * room(), np.full((*GLASS.shape, 2), (4, 0), np.float32))
    filtered = ncc_filter(warped, target, GLASS, SETTINGS.ncc_power)
    assert np.std((filtered - target)[GLASS]) < 0.7 * np.std((warped - target)[GLASS])


def test_scale_follows_a_slope_across_the_lens():
    truth = (0.8 + X / 250)[..., None]
    scale = estimate_scale(40 + truth * 300 * room(), 300 * room(), 3 * GLASS.astype(np.float32), SETTINGS)
    assert np.abs(scale - truth)[GLASS].mean() < 0.02


def test_unobserved_reflection_takes_the_composites_edges():
    truth, observed = 100 * room(), GLASS & (X < 90)
    layer = unobserved_reflection(truth + 30, truth * observed[..., None], observed, GLASS, continuity=0)
    np.testing.assert_allclose(layer[GLASS], truth[GLASS], atol=0.05)
