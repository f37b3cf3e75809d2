"""The drawn sitter, but for the eyes. Millimetres from the point between the pupils; colours are sRGB."""

from dataclasses import dataclass

import numpy as np

from polarcore.simulate.geometry import Sheet
from polarcore.simulate.paint import Canvas, Points, oval, smooth, symmetric

EYE_X = 31.5
SKIN_TONES = np.array(
    [(0.95, 0.79, 0.70), (0.87, 0.67, 0.54), (0.70, 0.49, 0.35), (0.50, 0.33, 0.23), (0.31, 0.20, 0.15)]
)
HAIR_COLOURS = np.array([(0.13, 0.10, 0.09), (0.24, 0.15, 0.10), (0.36, 0.22, 0.13), (0.50, 0.27, 0.14)])
IRIS_COLOURS = np.array([(0.33, 0.19, 0.10), (0.46, 0.32, 0.14), (0.35, 0.47, 0.32), (0.33, 0.50, 0.62)])
SHIRT_COLOURS = np.array([(0.18, 0.36, 0.45), (0.55, 0.22, 0.22), (0.30, 0.40, 0.30), (0.30, 0.28, 0.46)])
SIDES = (np.array([-1, 1]), np.array([1, 1]))


@dataclass(frozen=True)
class Looks:
    skin: np.ndarray
    hair: np.ndarray
    iris: np.ndarray
    shirt: np.ndarray
    hair_length: float
    jaw: float
    brow: float
    eye_height: float

    @classmethod
    def choose(cls, random: np.random.Generator, skin: float | None) -> "Looks":
        usual = random.uniform(0.05, 0.55)
        tone = usual if skin is None else skin
        colour = np.array([np.interp(tone, np.linspace(0, 1, len(SKIN_TONES)), channel) for channel in SKIN_TONES.T])
        hair, iris = (random.random(2) * (4 if tone < 0.45 else 1.5)).astype(int)
        proportions = random.uniform((45, 48, -26, 0.9), (160, 56, -22.5, 1.1)).tolist()
        return cls(colour, HAIR_COLOURS[hair], IRIS_COLOURS[iris], random.choice(SHIRT_COLOURS), *proportions)

    def shade(self, depth: float) -> np.ndarray:
        """Skin in shadow turns redder, and in a highlight (negative depth) paler."""
        if depth < 0:
            return self.skin - depth * (np.minimum(self.skin + 0.3, 1) - self.skin)
        return self.skin * (1 - depth * np.array([0.62, 0.76, 0.78]))


def draw_portrait(sheet: Sheet, looks: Looks, random: np.random.Generator) -> Canvas:
    canvas = Canvas(sheet)
    _back_hair(canvas, looks, random)
    _body(canvas, looks)
    face = _head(canvas, looks)
    for side in SIDES:
        _cheek_and_socket(canvas, looks, side, face)
    _nose(canvas, looks)
    _mouth(canvas, looks)
    _freckles(canvas, looks, random)
    canvas.grain(random, 0.7, 0.011)
    canvas.grain(random, 4, 0.007, (0.5, 1, 1))
    for side in SIDES:
        _brow(canvas, looks, side, random)
    _fringe(canvas, looks, random, face)
    return canvas


def draw_hand(sheet: Sheet, looks: Looks, random: np.random.Generator) -> Canvas:
    canvas = Canvas(sheet)
    fingers: list[Points] = [[(x, 10), (1.12 * x, tip)] for x, tip in ((-27, -52), (-9, -66), (9, -62), (26, -42))]
    thumb: Points = [(-25, 70), (-52, 40), (-60, 12)]
    for finger in (*fingers, thumb):
        canvas.stroke([finger], 20, looks.shade(0.4))
        canvas.stroke([finger], 13, looks.skin, blur=1.5)
    palm = smooth(symmetric([(36, -8), (41, 20), (40, 70), (27, 100), (31, 200), (33, 400), (33, 400)]))
    canvas.fill(palm, looks.shade(0.2))
    canvas.fill(oval(0, 30, 30, 55), looks.skin, blur=7, inside=palm)
    canvas.grain(random, 1.5, 0.015)
    return canvas


