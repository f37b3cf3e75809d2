from dataclasses import replace

import cv2
import numpy as np
import pytest
import rigs
from enhancing import Bench, rms

from polarcore.glasses.tracker import COVER_REACH, Status, paintable

TOUCHED = range(4, 8)


@pytest.mark.parametrize(("skin", "colour"), [(0.2, (140, 105, 85)), (1, (62, 42, 33))])
def test_a_finger_keeps_its_own_pixels_and_the_rest_of_the_lens_is_enhanced(skin, colour):
    clip = rigs.clip(**rigs.REAL | {"frames": 12, "skin": skin, "glare": 0.4})
    images, finger = clip.images.copy(), np.zeros(clip.images.shape[:-1], np.uint8)
    for frame in TOUCHED:
        for view in (0, 1):
            tip = (clip.outlines[frame, view, 0].mean(axis=0) + np.array([-8 - 4 * view, 10])).astype(int)
            cv2.line(finger[frame, view], tip, tip + np.array([-20, 90]), 1, 16)
    images[finger > 0] = colour
    bench, untouched = Bench(clip._replace(images=images)), Bench(clip)
    bench.rig, covered = untouched.rig, np.zeros((12, 2), bool)
    covered[TOUCHED, 0] = True
    result = bench.run(footage=replace(bench.footage, covered=covered))
    for view in (0, 1):
        where = {"view": view, "blocked": bench.see_through[view] != 0}
        hidden = bench.glass(finger[..., None], **where)[TOUCHED]
        painted = bench.glass(result.patch[..., 3:], result.patch_origin, **where)[TOUCHED] > 0
        assert (hidden > 0.5).mean() > 0.08
        assert painted[hidden == 1].mean() < 0.005
        assert painted.mean() > 0.7
        inner = bench.glass(eroded(result.patch[..., 3]), result.patch_origin, **where)[TOUCHED] == 255
        error, usual = (
            one.error(run, **where)[TOUCHED] for one, run in ((bench, result), (untouched, untouched.run()))
        )
        assert rms(error[inner]) < rms(usual[inner]) + 2.5


def eroded(alpha):
    return np.array([[cv2.erode(one, np.ones((7, 7))) for one in pair] for pair in alpha])[..., None]


def test_only_a_small_cover_near_a_clear_sight_is_painted_around():
    status = np.full((60, 2), Status.COVERED)
    status[:5] = Status.USABLE
    confidence = np.full((60, 2), 0.9)
    confidence[8, 1] = 0.4
    assert paintable(status, confidence).sum(axis=0).tolist() == [5 + COVER_REACH, 8]
