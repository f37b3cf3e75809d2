"""What a method works out for one eye in one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Layers:
    """The model's variables on the composite's grid, in linear light as recorded (before `T_g^-1`)."""

    eye: np.ndarray  # I_b, (v, u, 3)
    warped: np.ndarray  # w(I_r), scaled or not: only its pattern is used, (v, u, 3)
    scale: np.ndarray  # s, (v, u, 3) or coarser
    disparity: np.ndarray  # d, (v, u, 2) or coarser: w(I_r)(p) = I_r(p + d(p)), as x and y in grid pixels
    unobserved: np.ndarray  # bool (v, u): glass whose reflection the other view does not show
    confidence: np.ndarray  # (v, u), 0 where the eye is a guess and 1 where it is well measured
    iterations: int
    residual: float  # RMS of I_c - T_b I_b - s w(I_r) over the observed glass
    # For a method that smooths over time: the factor on each channel's scale, and the shift of the disparity, that
    # this frame by itself asks for.
    unsmoothed: tuple[np.ndarray, np.ndarray] | None = None
    traces: Mapping[str, float] = field(default_factory=dict)  # of a user's method, under its own names
