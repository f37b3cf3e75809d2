"""The frame of the glasses, drawn flat. Millimetres from the point between the pupils."""

from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.geometry import Sheet
from polarcore.simulate.paint import Canvas, oval, rectangle, smooth, symmetric
from polarcore.simulate.scene import Scene
from polarcore.simulate.sensor import srgb_to_light

LENS_WIDTH = 52.0
LENS_X = 33.5
HINGE = np.array([70.0, -9.0])
MARKERS = (((0.15, 0.78, 0.25), -1), ((0.16, 0.33, 0.9), 1))  # green above and blue below
AMBER = (0.36, 0.1, 0.015)
ROUNDING = 2.0  # how far in from its edge the frame's surface is curved


class Shape(NamedTuple):
    """A superellipse, bent."""

    half_height: float
    squareness: tuple[float, float]  # of the upper half and the lower
    droop: float = 0  # of the lower outer corner
    taper: float = 0  # how much narrower the bottom is than the middle
    lift: float = 0  # of the upper outer corner


SHAPES = {
    "tapered": Shape(18.5, (3.8, 2.7), droop=0.04, taper=0.1, lift=0.04),
    "cat-eye": Shape(19, (2.8, 2.2), taper=0.12, lift=0.25),
    "rounded": Shape(19, (2.9, 2.9)),
    "round": Shape(22, (2.1, 2.1)),
    "square": Shape(17.5, (4.5, 4.5)),
    "aviator": Shape(20, (2.5, 2.5), droop=0.2),
}


class Rim(NamedTuple):
    """Textures on one sheet."""

    colour: np.ndarray  # linear RGB, premultiplied
    cover: np.ndarray  # the shares of a texel under one lens, the other, and the rim
    tilt: np.ndarray  # x and y of the normal of the rim's surface


def lens_edge(scene: Scene, lens: int, count: int) -> np.ndarray:
    """The edge of the glass, clockwise on screen from its right-hand side."""
    shape = SHAPES[scene.rim_shape]
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    cos, sin = np.cos(angles), np.sin(angles)
    squareness = np.where(sin < 0, *shape.squareness)
    reach = (np.abs(cos) ** squareness + np.abs(sin) ** squareness) ** (-1 / squareness)
    x, y, outward = reach * cos, reach * sin, 2 * lens - 1
    y = y * (1 + outward * x * np.abs(y) * np.where(y > 0, shape.droop, shape.lift))
    x = x * (1 - shape.taper * y)
    return np.stack([outward * LENS_X + LENS_WIDTH / 2 * x, 2 + shape.half_height * y], 1)


def draw_rim(scene: Scene, sheet: Sheet) -> Rim:
    canvas, colour = Canvas(sheet), srgb_to_light(np.array(scene.rim_colour))
    edges = [lens_edge(scene, lens, 256) for lens in (0, 1)]
    draw = {"moulded": _moulded, "half": _half, "wire": _wire, "plain": _plain}[scene.rim]
    draw(canvas, edges, scene.rim_width, colour)
    _pattern(canvas, scene)
    for lens, edge in enumerate(edges if scene.markers else []):
        for marker, down in MARKERS:
            direction = np.array([2 * lens - 1, down]) / np.sqrt(2)
            x, y = edge[(edge @ direction).argmax()] + direction * max(scene.rim_width, 2.9)
            canvas.fill(oval(x, y, 2.7, 2.7), srgb_to_light(np.array(marker)))
    glass = np.dstack([_inside(sheet, edge) for edge in edges])
    rim = canvas.pixels * (1 - glass.sum(-1, keepdims=True))
    return Rim(rim[..., :3].copy(), np.dstack([glass, rim[..., 3]]), _tilt(rim[..., 3], sheet.density))


def _closed(edge: np.ndarray) -> np.ndarray:
    return np.vstack([edge, edge[:1]])


def _plain(canvas: Canvas, edges: list[np.ndarray], width: float, colour: np.ndarray) -> None:
    canvas.stroke([[(-10, -6), (0, -8), (10, -6)], [(-58, -7), (-70, -7)], [(58, -7), (70, -7)]], min(width, 4), colour)
    canvas.stroke([_closed(edge) for edge in edges], 2 * width, colour)


