"""A clip as the small grey pictures on which displacements are found."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.matching import COARSE, FINE, cell_shape, follow
from polarcore.model.colour import LUMA
from polarcore.model.stacks import blurred, resized

BLACK = 0.04  # light, in units of the skin's, whose noise even a black pixel has
LEAST_NOISE = 3e-4  # variance for each unit of light that an 8-bit codec leaves even in clean footage
NOISE_FACTOR = 6.0  # from the median square of resampled detail to the variance that matching must allow for


def skin_level(clip: LensClip) -> float:
    """The unit in which the method counts light."""
    return float(clip.skin @ LUMA)


def measure_noise(clip: LensClip) -> float:
    """A pixel's variance for each unit of light, from the finest detail of the composite, most of which is noise."""
    grey = clip.composite[:: len(clip.composite) // 8 + 1] @ LUMA
    fine = (grey[:, 1:, 1:] - grey[:, :-1, 1:] - grey[:, 1:, :-1] + grey[:, :-1, :-1]) / 2
    ratio = fine**2 / (grey[:, 1:, 1:] + BLACK * skin_level(clip))
    return max(NOISE_FACTOR * float(np.median(ratio[:, clip.outside[1:, 1:] == 0])), LEAST_NOISE)


@dataclass(frozen=True)
class Pictures:
    """Stacks (frame, y, x) by their pixels to a cell, in units of the skin's brightness. NaN is rim or clipped."""

    composite: dict[int, np.ndarray]
    reflection: dict[int, np.ndarray]
    noise: np.ndarray  # (frame, row, column): the variance of a pixel in each cell
    slide: np.ndarray  # (frame, xy): by how many cells the reflection has moved over the lens

    @classmethod
    def of(cls, clip: LensClip, noise: float) -> Pictures:
        unit, cells = skin_level(clip), cell_shape(clip.outside.shape)
        fine, coarse = (np.multiply(cells, side).tolist() for side in (FINE, COARSE))
        greys = [
            blurred(resized(stack @ (LUMA / np.float32(unit)), fine), 0.7)
            for stack in (clip.composite, clip.reflection)
        ]
        variance = noise / unit * (2 * resized(greys[0], cells).clip(0) + BLACK)
        for grey, clipped in zip(greys, clip.clipped, strict=True):
            grey[resized(clipped | (clip.outside > 0), fine) > 0.3] = np.nan
        composite, reflection = ({FINE: grey, COARSE: resized(grey, coarse)} for grey in greys)
        return cls(composite, reflection, variance, follow(reflection[COARSE], variance))

    @property
    def cells(self) -> tuple[int, int]:
        return self.noise.shape[1], self.noise.shape[2]
