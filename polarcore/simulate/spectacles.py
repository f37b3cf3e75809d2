"""The glasses in space: the curve of their glass, and what each camera's rays find there."""

from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.geometry import Camera, Pose, RayGrid, Sheet, intersect
from polarcore.simulate.paint import Canvas, oval
from polarcore.simulate.rims import LENS_X, draw_rim, lens_edge
from polarcore.simulate.room import Room
from polarcore.simulate.scene import Scene
from polarcore.simulate.sensor import srgb_to_light

POINTS = 32
INDEX = 1.5
METAL = 8.0  # how much more than glass a white metal mirrors, as far as it shows beside its matt colour
RIM_SHADOW = 0.5  # the share of the light from above, which the rim can keep off the face
TILTS = 64  # the rim's gloss is tabulated for this many tilts each way


class Sample(NamedTuple):
    """What the glasses put into each pixel of a box."""

    rim: np.ndarray  # linear RGB, premultiplied
    cover: np.ndarray  # the shares of the pixel under one lens, the other, and the rim
    reflection: np.ndarray  # from the front of the glass
    haze: np.ndarray  # what smudges scatter
    lighting: np.ndarray  # the shares of the face's light that pass the rim, and that come through a lens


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
        self._rim = draw_rim(scene, self.sheet)
        self._lighting = self._light_the_face(scene.random("lighting"))
        self._smudges = self._smudge(scene.random("smudges"))
        metal = METAL * srgb_to_light(np.array(scene.rim_colour)) if scene.rim == "wire" else np.ones(3, np.float32)
        self._gloss = scene.rim_gloss * metal

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        outward = np.abs(x) - LENS_X
        return (outward**2 + y**2) / (2 * self.radius) + self.wrap * outward + self.tilt * y - self.gap

    def outlines(self) -> np.ndarray:
        """Both lenses' edges in the head's coordinates: (lens, point, xyz)."""
        edges = np.stack([lens_edge(self.scene, lens, POINTS) for lens in (0, 1)])
        return np.dstack([edges, self.depth(edges[..., 0], edges[..., 1])])

    def corners(self, camera: Camera, pose: Pose) -> np.ndarray:
        return camera.project(pose.to_room(self.sheet.corners(-self.gap, 12 - self.gap)))

    def trace(self, grid: RayGrid, camera: Camera, pose: Pose, room: Room, filter_sign: int, seconds: float) -> Sample:
        origin, rays = camera.rays(grid.x, grid.y, pose)
        x, y = intersect(origin, rays, self.depth)
        columns, rows = map(grid.fill, self.sheet.texels(x, y))
        rim, cover, tilt, smudges = (
            cv2.remap(texture, columns, rows, cv2.INTER_LINEAR) for texture in (*self._rim, self._smudges)
        )
        lighting = grid.sample(self._lighting, *self.sheet.texels(*intersect(origin, rays)))

        rays, normals = _unit(rays), self._normals(x, y)
        if self.scene.rim_gloss:
            tilts = (tilt + grid.fill(np.dstack(list(normals[:2]))) + 1) * ((TILTS - 1) / 2)
            table = self._glints(origin, pose, room, seconds)
            rim = cv2.add(rim, cv2.remap(table, tilts[..., 0], tilts[..., 1], cv2.INTER_LINEAR) * cover[..., 2:])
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
        reflection = room.seen_along(grid, points, bounced, seconds) * grid.fill(share) * glass
        return Sample(rim, cover, reflection, smudges[..., None] * glass, lighting)

    def _glints(self, origin: np.ndarray, pose: Pose, room: Room, seconds: float) -> np.ndarray:
        """What the rim mirrors (y, x, rgb) where its normal has each y and x from -1 to 1."""
        y, x = np.mgrid[-1 : 1 : TILTS * 1j, -1 : 1 : TILTS * 1j]
        normals, ray = (
            _unit(np.stack([x, y, -np.sqrt(np.maximum(1 - x * x - y * y, 0))])),
            -_unit(origin)[:, None, None],
        )
        cosine = -(ray * normals).sum(0)
        bounced = np.tensordot(pose.rotation, ray + 2 * cosine * normals, 1)
        fresnel = np.minimum(_reflectance(ray, normals, cosine, 0), 3)[..., None]
        return (room.seen_roughly(pose.position[:, None, None], bounced, seconds) * fresnel * self._gloss).astype("f")

    def _normals(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        slope_x = np.sign(x) * ((np.abs(x) - LENS_X) / self.radius + self.wrap)
        slope_y = y / self.radius + self.tilt
        for along_x, along_y, phase in self.ripples:  # too shallow to move the surface, but not to tip it
            slope = 0.011 * np.cos(along_x * x + along_y * y + phase) / float(np.hypot(along_x, along_y))
            slope_x, slope_y = slope_x + along_x * slope, slope_y + along_y * slope
        return _unit(np.stack([slope_x, slope_y, -np.ones_like(x)]))

    def _light_the_face(self, random: np.random.Generator) -> np.ndarray:
        """`Sample.lighting` in the plane of the pupils. Light also gets in around the lens, and most over its top."""
        density, (x, y) = self.sheet.density, self.sheet.millimetres()
        aside, down = random.uniform((-3, 2), (3, 6))
        shift = np.array([[1, 0, aside * density], [0, 1, down * density]])
        cast = cv2.warpAffine(self._rim.cover, shift, self.sheet.shape[::-1])
        shadow = cv2.GaussianBlur(cast[..., 2], (0, 0), 2.5 * density)
        depth = cv2.GaussianBlur(cast[..., 0] + cast[..., 1], (0, 0), 7 * density)
        through = (0.8 + 0.2 * depth) * np.interp(y, (-20, 5), (random.uniform(0.65, 0.9), 1)) * (1 + aside * x / 2500)
        return np.dstack([1 - RIM_SHADOW * self.scene.shade * shadow, self.scene.shade * through]).astype(np.float32)

    def _smudge(self, random: np.random.Generator) -> np.ndarray:
        """The light that fingerprints and dust scatter towards both cameras."""
        canvas = Canvas(self.sheet)
        for x, y, across, down in random.uniform((-58, -14, 4, 4), (58, 18, 9, 9), (4, 4)):
            canvas.fill(oval(x, y, across, down), (0.012,) * 3, blur=1.5)
        canvas.grain(random, 0.8, 0.3)
        for x, y in random.uniform((-58, -16), (58, 20), (14, 2)):
            canvas.fill(oval(x, y, 0.25, 0.25), (0.08,) * 3)
        return self.scene.smudges * canvas.pixels[..., 0].clip(0)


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
