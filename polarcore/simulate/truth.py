"""What is known about a simulated capture besides its pictures: the contents of truth/lenses.npz."""

import cv2
import numpy as np

from polarcore.simulate.rig import Rig

WIDEST_TURN = np.radians(45)
PARTNER_WITHIN = 0.55  # frames; a little over a half, so that shutters half a frame apart still pair


def describe_truth(rig: Rig) -> dict[str, np.ndarray]:
    script = rig.script
    return {
        "outlines": rig.outlines,
        "see_through": np.array(rig.see_through),
        "t_g": rig.t_g,
        "t_b": rig.t_b,
        "times": rig.times / rig.scene.fps,
        "partner": partners(rig.times),
        "visible": np.array([[_visible(rig, view, index) for view in (0, 1)] for index in range(rig.scene.frames)]),
        "openness": np.array([[script.openness(time) for time in times] for times in rig.times]),
        "irises": rig.irises,
        "gaze": np.array([[script.gaze(time) for time in times] for times in rig.times]),
    }


def partners(times: np.ndarray) -> np.ndarray:
    """For each (frame, view), the other view's frame of the same moment, or -1."""
    found = np.empty(times.shape, int)
    for view in (0, 1):
        own, other = times[:, view], times[:, 1 - view]
        nearest = np.round(np.interp(own, other, np.arange(len(other)))).astype(int)
        found[:, view] = np.where(np.abs(other[nearest] - own) <= PARTNER_WITHIN, nearest, -1)
    return found


def _visible(rig: Rig, view: int, index: int) -> np.ndarray:
    """Whether each lens is wholly in the frame, faces the cameras and is clear of the hand."""
    time, outlines, camera = rig.times[index, view], rig.outlines[index, view], rig.camera(view, rig.times[index, view])
    visible = ((outlines >= 0) & (outlines <= np.array(camera.frame.size) - 1)).all((1, 2))
    visible &= rig.scene.glasses and rig.head_pose(time).rotation[2, 2] > np.cos(WIDEST_TURN)
    if hand := rig.cast.hand(time):
        texels = hand.texels(camera, outlines[..., 0], outlines[..., 1])
        visible &= ~cv2.remap(hand.picture, *texels, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[..., 3].any(1)
    return visible
