"""The array pipeline on simulated frames with their true outlines, so that tests of a method need no tracker."""

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, cut_to_glasses, patch_size_for
from polarcore.enhance.frames import enhance
from polarcore.enhance.rig import Rig, describe_optics, measure_lens, optics_from_json, pool_rig
from polarcore.glasses.picture import Shot
from polarcore.model.colour import Curve
from polarcore.session.calibration import CameraCalibration
from polarcore.settings import parse_settings


class Bench:
    def __init__(self, clip, *, calibrated=True):
        self.clip, self.count = clip, len(clip.images)
        outlines = clip.outlines.astype(np.float32)
        self.size = patch_size_for(np.concatenate(outlines), np.array(clip.images.shape[3:1:-1]))
        shots = [
            [cut_to_glasses(Shot.from_rgb(image), lenses, self.size) for image, lenses in zip(*frame, strict=True)]
            for frame in zip(clip.images, outlines, strict=True)
        ]
        self.footage = Footage(shots, outlines, np.ones((self.count, 2), bool), np.zeros((self.count, 2), int))
        self.see_through = [int(lens) for lens in clip.rig.see_through]
        self.optics = describe_optics(
            np.concatenate(outlines), [Curve.named("srgb")] * 2, self.see_through, clip.rig.scene.fps
        )
        optics, frames = optics_from_json(self.optics), range(min(self.count, 32))
        measured = [measure_lens(self.footage, optics, lens, frames) for lens in (0, 1)]
        camera = CameraCalibration(t_g=clip.rig.t_g.tolist(), t_b=clip.rig.t_b.tolist() if calibrated else None)
        self.rig = Rig.from_json(pool_rig(self.optics, measured, [camera] * 2))

    def run(self, method="temporal", *overrides, footage=None, wanted=None):
        footage = footage or self.footage
        return enhance(footage, self.rig, parse_settings(method, overrides), wanted or range(self.count), self.size)

    def glass(self, pictures, origins=None, *, view=0, blocked=False, depth=(3, np.inf), first=0):
        """The grey values (frame, pixel) of one lens held still, from patches or from whole frames."""
        lens = self.see_through[view] ^ blocked
        grid = self.rig.optics.grids[lens]
        inside = (grid.depth > depth[0]) & (grid.depth < depth[1])
        held = []
        for k, picture in enumerate(pictures[:, view]):
            outline = self.clip.outlines[first + k, view, lens] - (0 if origins is None else origins[k, view])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            grey = picture[..., :3].mean(-1, dtype=np.float32)
            held.append(cv2.warpPerspective(grey, grid.homography(outline), grid.shape[::-1], flags=flags)[inside])
        return np.array(held)

    def shown(self, result, **where):
        return self.glass(result.patch, result.patch_origin, **where)

    def wanted(self, **where):
        return self.glass(self.clip.wanted, **where)

    def error(self, result, **where):
        return self.shown(result, **where) - self.wanted(**where)


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis))
