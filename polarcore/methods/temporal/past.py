"""Time for frames that come one by one: what a clip's windows and smoothers become when there is no future."""

from __future__ import annotations

from typing import Any

import numpy as np

from polarcore.methods.temporal.network import Network
from polarcore.methods.temporal.planes import RECENT, Planes

LONG = 1.6  # seconds over which the long window forgets. It is then as steady as a clip's


class Past:
    """Stands in for `Windows` on a clip of one frame.

    A step asks about other frames in the same order in every frame, so each question is answered from what the same
    question left in the frame before. A step that `repeats` asks each of its questions many times, to refine one
    answer; the last is kept.
    """

    alone = False

    def __init__(self, fps: float, *, repeats: bool = False) -> None:
        self.fps, self._repeats, self._frames = fps, repeats, 1
        self._before: dict[object, Any] = {}
        self._now: dict[object, Any] = {}

    def advance(self) -> None:
        """Go on to the next frame."""
        self._before, self._now, self._frames = self._now, {}, self._frames + 1

    @property
    def counts(self) -> np.ndarray:
        return np.array([min(self._frames, max(LONG * self.fps, 1))], np.float32)

    def every(self, step: int) -> Past:
        return self

    def long(self, planes: Planes) -> Planes:
        return self.running_mean(planes, LONG * self.fps)

    def short(self, planes: Planes) -> Planes:
        return self.running_mean(planes, 1 + RECENT * self.fps)

    def running_mean(self, values: np.ndarray, frames: float) -> np.ndarray:
        """The plain mean until there are so many `frames`, and from then on an exponential one."""
        question = self._question("mean")
        if (before := self._before.get(question)) is None:
            mean = values.copy()
        else:
            mean = values - before
            mean *= 1 / min(self._frames, max(frames, 1))
            mean += before
        self._now[question] = mean
        return mean

    def previous(self, planes: Planes) -> Planes:
        question = self._question("previous")
        self._now[question] = planes
        return self._before.get(question, planes)

    def chain(self, normal: np.ndarray, pull: np.ndarray, persistence: float) -> np.ndarray:
        """The last frame of `solve_chain`, with all earlier ones eliminated: a Kalman filter."""
        question = self._question("chain")
        if before := self._before.get(question):
            if len(before) == 2:
                tie = persistence / (1 - persistence**2)
                own = tie * persistence * np.eye(normal.shape[-1])
                passed = tie * np.linalg.inv(before[0] + own)
                before += [own - tie * passed, passed @ before[1]]
            normal, pull = normal + before[2], pull + before[3]
        self._now[question] = [normal, pull]
        return np.linalg.solve(normal, pull)

    def smooth(self, evidence: np.ndarray, precision: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
        """The last frame of `smoother.smooth`, which its forward pass gives."""
        question = self._question("smooth")
        if before := self._before.get(question):
            share = stiffness / (stiffness + before[1])
            evidence, precision = evidence + share * before[0], precision + share * before[1]
        self._now[question] = evidence, precision
        return evidence / precision

    def _question(self, kind: str) -> object:
        return kind if self._repeats else len(self._now)


def filtering(network: Network, past: Past) -> Network:
    """The same network, with the `past`'s filter in place of its smoother."""
    causal = Network(network.parameters)
    causal.smooth = past.smooth  # type: ignore[method-assign]
    return causal
