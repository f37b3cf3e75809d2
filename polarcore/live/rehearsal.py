"""Loading, or on a first run compiling, the kernels before any frame has to wait for them."""

import cv2
import numpy as np

from polarcore.enhance.rig import Rig, describe_optics, measure_lens, optics_from_json, pool_rig
from polarcore.glasses.follow import Target
from polarcore.glasses.look import RimLook
from polarcore.glasses.meters import read_meters
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, rim_from_outlines
from polarcore.glasses.study import Glasses
from polarcore.live.eyes import Eyes
from polarcore.live.helper import Inline
from polarcore.live.lessons import footage_of
from polarcore.live.pursuit import Pursuit
from polarcore.media.finish import OUTPUT, Finisher, paste
from polarcore.media.pixels import to_output_planes
from polarcore.model.colour import Curve
from polarcore.session.calibration import CameraCalibration


def rehearse(lenses: Inline | None = None) -> None:
    """Track and enhance a small drawing of two rings, with the helper that will recover the `lenses`."""
    picture = np.random.default_rng(0).integers(120, 140, (120, 200, 3), np.uint8)
    rings = [cv2.ellipse2Poly((x, 60), (22, 16), 0, 0, 350, 10) for x in (72, 128)]
    cv2.polylines(picture, rings, True, (20, 20, 20), 4)  # type: ignore[arg-type]
    shots, curve = [Shot(to_output_planes(picture), OUTPUT)] * 2, Curve.named("srgb")
    rim, pose = rim_from_outlines(np.array(rings, float))
    look = RimLook.learn(rim, [shots[0].around(pose)], [pose])
    target = Target(0, pose, look, np.full(2, 0.5), np.zeros((0, TERMS, 2)))
    pursuit = Pursuit([Glasses(rim, target, np.zeros(0))] * 2, [pose] * 2)
    sights = [pursuit.see(shots, np.zeros(2, int)) for _ in range(3)]
    read_meters(rim, shots, [pose] * 2, (0, 1))
    optics = describe_optics(sights[0].outlines, [curve] * 2, (0, 1))
    measured = [measure_lens(footage_of(sights), optics_from_json(optics), lens, range(3)) for lens in (0, 1)]
    rig = Rig.from_json(pool_rig(optics, measured, [CameraCalibration()] * 2))
    eyes = Eyes(rig, 30, lenses or Inline({}))
    for sight in sights:
        if finish := eyes.begin(sight, rig):
            painted = finish()
            finished = Finisher(OUTPUT, 2 * np.eye(3), curve)(shots[0].planes)
            paste(finished, painted.patch[0, 0], painted.patch_origin[0, 0])
