"""What a user's own method is handed."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from polarcore.methods.interface import Problem
from polarcore.methods.layers import Layers
from polarcore.methods.temporal import method as temporal
from polarcore.model.stacks import pixel_positions, read_at


class Lens:
    """One lens over consecutive frames, held still on its grid, in linear light as recorded.

    The arrays are the method's own, to change if it likes. Beyond the glass, its edge is repeated.

    Attributes:
        composite: (frame, v, u, rgb), I_c: the view that sees through the lens.
        reflection: (frame, v, u, rgb), I_r: the view that it blocks, at the other's exposure.
        t_b: (3, 3), the lens's transmission.
        glass: bool (v, u), where the grid shows glass alone.
        clipped: bool (frame, v, u), where either view is clipped.
        time: (frame,), in seconds.
        eye: 0 for the lens on the picture's left, 1 for the other.
    """

    def __init__(self, problem: Problem) -> None:
        clip, self._problem = problem.clip, problem
        self.composite, self.reflection, self.t_b = clip.composite.copy(), clip.reflection.copy(), problem.t_b.copy()
        self.glass, self.clipped = clip.outside == 0, clip.clipped.any(0)
        self.time, self.eye = problem.time.copy(), problem.eye

    @cached_property
    def warped(self) -> np.ndarray:
        """(frame, v, u, rgb), w(I_r): the reflection as the temporal method lines it up with the composite."""
        positions = pixel_positions(self.glass.shape)
        pairs = zip(self._problem.clip.reflection, self._solved, strict=True)
        return np.array([read_at(picture, positions + self._fine(layers.disparity)) for picture, layers in pairs])

    @cached_property
    def scale(self) -> np.ndarray:
        """(frame, v, u, rgb), s: the temporal method's factor from `warped` to the composite's reflection."""
        return np.array([self._fine(layers.scale) for layers in self._solved])

    @cached_property
    def unobserved(self) -> np.ndarray:
        """bool (frame, v, u): glass whose reflection the blocked view does not show."""
        return np.array([layers.unobserved for layers in self._solved])

    @cached_property
    def _solved(self) -> list[Layers]:
        return list(temporal.recover(replace(self._problem, wanted=range(len(self.time))), temporal.Settings()))

    def _fine(self, field: np.ndarray) -> np.ndarray:
        return cv2.resize(field, self.glass.shape[::-1])
