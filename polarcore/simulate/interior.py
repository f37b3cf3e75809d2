"""Drawn furnishings, in linear light: a wall with things on it, and a computer's desktop."""

import numpy as np

from polarcore.simulate.geometry import Sheet
from polarcore.simulate.paint import Canvas, oval, rectangle

WALL = Sheet(0, 0, 640, 400, 0.8)
WOOD = (0.26, 0.14, 0.07)


def draw_wall(random: np.random.Generator, window: bool) -> np.ndarray:
    canvas = Canvas(WALL)
    paint = random.uniform(0.36, 0.46) * random.uniform(0.88, 1.1, 3)
    canvas.pixels[:] = (*paint, 1)
    canvas.fill(oval(random.uniform(150, 490), 120, 220, 140), paint * 1.35, blur=60)
    canvas.fill(rectangle(-5, 345, 650, 60), WOOD)
    near = random.permutation([175, 365])
    (_window if window else _picture)(canvas, random, near[0] + (0 if window else np.sign(near[0] - 300) * 90))
    _shelves(canvas, random, near[1] + (0 if window else np.sign(near[1] - 300) * 90))
    if window:
        _picture(canvas, random, 40)
        _picture(canvas, random, 510)
        canvas.fill(oval(random.uniform(270, 370), random.uniform(75, 110), 20, 5), (5, 4.4, 3.4), blur=1.5)
    _plant(canvas, random, random.choice([60, 575]) if not window else random.uniform(270, 370))
    canvas.grain(random, 3, 0.015)
    return np.ascontiguousarray(canvas.pixels[..., :3]).clip(0)


def draw_screen(sheet: Sheet, random: np.random.Generator) -> np.ndarray:
    """Premultiplied RGBA."""
    canvas = Canvas(sheet)
    width, height = sheet.right - sheet.left, sheet.bottom - sheet.top
    canvas.fill(rectangle(sheet.left + 4, sheet.top + 4, width - 10, height - 10), (0.01, 0.01, 0.01))
    canvas.fill(rectangle(sheet.left + 14, sheet.top + 14, width - 30, height - 30), random.uniform(0.04, 0.3, 3))
    for _ in range(3):
        size = random.uniform((130, 100), (230, 190))
        x, y = random.uniform((sheet.left + 20, sheet.top + 20), np.array([sheet.right, sheet.bottom]) - size - 22)
        canvas.fill(rectangle(x, y, *size), random.uniform(0.75, 1.25, 3))
        canvas.fill(rectangle(x, y, size[0], 18), random.uniform(0.05, 0.8, 3))
        rows = np.arange(y + 38, y + size[1] - 10, 24)
        canvas.stroke([[(x + 14, row), (x + size[0] * random.uniform(0.4, 0.9), row)] for row in rows], 7, (0.08,) * 3)
    return canvas.pixels


def _window(canvas: Canvas, random: np.random.Generator, x: float) -> None:
    top = random.uniform(95, 135)
    glass = rectangle(x, top, 100, 125)
    canvas.fill(glass, (2.3, 2.7, 3.3))
    for _ in range(7):
        tree = oval(x + random.uniform(0, 100), top + random.uniform(90, 130), *random.uniform(10, 26, 2))
        canvas.fill(tree, np.array([0.5, 0.9, 0.35]) * random.uniform(0.5, 1.5), blur=1, inside=glass)
    bars = [[(x + 50, top), (x + 50, top + 125)], *([(x, top + y), (x + 100, top + y)] for y in (42, 84))]
    canvas.stroke([*bars, [*glass, glass[0]]], 5, (0.3, 0.3, 0.28))


def _picture(canvas: Canvas, random: np.random.Generator, x: float) -> None:
    top = random.uniform(90, 130)
    canvas.fill(rectangle(x, top, 96, 116), (0.05, 0.04, 0.03))
    canvas.fill(rectangle(x + 4, top + 4, 88, 108), (0.8, 0.78, 0.72))
    for _ in range(6):
        blot = oval(*random.uniform((x + 20, top + 20), (x + 76, top + 96)), *random.uniform(12, 30, 2))
        canvas.fill(blot, random.uniform(0.2, 0.85, 3) ** 2, 0.8, inside=rectangle(x + 14, top + 14, 68, 88))


def _shelves(canvas: Canvas, random: np.random.Generator, x: float) -> None:
    canvas.fill(rectangle(x - 4, 106, 118, 242), WOOD)
    for top in range(110, 330, 47):
        canvas.fill(rectangle(x, top, 110, 43), np.array(WOOD) * 0.35)
        edges = x + np.cumsum(random.uniform(5, 11, random.integers(7, 11)))
        for left, width, height in zip(edges - 4, np.diff(edges), random.uniform(24, 39, len(edges)), strict=False):
            spine = random.uniform(0.3, 0.85) * random.uniform(0.5, 1, 3)
            canvas.fill(rectangle(left, top + 43 - height, width - 1, height), spine**2)


def _plant(canvas: Canvas, random: np.random.Generator, x: float) -> None:
    for shade in (0.5, 1.0, 1.6):
        tips = random.normal((x, 245), (20, 22), (7, 2))
        canvas.stroke([[(x, 320), tip] for tip in tips], 1.5, (0.04, 0.08, 0.03))
        canvas.stroke([[tip, tip + (tip - (x, 290)) / 5] for tip in tips], 9, np.array([0.05, 0.16, 0.05]) * shade)
    canvas.fill([(x - 20, 310), (x + 20, 310), (x + 14, 355), (x - 14, 355)], (0.5, 0.2, 0.1))
