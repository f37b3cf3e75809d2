"""The polarisers: one on each camera, and one in each lens."""

import cv2
import numpy as np

from polarcore.simulate.scene import Scene
from polarcore.simulate.spectacles import Sample

BARE_LENS = 0.4  # what a lens passes of unpolarised light
PURPLE = np.array([1.15, 0.6, 1.7])  # a quarter-wave film is exact for green, and leaks red and blue
OBLIQUE_LEAK = 3.0  # the leak grows by this times the squared sine of the angle at which the lens is seen


class Filters:
    def __init__(self, scene: Scene) -> None:
        random = scene.random("filters")
        crosstalk = random.uniform(0, 1, (2, 3, 3)) * (1 - np.eye(3))
        t_g = np.diag(np.array([0.39, 0.41, 0.355]) * random.uniform(0.97, 1.03, 3)) + 0.008 * crosstalk[0]
        self.t_g = t_g if scene.filters and not scene.filter_cancelled else np.eye(3)
        self.t_b = np.diag(np.array([0.68, 0.69, 0.615]) * random.uniform(0.95, 1.05)) + 0.016 * crosstalk[1]
        self.see_through = (1, 0) if scene.swapped_filters else (0, 1)
        self._scene = scene
        # T_b acts on filtered light, and here the camera's filter is yet to come.
        tint = np.linalg.inv(self.t_g) @ self.t_b @ self.t_g
        unlike = scene.tint_mismatch / 2 * scene.random("tints").uniform(0.3, 1.7, (3, 1))
        self._tints = tint * (1 + unlike), tint * (1 - unlike)
        self._hue = (np.diag(self.t_b) / self.t_b[1, 1]).astype(np.float32)

    def sign(self, view: int) -> int:
        """Tells the two crossed filters apart, and is 0 for a bare camera."""
        return (1 - 2 * self.see_through[view]) * self._scene.filters

    def through_lenses(self, view: int, face: np.ndarray, sample: Sample, facing: float) -> np.ndarray:
        """The light that leaves the glass, premultiplied. `facing` is the cosine of the angle at which it is seen."""
        scene = self._scene
        shaded = face * (1 - sample.lighting[..., 1:] * (1 - BARE_LENS * self._hue))
        # The back surface's reflection leaves through the polariser as the eye's light does, and is tinted twice.
        behind = scene.back_reflection * self._hue**2 * cv2.GaussianBlur(sample.reflection, (3, 3), 0.5)
        light = sample.reflection + sample.haze
        for lens, tint in enumerate(self._tints):
            passed = self._passed(view, lens, facing).astype(np.float32)
            light += (cv2.transform(shaded, tint) + behind) * passed * sample.cover[..., lens, None]
        return light

    def _passed(self, view: int, lens: int, facing: float) -> np.ndarray:
        """Per channel, how much a camera gets of a lens's polarised light, against the camera that sees through it."""
        scene = self._scene
        if not scene.filters:
            return np.full(3, BARE_LENS / self.t_b[1, 1])
        if lens == self.see_through[view]:
            return np.ones(3)
        return scene.leak * (1 + scene.purple * (PURPLE * (1 + OBLIQUE_LEAK * (1 - facing**2)) - 1))
