"""Laying a moving picture, such as a head or a hand, over a camera's view."""

from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.geometry import Box, Camera, Depth, Pose, RayGrid, Sheet, intersect
from polarcore.simulate.sensor import lay_over

DEEPEST = 36.0
LONGEST_BLUR = 30


class Card(NamedTuple):
    """A picture draped over a relief. Its last row goes on downwards, as a body or an arm does."""

    picture: np.ndarray
    sheet: Sheet
    relief: Depth | None
    pose: Pose
    closing_pose: Pose  # when the shutter closes

    def texels(self, camera: Camera, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.sheet.texels(*intersect(*camera.rays(x, y, self.pose), self.relief))


def lay_card(light: np.ndarray, camera: Camera, card: Card, window: Box | None = None) -> None:
    """Paint the card into `light`, which holds the window or else the whole frame."""
    window = window or camera.frame
    corners = camera.project(card.pose.to_room(card.sheet.corners(DEEPEST if card.relief else 0)))
    box = Box.around(corners, 2, window)._replace(bottom=window.bottom)
    if not box.empty:
        grid = RayGrid(box, 8)
        picture = grid.sample(card.picture, *card.texels(camera, grid.x, grid.y))
        travel = camera.project(card.closing_pose.position) - camera.project(card.pose.position)
        lay_over(light, box.left - window.left, box.top - window.top, _smeared(picture, travel))


def _smeared(picture: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """Motion blur from -travel to +travel pixels. Below half a pixel it is lost in the texture's own softness."""
    travel = travel.clip(-LONGEST_BLUR, LONGEST_BLUR)
    if np.hypot(*travel) < 0.5:
        return picture
    reach = np.ceil(np.abs(travel)).astype(int)
    path = np.linspace(-1, 1, 4 * reach.max() + 3)[:, None] * travel
    x, y = (
        np.maximum(1 - np.abs(np.arange(-r, r + 1) - along[:, None]), 0) for r, along in zip(reach, path.T, strict=True)
    )
    return cv2.filter2D(picture, -1, (y.T @ x / len(path)).astype(np.float32))
