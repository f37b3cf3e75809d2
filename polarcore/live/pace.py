"""How well the machine keeps up."""

from __future__ import annotations

import time
from collections import deque

import numpy as np

RECENT = 2.0  # seconds that the page's figures cover
LONGEST_DELAY = 2000  # milliseconds that are told apart


class Pace:
    """Each pair's delay from its arrival to its output: the recent ones, and all as a histogram."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=512)
        self._counts = np.zeros(LONGEST_DELAY + 1, np.int64)

    def sent(self, arrived: float) -> None:
        now = time.monotonic()
        self._recent.append((now, now - arrived))
        self._counts[min(int(np.ceil(1000 * (now - arrived))), LONGEST_DELAY)] += 1

    def lately(self) -> tuple[float, float | None]:
        """Pairs a second, and the 95th percentile of their delays in milliseconds."""
        since = time.monotonic() - RECENT
        recent = [entry for entry in self._recent.copy() if entry[0] > since]
        if len(recent) < 2:
            return 0, None
        moments, delays = np.transpose(recent)
        return (len(recent) - 1) / max(moments[-1] - moments[0], 1e-3), 1000 * float(np.quantile(delays, 0.95))

    def delay(self, share: float) -> int:
        """The milliseconds within which this share of all pairs was sent."""
        return int(np.searchsorted(self._counts.cumsum(), share * self._counts.sum()))
