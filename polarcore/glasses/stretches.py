"""Stretches of consecutive frames."""

import numpy as np


def stretches(usable: np.ndarray, *, gap: int = 0) -> list[range]:
    """The runs of consecutive True, joined across up to `gap` frames of False."""
    frames = np.flatnonzero(usable)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > gap + 1) + 1)
    return [range(run[0], run[-1] + 1) for run in runs if len(run)]
