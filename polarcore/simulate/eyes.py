"""The drawn sitter's eyes, for any gaze and any opening of the lids."""

import numpy as np

from polarcore.simulate.paint import Canvas, oval
from polarcore.simulate.portrait import EYE_X, SIDES, Looks

IRIS = 5.9
ALONG = np.linspace(0, 1, 25)  # from the inner corner to the outer


class Eyes:
    def __init__(self, looks: Looks, random: np.random.Generator) -> None:
        self.looks = looks
        angles = random.uniform(0, 2 * np.pi, (2, 26, 1))
        radii = np.stack([random.uniform(2, 3, (2, 26)), random.uniform(3.8, 5.4, (2, 26))], -1)
        self.fibres = np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1)
        self.lash_lengths = random.uniform(0.6, 1.1, len(ALONG))

    def draw(self, canvas: Canvas, openness: float, gaze: tuple[float, float]) -> None:
        for side in SIDES:
            upper, lower = self._lid(-7.4 * openness + 3.9 * (1 - openness)) * side, self._lid(3.9) * side
            canvas.stroke(
                [self._lid(-9.4, lift=1.6)[2:] * side], 0.7, self.looks.shade(0.7), 0.3 + 0.4 * openness, 0.45
            )
            if openness > 0:
                self._eyeball(canvas, side, upper, lower, gaze)
            canvas.stroke([lower], 0.5, self.looks.shade(0.65), 0.7, blur=0.3)
            self._lashes(canvas, side, upper, openness)

    def _lid(self, bulge: float, lift: float = 0) -> np.ndarray:
        arch = np.sin(np.pi * ALONG ** (0.88 if bulge < 0 else 1.15)).clip(0) ** 0.85
        return np.stack([EYE_X - 14 + 28.5 * ALONG, 2.2 - 1.8 * ALONG - lift + bulge * self.looks.eye_height * arch], 1)

    def _eyeball(
        self, canvas: Canvas, side: np.ndarray, upper: np.ndarray, lower: np.ndarray, gaze: tuple[float, float]
    ) -> None:
        opening, iris = np.vstack([upper, lower[::-1]]), self.looks.iris
        middle = EYE_X * side[0]
        x, y = middle + gaze[0], gaze[1] - 0.3
        white = np.array([0.93, 0.91, 0.89]) * (0.72 + 0.28 * self.looks.skin[0])
        sheet, box = canvas.sheet.part(middle - 16, -9, middle + 16, 9)
        ball = Canvas(sheet)
        ball.pixels[:] = (*white * (0.84, 0.66, 0.64), 1)
        ball.fill(oval(middle + side[0], 1, 11.5, 9), white, blur=1.6)
        ball.fill(oval(x, y, IRIS, IRIS), iris * 0.4, blur=0.2)
        ball.fill(oval(x, y + 0.3, IRIS - 0.9, IRIS - 0.9), iris, blur=0.45)
        for fibres, brightness in zip(self.fibres, (0.55, 1.5), strict=True):
            ball.stroke(list(fibres + np.array([x, y])), 0.25, iris * brightness, 0.6)
        ball.fill(oval(x, y, 2.2, 2.2), (0.03, 0.03, 0.04), blur=0.15)
        ball.stroke([upper], 3, (0.1, 0.06, 0.05), 0.45, blur=0.9)
        ball.fill(oval(middle - 1.9 + 0.5 * gaze[0], 0.5 * gaze[1] - 1.9, 0.95, 0.8), (1, 1, 1), 0.92, blur=0.15)
        gap = Canvas(sheet)
        gap.fill(opening, (1, 1, 1))
        box.of(canvas.pixels)[:] += gap.pixels * (ball.pixels - box.of(canvas.pixels))

    def _lashes(self, canvas: Canvas, side: np.ndarray, lid: np.ndarray, openness: float) -> None:
        dark = self.looks.hair * 0.35
        sweep = np.stack([(3.2 * ALONG - 0.8) * side[0], np.full_like(ALONG, 2.2 - 4.2 * openness)], 1)
        canvas.stroke([lid[1:]], 0.9, dark, 0.92, blur=0.2)
        canvas.stroke(list(np.stack([lid, lid + sweep * self.lash_lengths[:, None]], 1)[5:]), 0.25, dark, 0.8)
