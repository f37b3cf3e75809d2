"""The right camera's clock against the left's, from what both saw. Times and lags are in frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polarcore.pairing.cues import Cue
from polarcore.pairing.search import MIN_OVERLAP, Match, channel_evidence, find_matches, refine

ANCHOR_WINDOW = 360
FOLLOW_WINDOW = 120
SEARCH_BUDGET = 3_000_000
"""Lags tried in all. Between two long clips, a sample of the windows is enough."""

AGREES = 0.3
"""The largest mismatch of two views of the same movement."""
CONVINCING = 4.0
CLEAR_LEAD = 2.0
ZERO_REACH = 1.5
"""Cameras that were started together are this close."""
NEAR_REACH = 45
"""Cameras that were started by hand, one after the other, are this close."""
CONVINCING_BY_CHANNEL = 8.0
"""Summed over the pose's channels. Two seconds of unrelated movement reach it less than once in a hundred."""


@dataclass(frozen=True)
class Anchor:
    """The lag at one time of the right view, and any other lags that fit as well."""

    time: float
    lag: float
    rivals: tuple[float, ...] = ()


@dataclass(frozen=True)
class Lags:
    """The lag measured in consecutive windows of the right view, with standard errors."""

    times: np.ndarray
    values: np.ndarray
    errors: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """No window is trusted to better than a thirtieth of a frame."""
        return 1 / np.hypot(self.errors, 0.03)

    def pooled(self) -> Lags:
        """All windows as one, which leaves no drift to fit."""
        value = np.average(self.values, weights=self.weights**2)
        return Lags(np.zeros(1), np.array([value]), np.array([1 / np.linalg.norm(self.weights)]))


def moving_windows(speed: Cue, least: float, size: int = ANCHOR_WINDOW) -> list[Cue]:
    """Stretches of about `size` frames in which the speed varies by more than `least`."""
    parts = np.array_split(np.arange(len(speed.times)), max(1, round(len(speed.times) / size)))
    windows = [Cue(speed.times[part], speed.values[part]) for part in parts]
    return [window for window in windows if _variation(window.values) > least]


def find_anchor(left: Cue, windows: list[Cue]) -> Anchor | None:
    """The most evident lag that has no rival; failing that, a doubtful one with its rivals."""
    # A longer clip offers more lags at which to match by chance.
    needed = CONVINCING + np.log(max(len(left.times) / 60, 1))
    anchors = []
    for window in windows[:: 1 + len(windows) * len(left.times) // SEARCH_BUDGET]:
        if fitting := _fitting([match for match in find_matches(left, window) if match.mismatch < AGREES], needed):
            best, *rivals = fitting
            anchor = Anchor(float(window.times.mean()), best.lag, tuple(match.lag for match in rivals))
            if not rivals and best.evidence > needed + CLEAR_LEAD:
                return anchor
            anchors.append(((not rivals, best.evidence), anchor))
    return max(anchors, key=lambda ranked: ranked[0])[1] if anchors else None


def find_near_anchor(left: Cue, windows: list[Cue]) -> Anchor | None:
    """A small lag that stands out, for a take too short to convince `find_anchor`, which weighs every lag."""
    lags = np.arange(-NEAR_REACH, NEAR_REACH + 1)
    for window in windows[:3]:
        evidence = np.array([channel_evidence(left, window, lag).sum() for lag in lags.tolist()])
        best = int(evidence.argmax())
        others = np.r_[evidence[NEAR_REACH], evidence[abs(lags - lags[best]) > 10]]
        if evidence[best] > max(CONVINCING_BY_CHANNEL, others.max() + CLEAR_LEAD):
            return Anchor(float(window.times.mean()), float(lags[best]))
    return None


def best_evidence(left: Cue, windows: list[Cue]) -> float:
    """How well the views can be made to agree, summed over channels, at whatever lag suits a few windows."""
    sample = windows[:: 1 + len(windows) // 4]
    candidates = [(window, match.lag) for window in sample for match in find_matches(left, window)[:3]]
    return max((channel_evidence(left, window, lag).sum() for window, lag in candidates), default=0.0)


def follow(left: Cue, windows: list[Cue], anchor: Anchor) -> Lags:
    """Measure the lag window by window, outwards from the anchor, each time near where it last was."""
    later = [window for window in windows if window.times[-1] >= anchor.time]
    earlier = [window for window in windows if window.times[-1] < anchor.time]
    found = sorted([*_walk(left, later, anchor), *_walk(left, earlier[::-1], anchor)])
    return Lags(*np.array(found).reshape(-1, 3).T)


def fit_line(lags: Lags) -> tuple[float, float]:
    """The lag at time 0 and its growth per frame. What the measurements cannot tell from 0 is 0."""
    weights = lags.weights
    if len(weights) >= 3:
        for _ in range(5):  # a window that went astray loses its say
            (drift, offset), spread = np.polyfit(lags.times, lags.values, 1, w=weights, cov="unscaled")
            misses = (lags.values - offset - drift * lags.times) * lags.weights
            weights = lags.weights / np.hypot(1, misses / 2)
        if abs(drift) > 3 * np.sqrt(spread[0, 0]):
            return float(offset), float(drift)
    offset, doubt = float(np.average(lags.values, weights=weights**2)), 2 / np.linalg.norm(weights)
    if abs(offset) < 0.5 + 1.5 * doubt:  # too near to part frames that have equal timestamps
        offset = float(np.clip(offset, -0.6, 0.6))
    return offset if abs(offset) > doubt else 0.0, 0.0


def _fitting(matches: list[Match], needed: float) -> list[Match]:
    """The lags that the footage allows. Cameras are taken to have started together unless it clearly says not."""
    if not matches:
        return []
    best = matches[0]
    for match in matches:
        if abs(match.lag) <= ZERO_REACH and best.lead_over(match.mismatch) < 1.5 * CLEAR_LEAD:
            return [match]
    if best.evidence < needed:
        return []
    return [
        match
        for match in matches
        if best.evidence - match.evidence < CLEAR_LEAD / 2 or best.lead_over(match.mismatch) < CLEAR_LEAD / 2
    ]


def _walk(left: Cue, windows: list[Cue], anchor: Anchor) -> Iterator[tuple[float, float, float]]:
    time, lag = anchor.time, anchor.lag
    for window in windows:
        centre = float(window.times.mean())
        found = refine(left, window, lag, reach=min(2 + round(abs(centre - time) / 20), 12))
        if found and found[0].mismatch < AGREES:
            time, lag = centre, found[0].lag
            yield time, lag, found[1]


def _variation(values: np.ndarray) -> float:
    known = values[np.isfinite(values[:, 0])]
    return float(np.sqrt(known.var(axis=0).sum())) if len(known) >= MIN_OVERLAP else 0.0
