"""What the lenses mirror (a room and a screen below the cameras) and the wall behind the sitter."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from polarcore.simulate.geometry import Camera, Pose, RayGrid, Sheet, intersect
from polarcore.simulate.interior import draw_screen, draw_wall
from polarcore.simulate.pictures import read_picture
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import DISTANCE

RADIUS = 2500.0
WALL_DEPTH = 2200.0
MEAN_GLARE = 0.075  # the room's mean reflection at glare = 1, where a white wall behind the sitter would be 1
SCREEN = Sheet(-270, 30, 270, 340, 0.4)
FRONT = np.radians(35)  # how far to each side a curved lens looks
WIDEST = 1536
ROUGHNESS = np.radians(2.5)  # by how much a glossy rim blurs what it mirrors
SHOT = 0.9  # seconds between a film's cuts


class Room:
    def __init__(self, scene: Scene, take: int) -> None:
        random = scene.random("room", take)
        if scene.room is None:
            self._view, self._span = draw_wall(random, window=True), np.radians(130)
            self._wall = draw_wall(random, window=False)
        else:
            self._view, self._span, self._wall = _from_picture(scene.room, random)
        self._view *= MEAN_GLARE * scene.glare / self._brightness_ahead()
        self._rough_view = cv2.GaussianBlur(self._view, (0, 0), ROUGHNESS / self._span * self._view.shape[1])
        self._film = scene.film
        self._screen = None
        if scene.screen:
            self._screen = draw_screen(SCREEN, random)
            self._screen[..., :3] *= 3.5 * MEAN_GLARE * scene.glare
        # Light from walls and sky is partly polarised, by an amount that depends on its direction and colour.
        self._polarisation = random.uniform(-0.08, 0.08) + random.uniform(-0.025, 0.025, 3).astype(np.float32)
        self._polarisation_slope = (random.choice([-1, 1], 2) * random.uniform((0.12, 0.03), (0.25, 0.15))).tolist()

    def _brightness_ahead(self) -> float:
        height, width = self._view.shape[:2]
        reach = round(FRONT / self._span * width)
        ahead = self._view[
            max(height // 2 - reach // 2, 0) : height // 2 + reach // 2, width // 2 - reach : width // 2 + reach
        ]
        return max(float(np.minimum(ahead, np.quantile(ahead, 0.99)).mean()), 1e-4)

    def seen_along(self, grid: RayGrid, points: np.ndarray, directions: np.ndarray, seconds: float) -> np.ndarray:
        """The light that reaches these points from these unit directions (xyz first), at every pixel of the grid."""
        return self._look(grid.sample, self._view, points, directions, seconds)

    def seen_roughly(self, point: np.ndarray, directions: np.ndarray, seconds: float) -> np.ndarray:
        """Likewise from one point and blurred, for each of the directions."""

        def sample(texture: np.ndarray, x: np.ndarray, y: np.ndarray, border: int) -> np.ndarray:
            return cv2.remap(texture, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, borderMode=border)

        return cv2.GaussianBlur(self._look(sample, self._rough_view, point, directions, seconds), (0, 0), 1)

    def _showing(self, screen: np.ndarray, seconds: float) -> np.ndarray:
        """A film pans, and cuts to other colours."""
        if not self._film:
            return screen
        shot, picture = int(seconds // SHOT), screen.copy()
        inner = picture[8:-8, 8:-8, :3]
        pan = np.array([[1, 0, 30 * seconds + 70 * shot], [0, 1, 23 * shot]])
        moved = cv2.warpAffine(inner.copy(), pan, inner.shape[1::-1], borderMode=cv2.BORDER_WRAP)
        inner[:] = np.roll(moved, shot, -1) * (1, 0.5, 0.8)[shot % 3]
        return picture

    def _look(
        self,
        sample: Callable[..., np.ndarray],
        view: np.ndarray,
        points: np.ndarray,
        directions: np.ndarray,
        seconds: float,
    ) -> np.ndarray:
        x, y, z = points + RADIUS * directions
        z -= DISTANCE
        height, width = self._view.shape[:2]
        scale = float(width / self._span)
        column, row = np.arctan2(x, -z) * scale + width / 2, np.arctan2(y, np.hypot(x, z)) * scale + height / 2
        light = sample(view, column, row, cv2.BORDER_REFLECT)
        if self._screen is None:
            return light
        reach = points[2] / np.maximum(-directions[2], 0.02)
        texels = SCREEN.texels(*(points[:2] + reach * directions[:2]))
        screen = sample(self._showing(self._screen, seconds), *texels, cv2.BORDER_CONSTANT)
        behind = cv2.cvtColor(1 - screen[..., 3], cv2.COLOR_GRAY2RGB)
        return light * behind + cv2.cvtColor(screen, cv2.COLOR_RGBA2RGB)

    def polarisation(self, directions: np.ndarray) -> np.ndarray:
        """Per channel, the share by which the first filter passes more of this light, and the second less."""
        across, down = self._polarisation_slope
        return (across * directions[0] + down * directions[1])[..., None] + self._polarisation

    def backdrop(self, camera: Camera) -> np.ndarray:
        height, width = self._wall.shape[:2]
        density = width / (1.12 * WALL_DEPTH * max(camera.frame.size) / camera.focal)
        grid = RayGrid(camera.frame, 16)
        rays = camera.rays(grid.x, grid.y, Pose(np.eye(3), np.array([0, 0, WALL_DEPTH])))
        x, y = intersect(*rays)
        wall = cv2.GaussianBlur(self._wall, (0, 0), 1.2)
        return grid.sample(wall, x * density + width / 2, y * density + height / 2, cv2.BORDER_REFLECT)


def _from_picture(path: Path, random: np.random.Generator) -> tuple[np.ndarray, float, np.ndarray]:
    """The mirrored view, the angle that it spans, and the wall. A 2:1 picture is taken for a full panorama."""
    view = read_picture(path)
    panorama = view.shape[1] == 2 * view.shape[0]
    if (shrink := (WIDEST if panorama else WIDEST / 3) / view.shape[1]) < 1:
        view = cv2.resize(
            view, (round(view.shape[1] * shrink), max(round(view.shape[0] * shrink), 2)), interpolation=cv2.INTER_AREA
        )
    height, width = view.shape[:2]
    wall = view
    if panorama:
        view = np.roll(view, random.integers(width), axis=1)
        wall = view[3 * height // 8 : 5 * height // 8 + 1, : width // 5 + 1]
    wall = np.minimum(wall * (0.25 / max(float(np.median(wall)), 1e-4)), 0.9)
    return view.copy(), np.radians(360 if panorama else 110), wall
