"""What the temporal method is given, and what it learns of a lens."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

REACH = 64  # frames on each side that inform a frame's scale
HALO = 20  # frames that a clip should have on each side of the wanted ones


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


@dataclass(frozen=True)
class LensModel:
    """What stays the same for a whole clip."""

    shape: np.ndarray  # (row, column, xy): the usual disparity, in cells
    certainty: np.ndarray  # (row, column): how much evidence there was for it
    scale: np.ndarray  # (term,): the usual weights of the scale's pattern
    tint: np.ndarray  # (3, term): what each channel adds to them
    edges: np.ndarray  # (y, x): the strength of the eye's own edges, on the coarse pictures
    noise: float  # variance of a pixel for each unit of light
    leak: float  # share of the transmitted eye that the blocked view also records


def frame_windows(count: int, wanted: range) -> np.ndarray:
    """By how much (frame, other frame) the frames of a clip inform each other.

    Where the next block takes over, the window narrows to the halo. Both blocks then weigh the same frames, and agree.
    """
    frames = np.arange(count, dtype=np.float32)[:, None]
    edges = np.array([edge for edge in (wanted.start, wanted.stop) if 0 < edge < count], np.float32)
    reach = (HALO + 2 * np.abs(frames + 0.5 - edges)).min(1, initial=REACH, keepdims=True)
    return np.clip(2 - 2 * np.abs(frames - frames.T) / reach, 0, 1)


def pool_models(models: list[LensModel]) -> LensModel:
    """One model from those of several stretches of a clip, which count as far as they had glare to measure."""
    certainty = np.array([model.certainty for model in models]) + 1e-9
    shares = certainty.sum((1, 2))
    return LensModel(
        np.average([model.shape for model in models], 0, np.repeat(certainty[..., None], 2, -1)).astype(np.float32),
        certainty.sum(0),
        np.average([model.scale for model in models], 0, shares),
        np.average([model.tint for model in models], 0, shares),
        np.max([model.edges for model in models], 0),
        float(np.median([model.noise for model in models])),
        min(model.leak for model in models),
    )
