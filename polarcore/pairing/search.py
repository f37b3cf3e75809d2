"""The lag between two cues: to a frame over the whole clip, then to a fraction of one nearby.

Times and lags are in frames. A lag is what must be added to the right view's times to give the left's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polarcore.pairing.cues import Cue

MIN_OVERLAP = 20
"""Fewer frames than this match by chance."""

_LEAST_MISMATCH = 0.003
_PARALLAX = 0.1, 0.005
"""The share of a speed that may differ between the viewpoints: in the first channel, which is sideways, and others."""


@dataclass(frozen=True)
class Match:
    lag: float
    mismatch: float
    """One minus the correlation."""
    overlap: float
    """In frames."""

    @property
    def evidence(self) -> float:
        """Grows with the closeness and the length of the match. Unrelated head movement seldom reaches 4."""
        return self.lead_over(1.0)

    def lead_over(self, other: float) -> float:
        """How much more evident this is than a match with another mismatch."""
        return float(np.log(other / self.mismatch) * np.sqrt(self.overlap / 30))


def find_matches(left: Cue, right: Cue) -> list[Match]:
    """Every whole lag at which two speeds agree better than at its neighbours, most evident first."""
    size = len(left.times) + len(right.times) - 1
    padded = 1 << size.bit_length()

    def spectra(values: np.ndarray) -> list[np.ndarray]:
        known, filled = np.isfinite(values[:, :1]), np.nan_to_num(values)
        return [np.fft.rfft(part, padded, axis=0) for part in (known, filled, (filled**2).sum(axis=1, keepdims=True))]

    def sums(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.fft.irfft(a * b, padded, axis=0)[:size]

    (known_l, value_l, square_l), (known_r, value_r, square_r) = spectra(left.values), spectra(right.values[::-1])
    count = np.maximum(sums(known_l, known_r)[:, 0].round(), 1)
    total_l, total_r = sums(value_l, known_r), sums(known_l, value_r)
    shared = (sums(value_l, value_r) - total_l * total_r / count[:, None]).sum(axis=1)
    power_l = sums(square_l, known_r)[:, 0] - (total_l**2).sum(axis=1) / count
    power_r = sums(known_l, square_r)[:, 0] - (total_r**2).sum(axis=1) / count
    # Against the mean power, not the geometric: the views are on one scale, and unequal movement is a mismatch.
    agreement = np.where(count >= MIN_OVERLAP, 2 * shared / np.maximum(power_l + power_r, 1e-9), -np.inf)
    matches = [
        Match(left.times[0] - right.times[-1] + place, miss, count[round(place)]) for place, miss in _peaks(agreement)
    ]
    return sorted(matches, key=lambda match: -match.evidence)


def refine(left: Cue, right: Cue, lag: float, reach: int) -> tuple[Match, float] | None:
    """The best lag within `reach` of a guess, with its standard error; None if the speeds overlap too little."""
    lags = round(lag) + np.arange(-reach, reach + 1)
    candidates = left.at(right.times + lags[:, None])
    misses = [mismatch(speeds, right.values) for speeds in candidates]
    if np.isnan(misses).all():
        return None
    best = int(np.nanargmin(misses))
    fraction, error = _fraction(candidates[best], right.values)
    if abs(fraction) > 1:  # sideways parallax chose the frame, and the other channels say otherwise
        nearer = int(np.clip(best + round(fraction), 0, len(lags) - 1))
        if np.isfinite(misses[nearer]):
            best, (fraction, error) = nearer, _fraction(candidates[nearer], right.values)
    overlap = np.isfinite(candidates[best, :, 0] + right.values[:, 0]).sum()
    return Match(lags[best] + fraction, max(misses[best], _LEAST_MISMATCH), overlap), error


def channel_evidence(left: Cue, right: Cue, lag: float) -> np.ndarray:
    """For each channel alone, the evidence of a match at this lag; 0 for none.

    A slight roll then counts as much as a wide sway, and parallax in one channel does not drown the others.
    """
    speeds = left.at(right.times + lag)
    misses = [mismatch(own[:, None], other[:, None]) for own, other in zip(speeds.T, right.values.T, strict=True)]
    overlap = np.isfinite(speeds[:, 0] + right.values[:, 0]).sum()
    still = np.ptp(np.nan_to_num(right.values), axis=0) == 0
    return -np.log(np.where(still, 1, np.nan_to_num(misses, nan=1)).clip(0.01, 1)) * np.sqrt(overlap / 30)


def mismatch(a: np.ndarray, b: np.ndarray) -> float:
    """0 for equal speeds and about 1 for unrelated ones; NaN if too few frames have both."""
    known = np.isfinite(a[:, 0] + b[:, 0])
    if known.sum() < MIN_OVERLAP:
        return np.nan
    return float((a - b)[known].var(axis=0).sum() / ((a[known].var(axis=0) + b[known].var(axis=0)).sum() + 1e-18))


def _fraction(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The small lag in b = a + lag * slope, and its standard error, pooled over channels by their own errors.

    Nothing is read between samples, since interpolation smooths noise and so would favour half frames.
    """
    slopes = np.gradient(a, axis=0), np.gradient(b, axis=0)
    known = np.isfinite(a[:, 0] + b[:, 0] + slopes[0][:, 0] + slopes[1][:, 0])
    if known.sum() < MIN_OVERLAP:
        return 0.0, 1.0
    common = (a + b)[known] - (a + b)[known].mean(axis=0)

    def unexplained(values: np.ndarray) -> np.ndarray:
        """What is left once each channel may have its own gain and steady speed."""
        values = values[known] - values[known].mean(axis=0)
        return values - common * (values * common).sum(axis=0) / ((common**2).sum(axis=0) + 1e-18)

    gap, slope_a, slope_b = unexplained(b - a), unexplained(slopes[0]), unexplained(slopes[1])
    slope = (slope_a + slope_b) / 2
    # The views' noise is independent, so this product counts real movement alone.
    strength = (slope_a * slope_b).sum(axis=0)
    real = strength > 0.3 * (slope**2).sum(axis=0) + 1e-18
    if not real.any():
        return 0.0, 1.0
    gap, slope, strength = gap[:, real], slope[:, real], strength[real]
    lags = (gap * slope).sum(axis=0) / strength
    # A little parallax that keeps time with the movement looks just like a lag, and a short clip cannot tell.
    parallax = np.where(np.flatnonzero(real) == 0, *_PARALLAX)
    unseen = parallax**2 * (common[:, real] ** 2).sum(axis=0) / (4 * strength) * MIN_OVERLAP / len(gap)
    weights = 1 / (_spread(gap - lags * slope, slope) / strength**2 + unseen)
    return float(np.average(lags, weights=weights).clip(-1.5, 1.5)), float(weights.sum() ** -0.5)


def _spread(residual: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """The variance of their summed product, allowing for errors that last a while, as parallax does."""
    count, memory = len(slope), 12
    total = (residual**2).sum(axis=0) * (slope**2).sum(axis=0)
    for step in range(1, memory):
        together = (residual[step:] * residual[:-step]).sum(axis=0) * (slope[step:] * slope[:-step]).sum(axis=0)
        total += 2 * (1 - step / memory) * together
    return total / (count - memory) * 2


def _peaks(agreement: np.ndarray) -> list[tuple[float, float]]:
    """The place and mismatch of each positive peak, read from a parabola through it."""
    before, at, after = agreement[:-2], agreement[1:-1], agreement[2:]
    places = np.flatnonzero((at > 0) & (at >= before) & (at > after) & np.isfinite(before) & np.isfinite(after))
    before, at, after = before[places], at[places], after[places]
    shift = (before - after) / (2 * (before - 2 * at + after))
    misses = np.maximum(1 - at + (before - after) * shift / 4, _LEAST_MISMATCH)
    return list(zip((places + 1 + shift).tolist(), misses.tolist(), strict=True))
