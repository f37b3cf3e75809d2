"""The polarisers: one on each camera, and one in each lens."""

import cv2
import numpy as np

from polarcore.simulate.scene import Scene

BARE_LENS = 0.4  # what a lens passes of unpolarised light


class Filters:
    def __init__(self, scene: Scene) -> None:
        random = scene.random("filters")
        crosstalk = random.uniform(0, 1, (2, 3, 3)) * (1 - np.eye(3))
        t_g = np.diag(np.array([0.39, 0.41, 0.355]) * random.uniform(0.97, 1.03, 3)) + 0.008 * crosstalk[0]
        self.t_g = t_g if scene.filters and not scene.filter_cancelled else np.eye(3)
        self.t_b = np.diag(np.array([0.68, 0.69, 0.615]) * random.uniform(0.95, 1.05)) + 0.016 * crosstalk[1]
        self.see_through = (1, 0) if scene.swapped_filters else (0, 1)
        self._scene = scene

    def sign(self, view: int) -> int:
        """Tells the two crossed filters apart, and is 0 for a bare camera."""
        return (1 - 2 * self.see_through[view]) * self._scene.filters

    def taken_by_lenses(self, view: int, face: np.ndarray, glass: np.ndarray) -> np.ndarray:
        """The part of the face's light that does not get through, given each lens's coverage of each pixel."""
        if self._scene.filters:
            shares = [1.0 if lens == self.see_through[view] else self._scene.leak for lens in (0, 1)]
        else:
            shares = [BARE_LENS / self.t_b[1, 1]] * 2
        # T_b acts on filtered light, and here the camera's filter is yet to come.
        tinted = cv2.transform(face, np.linalg.inv(self.t_g) @ self.t_b @ self.t_g)
        covered, passed = (cv2.transform(glass, np.tile([*weights, 0], (3, 1))) for weights in ((1.0, 1.0), shares))
        return face * covered - tinted * passed
