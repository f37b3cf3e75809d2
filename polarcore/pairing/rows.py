"""From the two views' times on one clock to the rows of the common timeline."""

import numpy as np

LOYALTY = 0.2
"""How far past half a frame a pairing is kept up, so that shutters half a frame apart do not keep trading partners."""


def match_frames(left: np.ndarray, right: np.ndarray, period: float, offset: float) -> np.ndarray:
    """Rows of (left place, right place) in time order, with -1 for no partner. Every frame is in exactly one row.

    `period` is the faster camera's. An `offset` that leaves the choice open pairs the first frames with each other.
    """
    lefts, rights = (left / period).tolist(), (right / period).tolist()
    gap = offset / period if abs(offset / period) <= 0.5 + LOYALTY else 0.0
    rows, i, j = [], 0, 0
    while i < len(lefts) and j < len(rights):
        excess = rights[j] - lefts[i] - min(max(gap, -LOYALTY), LOYALTY)
        if excess > 0.5:
            rows.append((i, -1))
            i += 1
        elif excess < -0.5:
            rows.append((-1, j))
            j += 1
        else:
            rows.append((i, j))
            gap, i, j = rights[j] - lefts[i], i + 1, j + 1
    rows += [(rest, -1) for rest in range(i, len(lefts))] + [(-1, rest) for rest in range(j, len(rights))]
    return np.array(rows, np.int32).reshape(-1, 2)


def row_times(source_time: np.ndarray) -> np.ndarray:
    """One strictly rising time a row: the left frame's, or the right's where there is no left."""
    times = np.where(np.isnan(source_time[:, 0]), source_time[:, 1], source_time[:, 0])
    nudge = np.arange(len(times)) * 2.0**-20
    highest = np.maximum.accumulate(times - nudge)
    return np.where(highest > times - nudge, highest + nudge, times)