def _wire(canvas: Canvas, edges: list[np.ndarray], width: float, colour: np.ndarray) -> None:
    bridge = smooth([(-10, -5), (-4, -9), (4, -9), (10, -5)], closed=False)
    canvas.stroke([bridge, *([(side * 56, HINGE[1]), HINGE * (side, 1)] for side in (-1, 1))], 0.5 * width, colour)
    canvas.stroke([_closed(edge) for edge in edges], 0.6 * width, colour)


def _moulded(canvas: Canvas, edges: list[np.ndarray], width: float, colour: np.ndarray, lower: float = 0.75) -> None:
    """A heavy brow that runs into the bridge and the hinges, over a rim of `lower` times the width."""
    for edge, side in zip(edges, (-1, 1), strict=True):
        along = np.roll(edge, -1, 0) - np.roll(edge, 1, 0)
        outward = along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None]
        reach = np.interp(outward[:, 1], (-0.9, 0, 0.35), (min(2 * width, 10), width, lower * width))
        canvas.fill(edge + outward * reach[:, None], colour)
        top = edge[:, 1].min()
        corner = [(45, top - width), (HINGE[0] + 1, top - width), (HINGE[0] + 2, top), (HINGE[0] + 1, HINGE[1] + 5)]
        canvas.fill(smooth([*corner, (62, HINGE[1] + 5), (56, 2)]) * (side, 1), colour)
    canvas.fill(
        smooth(symmetric([(2, top + 2), (20, top - width), (14, 4), (6, -4), (2, top + 5 + 2 * width)])), colour
    )


def _half(canvas: Canvas, edges: list[np.ndarray], width: float, colour: np.ndarray) -> None:
    """Below the brow there is only the lens's own polished edge."""
    canvas.stroke([_closed(edge) for edge in edges], 0.8, (0.3, 0.3, 0.3), 0.35)
    _moulded(canvas, edges, 0.7 * width, colour, lower=-0.3)


def _pattern(canvas: Canvas, scene: Scene) -> None:
    random, ink = scene.random("pattern"), Canvas(canvas.sheet)
    if scene.rim_pattern == "tortoise":
        for x, y, across, down in random.uniform((-74, -32, 0.8, 0.6), (74, 32, 3.5, 2), (260, 4)):
            ink.fill(oval(x, y, across, down), np.array(AMBER) * random.uniform(0.3, 1.3), 0.85, blur=0.5)
    elif scene.rim_pattern == "striped":
        colour = random.uniform(0.1, 0.85, 3) ** 2
        ink.stroke([[(x, -40), (x + 25, 40)] for x in np.arange(-100, 80, random.uniform(6, 14))], 2.5, colour)
    if scene.rim_pattern != "solid":
        for side in (-1, 1):
            ink.fill(rectangle(side * 66 - 2, HINGE[1] - 3, 4, 1.6), (0.75, 0.75, 0.72))  # a rivet
    canvas.pixels[..., :3] += (
        ink.pixels[..., :3] * canvas.pixels[..., 3:] - ink.pixels[..., 3:] * canvas.pixels[..., :3]
    )


def _tilt(rim: np.ndarray, density: float) -> np.ndarray:
    """The surface falls away towards each edge, as the slope of the blurred shape does."""
    height = cv2.GaussianBlur(rim, (0, 0), ROUNDING / 2 * density) * (1.6 * ROUNDING * density)
    slope = -np.dstack(np.gradient(height)[::-1])
    return (slope / np.sqrt(1 + np.square(slope).sum(-1, keepdims=True))).astype(np.float32)


def _inside(sheet: Sheet, edge: np.ndarray) -> np.ndarray:
    """The coverage of a convex shape, from each texel's distance to it. A rasteriser would fatten it slightly."""
    x, y = sheet.millimetres()
    centre = edge.mean(0)
    spokes = edge - centre
    angles, lengths = np.arctan2(spokes[:, 1], spokes[:, 0]), np.hypot(*spokes.T)
    x, y = x - centre[0], y - centre[1]
    depth = np.interp(np.arctan2(y, x), angles, lengths, period=2 * np.pi) - np.hypot(x, y)
    return np.clip(0.5 + depth * sheet.density, 0, 1).astype(np.float32)
