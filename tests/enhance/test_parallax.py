from dataclasses import replace

import numpy as np
import pytest
import rigs
from enhancing import Bench

from polarcore.enhance.parallax import follow_parallax


def test_a_face_that_shifts_behind_the_blocked_lens_is_followed():
    scene = Bench(rigs.clip(frames=24, glare=0, motion=0.2))
    blocked, outlines = 1 - scene.see_through.index(0), scene.footage.outlines.copy()
    outlines[12:, blocked, :, :, 1] -= 1
    optics, usual = scene.rig.optics, scene.rig.parallax[0]
    before, after = (
        follow_parallax(footage, optics, 0, range(24), usual)
        for footage in (scene.footage, replace(scene.footage, outlines=outlines))
    )
    assert np.abs(before).max() < 0.4
    assert (after - before)[16:, 1] == pytest.approx(1, abs=0.35)
