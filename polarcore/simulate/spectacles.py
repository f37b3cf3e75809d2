"""The glasses: their rim, the shape of their glass, and what each camera's rays find there."""

from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.geometry import Box, Camera, Pose, RayGrid, Sheet, intersect
from polarcore.simulate.paint import Canvas, oval
from polarcore.simulate.room import Room
from polarcore.simulate.scene import Scene
from polarcore.simulate.sensor import srgb_to_light

LENS_WIDTH = 52.0
LENS_X = 33.5
POINTS = 32
INDEX = 1.5
# Half the height, how square the superellipse is, and how far its outer half droops.
SHAPES = {"rounded": (19, 2.9, 0), "round": (22, 2.1, 0), "square": (17.5, 4.5, 0), "aviator": (20, 2.5, 0.2)}
MARKERS = (((0.15, 0.78, 0.25), -1), ((0.16, 0.33, 0.9), 1))  # green above and blue below


class Sample(NamedTuple):
    """What the glasses put into each pixel of a box."""

    rim: np.ndarray  # linear RGB, premultiplied
    cover: np.ndarray  # the shares of the pixel under one lens, the other, and the rim
    reflection: np.ndarray


class Spectacles:
    def __init__(self, scene: Scene, density: float) -> None:
        random = scene.random("spectacles")
        self.scene = scene
        self.gap = random.uniform(15, 20)
        self.radius = random.uniform(95, 125) * (6.5 if scene.lens == "flat" else 1)
        self.wrap = random.uniform(0.02, 0.06) * (0.3 if scene.lens == "flat" else 1)
        self.tilt = random.uniform(0.02, 0.07)
        headings = random.uniform(0, 2 * np.pi, 5)
        waves = 2 * np.pi / random.uniform(16, 34, 5)
        ripples = np.stack([waves * np.cos(headings), waves * np.sin(headings), random.uniform(0, 7, 5)], 1)
        self.ripples = ripples.tolist() if scene.lens == "rippled" else []
        self.sheet = Sheet(-76, -34, 76, 38, density)
        self._rim, self._cover = self._draw()

    def edge(self, lens: int, count: int = POINTS) -> np.ndarray:
        """The edge of the glass, clockwise on screen from its right-hand side."""
        half_height, squareness, droop = SHAPES[self.scene.rim_shape]
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        cos, sin = np.cos(angles), np.sin(angles)
        reach = (np.abs(cos) ** squareness + np.abs(sin) ** squareness) ** (-1 / squareness)
        x, y, outward = reach * cos, reach * sin, 2 * lens - 1
        y = y * (1 + droop * outward * x * (y > 0) * y)
        return np.stack([outward * LENS_X + LENS_WIDTH / 2 * x, 2 + half_height * y], 1)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        outward = np.abs(x) - LENS_X
        return (outward**2 + y**2) / (2 * self.radius) + self.wrap * outward + self.tilt * y - self.gap

    def outlines(self) -> np.ndarray:
        """Both lenses' edges in the head's coordinates: (lens, point, xyz)."""
        edges = np.stack([self.edge(0), self.edge(1)])
        return np.dstack([edges, self.depth(edges[..., 0], edges[..., 1])])

    def box(self, camera: Camera, pose: Pose) -> Box:
        return Box.around(camera.project(pose.to_room(self.sheet.corners(-self.gap, 12 - self.gap))), 2, camera.frame)

    def trace(self, grid: RayGrid, camera: Camera, pose: Pose, room: Room, filter_sign: int) -> Sample:
        origin, rays = camera.rays(grid.x, grid.y, pose)
        x, y = intersect(origin, rays, self.depth)
        columns, rows = map(grid.fill, self.sheet.texels(x, y))
        rim, cover = (cv2.remap(texture, columns, rows, cv2.INTER_LINEAR) for texture in (self._rim, self._cover))

        rays, normals = _unit(rays), self._normals(x, y)
        cosine = -(rays * normals).sum(0)
        turn = pose.rotation.astype(np.float32)
        bounced = np.tensordot(turn, rays + 2 * cosine * normals, 1)
        points = (
            np.tensordot(turn, np.stack([x, y, self.depth(x, y)]), 1) + pose.position.astype(np.float32)[:, None, None]
        )
        share = _reflectance(rays, normals, cosine, filter_sign)[..., None] * (
            1 + filter_sign * room.polarisation(bounced)
        )
        glass = cv2.cvtColor(cover[..., 0] + cover[..., 1], cv2.COLOR_GRAY2RGB)
        return Sample(rim, cover, room.seen_along(grid, points, bounced) * grid.fill(share) * glass)

    def _normals(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        slope_x = np.sign(x) * ((np.abs(x) - LENS_X) / self.radius + self.wrap)
        slope_y = y / self.radius + self.tilt
        for along_x, along_y, phase in self.ripples:  # too shallow to move the surface, but not to tip it
            slope = 0.011 * np.cos(along_x * x + along_y * y + phase) / float(np.hypot(along_x, along_y))
            slope_x, slope_y = slope_x + along_x * slope, slope_y + along_y * slope
        return _unit(np.stack([slope_x, slope_y, -np.ones_like(x)]))

    def _draw(self) -> tuple[np.ndarray, np.ndarray]:
        width, colour = self.scene.rim_width, srgb_to_light(np.array(self.scene.rim_colour))
        frame = Canvas(self.sheet)
        edges = [self.edge(lens, 256) for lens in (0, 1)]
        bars = [[(-10, -6), (0, -8), (10, -6)], [(-58, -7), (-70, -7)], [(58, -7), (70, -7)]]
        frame.stroke(bars, min(width, 4), colour)
        frame.stroke([np.vstack([edge, edge[:1]]) for edge in edges], 2 * width, colour)
        for lens, edge in enumerate(edges if self.scene.markers else []):
            for marker, down in MARKERS:
                direction = np.array([2 * lens - 1, down]) / np.sqrt(2)
                x, y = edge[(edge @ direction).argmax()] + direction * max(width, 2.9)
                frame.fill(oval(x, y, 2.7, 2.7), srgb_to_light(np.array(marker)))
        glass = np.dstack([_inside(self.sheet, edge) for edge in edges])
        rim = frame.pixels * (1 - glass.sum(-1, keepdims=True))
        return rim[..., :3].copy(), np.dstack([glass, rim[..., 3]])


def _inside(sheet: Sheet, edge: np.ndarray) -> np.ndarray:
    """The coverage of a convex shape, from each texel's distance to it. A rasteriser would fatten it slightly."""
    x, y = sheet.millimetres()
    centre = edge.mean(0)
    spokes = edge - centre
    angles, lengths = np.arctan2(spokes[:, 1], spokes[:, 0]), np.hypot(*spokes.T)
    x, y = x - centre[0], y - centre[1]
    depth = np.interp(np.arctan2(y, x), angles, lengths, period=2 * np.pi) - np.hypot(x, y)
    return np.clip(0.5 + depth * sheet.density, 0, 1).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(0))


def _reflectance(rays: np.ndarray, normals: np.ndarray, cosine: np.ndarray, filter_sign: int) -> np.ndarray:
    """Fresnel's reflectance as a polariser at 45 degrees passes it, relative to its value head-on."""
    cosine = np.clip(cosine, 0.02, 1)
    refracted = np.sqrt(1 - (1 - cosine**2) / INDEX**2)
    across = ((cosine - INDEX * refracted) / (cosine + INDEX * refracted)) ** 2
    within = ((refracted - INDEX * cosine) / (refracted + INDEX * cosine)) ** 2
    x, y = normals[:2] + cosine * rays[:2]  # the plane of incidence, as the camera sees it
    alignment = filter_sign * 2 * x * y / (x * x + y * y + 1e-9)
    return (across + within + alignment * (across - within)) / (2 * ((INDEX - 1) / (INDEX + 1)) ** 2)
