"""Stretches of consecutive frames."""

import numpy as np


def stretches(usable: np.ndarray) -> list[range]:
    """The runs of consecutive True."""
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
