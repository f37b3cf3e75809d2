"""What the temporal method is given, and what it learns of a lens."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class LensClip:
    """One lens over consecutive frames, on its grid, in linear light. Beyond the glass, its edge is repeated."""

    composite: np.ndarray  # I_c, (frame, v, u, 3)
    reflection: np.ndarray  # I_r, brought to the exposure of the composite's camera
    clipped: np.ndarray  # bool (2, frame, v, u): in the composite, and in the reflection
    outside: np.ndarray  # (v, u): pixels by which each lies outside the clean glass, 0 on it
    on_glass: np.ndarray  # (v, u, xy): where the nearest clean glass is
    parallax: np.ndarray  # (xy): by how many pixels the face is shifted in the blocked view
    delay: np.ndarray  # (frame,): whole frames by which the reflection is later, where a dropped one was bridged
    nearness: np.ndarray  # (frame,): the lens's apparent size against its usual one
    skin: np.ndarray  # (3,): about what skin looks like through the lens
    fps: float

    def frames(self, some: slice) -> LensClip:
        names = ("composite", "reflection", "delay", "nearness")
        cut = {name: getattr(self, name)[some] for name in names}
        return replace(self, **cut, clipped=self.clipped[:, some], fps=self.fps / (some.step or 1))


@dataclass(frozen=True)
class LensModel:
    """What stays the same for a whole clip."""

    shape: np.ndarray  # (row, column, xy): the usual disparity, in cells
    certainty: np.ndarray  # (row, column): how much evidence there was for it
    scale: np.ndarray  # (3, term): the usual coefficients of each channel's scale
    noise: float  # variance of a pixel for each unit of light
    leak: np.ndarray  # (3,): the share of the transmitted eye that the blocked view also records


def pool_models(models: list[LensModel]) -> LensModel:
    """One model from those of several stretches of a clip, which count as far as they had glare to measure."""
    certainty = np.array([model.certainty for model in models]) + 1e-9
    return LensModel(
        np.average([model.shape for model in models], 0, np.repeat(certainty[..., None], 2, -1)).astype(np.float32),
        certainty.sum(0),
        np.average([model.scale for model in models], 0, certainty.sum((1, 2))),
        float(np.median([model.noise for model in models])),
        np.median([model.leak for model in models], 0),
    )
