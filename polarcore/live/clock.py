"""Putting a camera's own timestamps on this machine's clock."""

from collections import deque

WINDOW = 5.0  # seconds; over longer, a camera's clock drifts
JUMP = 2.0  # seconds by which a frame is so late that its source's clock must have started again


class Clock:
    """A frame is never early, so the quickest of the recent ones shows how the two clocks stand, free of jitter."""

    def __init__(self) -> None:
        self._quickest: deque[tuple[float, float]] = deque()  # (arrived, offset), with rising offsets

    @property
    def offset(self) -> float:
        return self._quickest[0][1]

    def time_of(self, stamp: float, arrived: float) -> float:
        quickest, offset = self._quickest, arrived - stamp
        if quickest and offset > self.offset + JUMP:
            quickest.clear()
        while quickest and quickest[-1][1] >= offset:
            quickest.pop()
        quickest.append((arrived, offset))
        while quickest[0][0] < arrived - WINDOW:
            quickest.popleft()
        return stamp + self.offset
