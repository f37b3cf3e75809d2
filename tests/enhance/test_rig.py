import cv2
import numpy as np
import pytest
import rigs
from enhancing import Bench

from polarcore.enhance.rig import measure_lens, measure_response, pool_response, pool_rig
from polarcore.model.colour import LUMA
from polarcore.session.calibration import CameraCalibration


@pytest.mark.parametrize("contrast", [0, 0.6])
def test_a_contrast_curve_is_found_only_where_there_is_one(contrast):
    scene = Bench(rigs.clip(contrast=contrast, filter_cancelled=True, head_turn=10, motion=2))
    misfits = [measure_response(scene.footage, scene.rig.optics, lens, range(24)) for lens in (0, 1)]
    found, tagged = pool_response(scene.optics, misfits)["response"][0], scene.optics["response"][0]
    stretch = np.log(found[170] / found[60]) / np.log(tagged[170] / tagged[60])
    assert stretch < 0.92 if contrast else stretch == pytest.approx(1, abs=0.04)


def test_no_curve_is_invented_without_glare():
    scene = Bench(rigs.clip(glare=0, filter_cancelled=True, head_turn=10, motion=2))
    misfits = [measure_response(scene.footage, scene.rig.optics, lens, range(24)) for lens in (0, 1)]
    assert pool_response(scene.optics, misfits) is scene.optics


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_face_is_not_blown_out_when_exposure_has_cancelled_the_filter(cancelled):
    scene = Bench(rigs.clip(frames=2, skin=0, filter_cancelled=cancelled))
    measured = [measure_lens(scene.footage, scene.rig.optics, lens, range(2)) for lens in (0, 1)]
    camera = CameraCalibration(t_g=np.diag([0.4, 0.41, 0.35]).tolist(), t_b=scene.clip.rig.t_b.tolist())
    rig = pool_rig(scene.optics, measured, [camera] * 2)
    gains = np.diag(rig["deliver"][0])
    assert gains @ LUMA == pytest.approx(1 if cancelled else 2.48, abs=0.02)
    assert gains[2] / gains[0] == pytest.approx(0.4 / 0.35)
    assert bool(rig["warnings"]) == cancelled


def test_a_softer_camera_is_measured_as_one():
    clip = rigs.clip(frames=4, glare=0.3)
    soft = np.array([[cv2.GaussianBlur(image, (0, 0), 1.0) for image in pair] for pair in clip.images])
    sharp, blurred = (
        Bench(clip._replace(images=images)).rig.optics.grids[0].softness for images in (clip.images, soft)
    )
    assert sharp < 1.3 and blurred > sharp + 0.5