def _locks(canvas: Canvas, looks: Looks, random: np.random.Generator, one: np.ndarray, other: np.ndarray) -> None:
    """Hair between two guide curves: a solid ground, then strands from dark to light."""
    one, other = smooth(one, closed=False), smooth(other, closed=False)
    canvas.fill(np.vstack([one, other[::-1]]), looks.hair, blur=0.4)
    for brightness, count, width in ((0.55, 40, 0.9), (1.35, 40, 0.6), (1.9, 14, 0.35)):
        strands = []
        for begin, slant in zip(random.random(count), random.normal(0, 0.07, count), strict=True):
            mix = np.linspace(begin, begin + slant, len(one)).clip(-0.02, 1.02)[:, None]
            first, last = random.integers(0, len(one) // 3, 2)
            strands.append((one * mix + other * (1 - mix))[first : len(one) - last])
        canvas.stroke(strands, width, looks.hair * brightness, 0.55, blur=0.25)


def _back_hair(canvas: Canvas, looks: Looks, random: np.random.Generator) -> None:
    end = looks.hair_length
    for side in SIDES:
        flare = 66 + 0.2 * end
        outer = np.array(
            [(0, -116), (48, -116), (84, -70), (86, end / 2 - 25), (flare + 6, end - 12), (flare - 8, end)]
        )
        inner = np.array([(-1, -116), (-1, -80), (-1, -40), (-1, -10), (-1, end - 10), (-1, end)])
        _locks(canvas, looks, random, outer * side, inner * side)


def _body(canvas: Canvas, looks: Looks) -> None:
    neck = smooth(symmetric([(40, 40), (38, 110), (42, 140), (80, 158), (60, 220)]))
    canvas.fill(neck, looks.shade(0.14))
    canvas.fill(oval(0, 160, 26, 26), looks.skin, 0.8, blur=9, inside=neck)
    canvas.fill(oval(4, 92, 50, 36), looks.shade(0.55), 0.8, blur=6, inside=neck)
    collar = [(22, 182), (48, 160), (52, 138), (58, 140)]
    shirt = smooth(symmetric([*collar, (100, 160), (165, 176), (188, 230), (194, 400), (194, 400)]))
    canvas.fill(shirt, looks.shirt)
    canvas.fill(oval(-80, 200, 60, 26), looks.shirt * 1.25, 0.6, blur=14, inside=shirt)
    canvas.stroke(
        [smooth(np.roll(symmetric(collar[:3]), 3, 0) + np.array([0, 3]), closed=False)], 7, looks.shirt * 0.75
    )


def _head(canvas: Canvas, looks: Looks) -> np.ndarray:
    for side in SIDES:
        canvas.fill(smooth([(62, 0), (76, -12), (81, 8), (75, 34), (64, 46)]) * side, looks.shade(0.2))
        canvas.fill(oval(71, 14, 3.5, 13) * side, looks.shade(0.55), 0.8, blur=1.3)
    face = smooth(symmetric([(30, -100), (64, -70), (70, -15), (69, 30), (looks.jaw + 7, 72), (36, 98), (14, 111)]))
    canvas.fill(face, looks.shade(0.36))
    canvas.fill(face * (0.86, 0.95) - (3, 2), looks.skin, blur=7, inside=face)
    canvas.fill(oval(-6, -44, 30, 14), looks.shade(-0.5), 0.6, blur=9)
    canvas.fill(oval(-2, 95, 12, 6), looks.shade(-0.4), 0.6, blur=4)
    return face


def _cheek_and_socket(canvas: Canvas, looks: Looks, side: np.ndarray, face: np.ndarray) -> None:
    canvas.fill(oval(43, 38, 16, 13) * side, looks.skin * (1, 0.78, 0.8), 0.5, blur=8, inside=face)
    canvas.fill(oval(40, 22, 13, 5) * side, looks.shade(-0.45), 0.5, blur=4)
    canvas.fill(oval(EYE_X - 1, -3, 19, 10) * side, looks.shade(0.36), 0.6, blur=3.5)
    canvas.fill(oval(15, -4, 4, 9) * side, looks.shade(0.45), 0.5, blur=3)
    canvas.fill(oval(40, -13, 10, 2.2) * side, looks.shade(-0.35), 0.6, blur=2)
    canvas.stroke([smooth([(19, 6), (30, 11), (44, 6.5)], closed=False) * side], 0.9, looks.shade(0.45), 0.45, 0.7)
    canvas.stroke([smooth([(19, 43), (28, 52), (32, 64)], closed=False) * side], 2.5, looks.shade(0.35), 0.45, 2)


def _nose(canvas: Canvas, looks: Looks) -> None:
    for side, strength in zip(SIDES, (0.35, 0.65), strict=True):
        canvas.stroke([np.array([(9, 2), (8.5, 18), (12, 34)]) * side], 4.5, looks.shade(0.38), strength, blur=2.6)
        wing = smooth([(12, 33), (18, 39), (16, 45), (11, 45)], closed=False)
        canvas.stroke([wing * side], 1.5, looks.shade(0.55), 0.7, blur=0.9)
    canvas.fill(oval(1, 46, 11, 3.2), looks.shade(0.5), 0.7, blur=2)
    for side in SIDES:
        canvas.fill(smooth([(4, 45), (8, 41.8), (12.5, 43.5), (9, 45.2)]) * side, looks.shade(1), 0.85, blur=0.6)
    canvas.stroke([[(-1, 2), (-1, 30)]], 4, looks.shade(-0.5), 0.6, blur=2)
    canvas.fill(oval(-1, 35, 4.5, 3.5), looks.shade(-0.7), 0.7, blur=2)


def _mouth(canvas: Canvas, looks: Looks) -> None:
    lips = looks.skin * (0.9, 0.63, 0.7)
    parting = smooth([(-26, 63.5), (-16, 68), (-6, 68), (0, 69.4), (6, 68), (16, 68), (26, 63.5)], closed=False)
    upper = smooth([(26, 63.5), (15, 63), (6, 59.5), (0, 62.5), (-6, 59.5), (-15, 63), (-26, 63.5)], closed=False)
    lower = smooth([(26, 63.5), (18, 74), (8, 78.5), (-8, 78.5), (-18, 74), (-26, 63.5)], closed=False)
    canvas.fill(oval(1, 82, 12, 3), looks.shade(0.45), 0.6, blur=2.4)
    canvas.fill(oval(0, 55, 2.5, 5), looks.shade(0.25), 0.5, blur=1.4)
    canvas.fill(np.vstack([parting, upper]), lips * 0.88, blur=0.5)
    canvas.fill(np.vstack([parting, lower]), lips, blur=0.6)
    canvas.fill(oval(-2, 73, 9, 1.6), looks.shade(-0.6), 0.4, blur=1.3)
    canvas.stroke([parting], 0.9, lips * 0.42, 0.9, blur=0.35)


def _freckles(canvas: Canvas, looks: Looks, random: np.random.Generator) -> None:
    for width in (0.7, 1.2):
        spots = random.normal((0, 20), (27, 7), (45, 2)).clip(-58, 58)
        canvas.stroke([[spot, spot + 0.1] for spot in spots], width, looks.shade(0.5), 0.35, blur=0.3)


def _brow(canvas: Canvas, looks: Looks, side: np.ndarray, random: np.random.Generator) -> None:
    along = random.random(150) ** 1.3
    roots = np.stack([13 + 38 * along, looks.brow + 2.5 - 4.5 * np.sin(2.9 * along**1.15)], 1)
    roots[:, 1] += random.uniform(-2, 2, len(along)) * (1 - 0.7 * along)
    slant = -1.0 + 1.6 * along**0.7 + random.normal(0, 0.12, len(along))
    hairs = np.stack([roots, roots + 3.6 * np.stack([np.cos(slant), np.sin(slant)], 1)], 1) * side
    canvas.stroke(list(hairs), 1.0, looks.hair, 0.4, blur=0.9)
    canvas.stroke(list(hairs), 0.22, looks.hair * 0.8, 0.8)


def _fringe(canvas: Canvas, looks: Looks, random: np.random.Generator, face: np.ndarray) -> None:
    parting = random.uniform(-28, 28)
    for side in SIDES:
        start = parting * side[0] - 1
        outer = np.array([(start, -115), (38 + start / 3, -116), (74, -88), (84, -45), (74, -2)]) * side
        inner = np.array([(start, -74), (28 + start / 1.6, -68), (54 + start / 6, -50), (66, -28), (69, 4)]) * side
        canvas.fill(np.vstack([outer, inner[::-1] + np.array([0, 4])]), looks.shade(0.6), 0.6, blur=3, inside=face)
        _locks(canvas, looks, random, outer, inner)
