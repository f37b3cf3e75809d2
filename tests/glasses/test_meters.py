import numpy as np
import pytest
import rigs

from polarcore.glasses.meters import advice, read_meters
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import pose_from_outlines, rim_from_outlines


def meters(images, clip):
    rim, _ = rim_from_outlines(clip.outlines[0, 0])
    poses = [pose_from_outlines(rim, outlines) for outlines in clip.outlines[0]]
    return read_meters(rim, [Shot.from_rgb(image) for image in images], poses, clip.rig.see_through)


@pytest.mark.parametrize("leak", [0.02, 0.1, 0.2])
def test_the_leak_is_read_from_the_eye_in_the_blocked_lens(leak):
    clip = rigs.clip(frames=1, glare=0.05, leak=leak)
    assert meters(clip.images[0], clip).leak == pytest.approx(leak, abs=0.01, rel=0.3)


def test_a_good_rig_gets_no_advice_and_a_camera_with_no_filter_is_named():
    clip = rigs.clip(frames=1, glare=0.3)
    assert not list(advice(meters(clip.images[0], clip)))
    bare = rigs.clip(frames=1, glare=0.3, filters=False).images[0, 1]
    assert next(advice(meters([clip.images[0, 0], bare], clip))).startswith("The right camera's filter")


def test_clipping_is_counted_in_each_lens_of_each_view():
    clip = rigs.clip(frames=1, glare=0.3)
    images = clip.images[0].copy()
    x, y = clip.outlines[0, 1, 0].mean(axis=0).astype(int)
    images[1, y - 8 : y + 8, x - 15 : x + 15, 2] = 255
    edge = clip.outlines[0, 1, 0] @ (1, 1j)
    area = abs((edge.conj() * np.roll(edge, 1)).imag.sum()) / 2
    np.testing.assert_allclose(meters(images, clip).clipped, [[0, 0], [16 * 30 / area, 0]], atol=0.015)
