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

    def lead_over(self, mismatch: float) -> float:
        return float(np.log(mismatch / self.mismatch) * np.sqrt(self.overlap / 30))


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


def refine(left: Cue, right: Cue, lag: float, reach: float) -> tuple[Match, float] | None:
    """The best lag within `reach` of a guess, with its standard error; None if the cues do not settle it."""
    step = 0.25
    lags = lag + np.arange(-reach, reach + step / 2, step)
    # Both are read between their samples by equal and opposite amounts, so that neither is blurred more.
    shifts = (lags - round(lag))[:, None] / 2
    a, b = left.at(right.times + round(lag) + shifts), right.at(right.times - shifts)
    known = np.isfinite(a[..., 0] + b[..., 0]).all(axis=0)
    if known.sum() < MIN_OVERLAP:
        return None
    a, b = (speeds[:, known] - speeds[:, known].mean(axis=1, keepdims=True) for speeds in (a, b))
    power = (a**2 + b**2).sum(axis=1) + 1e-12
    residual = ((a**2).sum(axis=1) * (b**2).sum(axis=1) - (a * b).sum(axis=1).clip(0) ** 2) * 4 / power + 1e-12
    # Each channel has its own gain and noise, so their likelihoods add as logarithms.
    cost = np.log(residual / power + _LEAST_MISMATCH / 10).sum(axis=1)
    best = int(np.argmin(cost))
    if best in (0, len(cost) - 1):
        return None
    before, at, after = cost[best - 1 : best + 2]
    bend = max(before - 2 * at + after, 1e-9)
    independent = known.sum() / 8  # smoothing and parallax tie neighbouring errors together
    mismatch = max(((a[best] - b[best]) ** 2).sum() / power[best].sum(), _LEAST_MISMATCH)
    match = Match(float(lags[best] + step * (before - after) / (2 * bend)), float(mismatch), int(known.sum()))
    return match, float(step * np.sqrt(2 / (bend * independent)))


def _peaks(agreement: np.ndarray) -> list[tuple[float, float]]:
    """The place and mismatch of each positive peak, read from a parabola through it."""
    before, at, after = agreement[:-2], agreement[1:-1], agreement[2:]
    places = np.flatnonzero((at > 0) & (at >= before) & (at > after) & np.isfinite(before) & np.isfinite(after))
    before, at, after = before[places], at[places], after[places]
    shift = (before - after) / (2 * (before - 2 * at + after))
    mismatch = np.maximum(1 - at + (before - after) * shift / 4, _LEAST_MISMATCH)
    return list(zip((places + 1 + shift).tolist(), mismatch.tolist(), strict=True))
