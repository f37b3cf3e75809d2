"""Cameras, poses and rays. Millimetres; x runs right, y down, and z away from the cameras."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

Depth = Callable[[np.ndarray, np.ndarray], np.ndarray]


def rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """The rotation by these degrees about the vertical, the horizontal and the line of sight."""
    about_y, about_x, about_z = (
        cv2.Rodrigues(axis)[0] for axis in np.radians(np.diag([yaw, pitch, roll])[:, [1, 0, 2]])
    )
    return about_y @ about_x @ about_z


class Pose(NamedTuple):
    """Takes an object's own coordinates to the room's."""

    rotation: np.ndarray
    position: np.ndarray

    def to_room(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation.T + self.position


class Box(NamedTuple):
    """A rectangle of pixels, without its right and bottom edges."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: np.ndarray, margin: float, within: "Box") -> "Box":
        flat = points.reshape(-1, 2)
        corners = np.array([np.floor(flat.min(0) - margin), np.ceil(flat.max(0) + margin) + 1])
        return cls(*np.clip(corners, within[:2], within[2:]).astype(int).ravel().tolist())

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def empty(self) -> bool:
        return min(self.size) <= 0

    def shifted(self, origin: "Box") -> "Box":
        """The same pixels, counted from another box's corner."""
        return Box(self.left - origin.left, self.top - origin.top, self.right - origin.left, self.bottom - origin.top)

    def of(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.bottom, self.left : self.right]


@dataclass(frozen=True)
class Camera:
    pose: Pose
    focal: float
    frame: Box
    skew: tuple[float, float] = (0, 0)  # under a rolling shutter, how far the subject moves from one row to the next

    @property
    def centre(self) -> np.ndarray:
        return (np.array(self.frame.size) - 1) / 2

    def project(self, points: np.ndarray) -> np.ndarray:
        seen = (points - self.pose.position) @ self.pose.rotation
        pixels = self.focal * seen[..., :2] / seen[..., 2:]
        return pixels + pixels[..., 1:] * self.skew / (1 - self.skew[1]) + self.centre

    def rays(self, x: np.ndarray, y: np.ndarray, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        """The origin and the directions (xyz first) of these pixels' rays, in an object's coordinates."""
        turn = (pose.rotation.T @ self.pose.rotation).astype(np.float32)[:, :, None, None]
        centre_x, centre_y = self.centre.tolist()
        x, y = x - centre_x - self.skew[0] * (y - centre_y), (y - centre_y) * (1 - self.skew[1])
        directions = turn[:, 0] * (x / self.focal) + turn[:, 1] * (y / self.focal) + turn[:, 2]
        return ((self.pose.position - pose.position) @ pose.rotation).astype(np.float32), directions


def intersect(origin: np.ndarray, directions: np.ndarray, depth: Depth | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Where rays meet the plane z = 0, or the gently sloped surface z = depth(x, y) by iterating from there."""
    slope_x, slope_y = directions[:2] / np.maximum(directions[2], 0.05)
    flat_x, flat_y = origin[0] - origin[2] * slope_x, origin[1] - origin[2] * slope_y
    x, y = flat_x, flat_y
    if depth is None:
        return x, y
    for _ in range(4):
        z = depth(x, y)
        x, y = flat_x + z * slope_x, flat_y + z * slope_y
    return x, y


class RayGrid:
    """Rays through every few pixels of a box. What they hit varies smoothly, so the rest is interpolated."""

    def __init__(self, box: Box, step: int, jitter: tuple[float, float] = (0, 0)) -> None:
        self.box, self.step = box, step
        # One spare cell all round, as resizing does not extrapolate.
        x, y = ((np.arange(-1, length // step + 2, dtype=np.float32) + 0.5) * step - 0.5 for length in box.size)
        self.x, self.y = (x + box.left + jitter[0])[None, :], (y + box.top + jitter[1])[:, None]

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Interpolate values at the rays to every pixel."""
        width, height = self.box.size
        dense = cv2.resize(values.astype(np.float32, copy=False), None, fx=self.step, fy=self.step)
        return dense[self.step : self.step + height, self.step : self.step + width]

    def sample(
        self, texture: np.ndarray, x: np.ndarray, y: np.ndarray, border: int = cv2.BORDER_REPLICATE
    ) -> np.ndarray:
        """The texture at every pixel, given the texels that the rays hit."""
        return cv2.remap(texture, self.fill(x), self.fill(y), cv2.INTER_LINEAR, borderMode=border)


@dataclass(frozen=True)
class Sheet:
    """The part of a plane that a texture covers, at `density` texels a millimetre."""

    left: float
    top: float
    right: float
    bottom: float
    density: float

    @property
    def shape(self) -> tuple[int, int]:
        return round((self.bottom - self.top) * self.density), round((self.right - self.left) * self.density)

    def texels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (x - self.left) * self.density, (y - self.top) * self.density

    def millimetres(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column as a row, and the y of each row as a column."""
        y, x = (np.arange(length, dtype=np.float32) / self.density for length in self.shape)
        return (x + self.left)[None, :], (y + self.top)[:, None]

    def corners(self, *depths: float) -> np.ndarray:
        return np.array([(x, y, z) for x in (self.left, self.right) for y in (self.top, self.bottom) for z in depths])

    def part(self, left: float, top: float, right: float, bottom: float) -> tuple["Sheet", Box]:
        """A smaller sheet on the same texels, and where it lies in this one."""
        corners = np.array(self.texels(np.array([left, right]), np.array([top, bottom]))).T
        box = Box.around(corners, 0, Box(0, 0, *self.shape[::-1]))
        edges = np.array(box) / self.density + [self.left, self.top, self.left, self.top]
        left, top, right, bottom = edges.tolist()
        return Sheet(left, top, right, bottom, self.density), box
