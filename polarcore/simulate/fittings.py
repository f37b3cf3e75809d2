"""The parts of the glasses that lie behind their front: temple arms and nose pads."""

from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.geometry import Camera, Pose
from polarcore.simulate.paint import oval
from polarcore.simulate.rims import HINGE
from polarcore.simulate.scene import Scene
from polarcore.simulate.sensor import srgb_to_light

EAR, TEMPLE = 75.0, 14.0  # the depths at which an arm goes behind the ear, and behind the face if it is the far one
SILICONE = np.array([0.5, 0.46, 0.4], np.float32)


class Fitting(NamedTuple):
    corners: np.ndarray  # (point, xy) in pixels; the part is their convex hull
    colour: np.ndarray
    opacity: float


def fittings(scene: Scene, camera: Camera, pose: Pose, front: float) -> list[Fitting]:
    """As this camera sees them. `front` is the depth of the hinges in the head's coordinates."""
    if scene.rim == "plain":
        return []
    parts, colour = [], srgb_to_light(np.array(scene.rim_colour))
    across = ((camera.pose.position - pose.position) @ pose.rotation)[0]
    height = scene.rim_width * (0.25 if scene.rim == "wire" else 1.2)
    for side in (-1, 1):
        end = EAR if side * across > HINGE[0] else TEMPLE
        sections = ((HINGE[0], front, height), (HINGE[0] + 2, end, 0.6 * height))
        arm = [(side * (x - inset), HINGE[1] + up * h, z) for x, z, h in sections for up in (-1, 1) for inset in (0, 2)]
        parts.append((np.array(arm), colour, 1.0))
        if scene.rim != "moulded":
            pad = oval(side * 9.0, 7, 2, 5.5)
            parts.append((np.column_stack([pad, np.full(len(pad), front)]), SILICONE, 0.45))
    return [Fitting(camera.project(pose.to_room(points)), paint, opacity) for points, paint, opacity in parts]


def paint_fitting(light: np.ndarray, origin: tuple[int, ...], fitting: Fitting) -> None:
    """Into `light`, whose first pixel is the frame's `origin`."""
    hull = cv2.convexHull(np.rint(16 * (fitting.corners - origin)).astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros(light.shape[:2], np.uint8), hull, 255, cv2.LINE_AA, 4)
    inside = np.nonzero(mask)
    light[inside] += (fitting.colour - light[inside]) * (mask[inside][:, None] * np.float32(fitting.opacity / 255))
