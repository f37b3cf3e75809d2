"""Putting both views on one clock, and saying how sure that is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from polarcore.errors import PolarcoreError
from polarcore.media.timing import usual_period
from polarcore.pairing.clock import (
    AGREES,
    CONVINCING_BY_CHANNEL,
    FOLLOW_WINDOW,
    Anchor,
    Lags,
    best_evidence,
    find_anchor,
    find_near_anchor,
    fit_line,
    follow,
    moving_windows,
)
from polarcore.pairing.cues import Cue, lens_spacing
from polarcore.pairing.search import mismatch
from polarcore.pairing.slips import find_slips

LEAST_MOVEMENT = 0.0007
"""In lens spacings a frame: about 0.1 pixel at 720p. Less than this may be the tracker's own noise."""
PLAIN_MOVEMENT = 0.003
"""Movement that the other camera cannot have missed."""
LEAST_BRIGHTENING = 0.003
UNEQUAL_RATES = 0.01
"""Declared rates that differ by less are left to the drift."""
MIRRORED = np.array([-1, 1, 1, -1])
"""What a mirror does to the channels of a pose."""

_WAY_OUT = "set `offset:` in the session file to the seconds by which the right camera started after the left"


class PairingError(PolarcoreError):
    """The footage contradicts every offset, or allows several."""


class _NoOffsetError(PairingError):
    pass


@dataclass(frozen=True)
class ViewCues:
    """What pairing needs of one view, for each of its decoded frames."""

    seconds: np.ndarray
    pose: np.ndarray
    brightness: np.ndarray


@dataclass(frozen=True)
class Clock:
    """Both views' frame times in the left's seconds. The right's are its own, times 1 + drift, plus offset."""

    times: tuple[np.ndarray, np.ndarray]
    offset: float
    drift: float
    warnings: tuple[str, ...] = ()


def synchronise(left: ViewCues, right: ViewCues, fps: float, offset: float | None, drift: float | None) -> Clock:
    """Estimate whichever of `offset` and `drift` the user left open. A given offset is taken as it is."""
    if drift is not None or min(len(left.seconds), len(right.seconds)) < 2:
        return _synchronise(left, right, fps, offset, drift)
    periods = [usual_period(np.diff(view.seconds)) for view in (left, right)]
    if abs(ratio := periods[0] / periods[1] - 1) < UNEQUAL_RATES:
        return _synchronise(left, right, fps, offset, drift)
    rates = f"The views declare {1 / periods[0]:.5g} and {1 / periods[1]:.5g} frames a second"
    try:
        if not _share_one_rate(left, right, fps, ratio):
            return _synchronise(left, right, fps, offset, drift)
        clock = _synchronise(left, right, fps, offset, ratio)
    except _NoOffsetError:
        raise PairingError(
            f"{rates.lower()}, and their movement matches neither by time nor by frame number. If they are of the same "
            "take, one rate is wrong, which no `offset` mends: record again with both cameras at one steady rate"
        ) from None
    whole = round(clock.offset / periods[0]) * periods[0]
    note = (
        f"{rates}, but were filmed at one rate, so frames are paired by number. Each output keeps its source's "
        "declared rate."
    )
    times = clock.times[0], clock.times[1] + whole - clock.offset
    return replace(clock, times=times, offset=whole, warnings=(note, *clock.warnings))


def _share_one_rate(left: ViewCues, right: ViewCues, fps: float, ratio: float) -> bool:
    """Whether a declared rate is wrong, as a capture script's often is. With no movement, equal counts say so."""
    evidence = []
    for rate in (1, 1 + ratio):
        poses = _poses(left, right, fps, rate)
        evidence.append(best_evidence(poses[0].speed(), moving_windows(poses[1].speed(), 0)))
    equally_many = abs(len(left.seconds) - len(right.seconds)) <= 1
    if max(evidence) > CONVINCING_BY_CHANNEL:
        return evidence[1] > (1 if equally_many else 1.1) * evidence[0]
    return equally_many and abs(ratio) * len(left.seconds) > 4


def _poses(left: ViewCues, right: ViewCues, fps: float, rate: float) -> tuple[Cue, ...]:
    times = left.seconds * fps, right.seconds * rate * fps
    return tuple(Cue(t, view.pose / lens_spacing(view.pose)) for t, view in zip(times, (left, right), strict=True))


def _synchronise(left: ViewCues, right: ViewCues, fps: float, offset: float | None, drift: float | None) -> Clock:
    rate = 1 + (drift or 0)
    poses = _poses(left, right, fps, rate)
    times = poses[0].times, poses[1].times
    _refuse_mirrored(poses)
    if offset is not None:
        doubt = "At the session file's offset and drift, the wearer moves differently in the two views. Check them."
        warnings: tuple[str, ...] = (doubt,) if _contradicts(poses, offset * fps) else ()
        return Clock((left.seconds, right.seconds * rate + offset), offset, drift or 0.0, warnings)
    lights = Cue(times[0], left.brightness), Cue(times[1], right.brightness)
    lags, warnings = _measure(poses, lights, fps)
    if drift is None and (mended := _mend_slips(poses, lags)):
        times, lags, warnings = mended[0], mended[1], warnings + mended[2]
    lag, growth = fit_line(lags if drift is None else lags.pooled())
    common = times[0] / fps, (times[1] * (1 + growth) + lag) / fps
    return Clock(common, lag / fps, rate * (1 + growth) - 1, warnings)


def _refuse_mirrored(poses: tuple[Cue, ...]) -> None:
    """A mirror leaves nods as they are, and turns sways and rolls round."""
    left, right = (cue.speed() for cue in poses)
    windows = moving_windows(right, _least(poses, LEAST_MOVEMENT))[:1]
    mirrored = best_evidence(left, [Cue(window.times, window.values * MIRRORED) for window in windows])
    if mirrored > CONVINCING_BY_CHANNEL and mirrored > best_evidence(left, windows) + CONVINCING_BY_CHANNEL / 2:
        raise PairingError(
            "one view is mirrored: the wearer sways and tilts the opposite way in it. Turn mirroring off in that "
            "camera, or flip its file (ffmpeg -i IN -vf hflip -c:v libx264 -crf 10 OUT.mp4)"
        )


def _measure(poses: tuple[Cue, ...], lights: tuple[Cue, Cue], fps: float) -> tuple[Lags, tuple[str, ...]]:
    """The glasses' movement decides; changes in the whole picture stand in, or break a tie."""
    left, right = (cue.speed() for cue in poses)
    least = _least(poses, LEAST_MOVEMENT)
    windows = moving_windows(right, least)
    anchor = find_anchor(left, windows) or find_near_anchor(left, windows)
    if anchor and not anchor.rivals:
        return _followed(left, right, anchor, least), ()
    left_light, right_light = (cue.speed(believable=10) for cue in lights)
    lit = find_anchor(left_light, moving_windows(right_light, LEAST_BRIGHTENING))
    if anchor:
        lags = np.array([anchor.lag, *anchor.rivals])
        if lit and not lit.rivals and abs(lags - lit.lag).min() < 2:
            return _followed(left, right, Anchor(anchor.time, lags[abs(lags - lit.lag).argmin()]), least), ()
        options = ", ".join(f"{lag / fps:.3f}" for lag in sorted(lags, key=abs)[:4])
        raise PairingError(f"the wearer's movement repeats, so several offsets fit ({options} s); {_WAY_OUT}")
    if _contradicts(poses, 0):
        raise _NoOffsetError(
            "the two views do not overlap in time, or too briefly: no stretch of the wearer's movement in one is found "
            f"in the other. If they are of the same take, {_WAY_OUT}"
        )
    if lit and not lit.rivals:
        return _followed(left_light, right_light, lit, LEAST_BRIGHTENING), ()
    note = (
        "Too little moves to measure the cameras' offset, so frames are paired by their timestamps. If the "
        f"cameras did not start together, {_WAY_OUT}."
    )
    return Lags(np.zeros(1), np.zeros(1), np.ones(1)), (note,) if len(poses[1].times) > 1 else ()


def _followed(left: Cue, right: Cue, anchor: Anchor, least: float) -> Lags:
    lags = follow(left, moving_windows(right, least, FOLLOW_WINDOW), anchor)
    return lags if len(lags.times) else Lags(np.array([anchor.time]), np.array([anchor.lag]), np.array([0.4]))


def _least(cues: tuple[Cue, ...], floor: float) -> float:
    """The least variation in speed that is movement, not jitter."""
    return max(floor, *(2 * cue.speed_noise() for cue in cues))


def _contradicts(poses: tuple[Cue, ...], lag: float) -> bool:
    """Whether, at this lag, most of the plain movement in the views is not shared."""
    left, right = (cue.speed() for cue in poses)
    plain = max(PLAIN_MOVEMENT, 1.5 * _least(poses, 0))
    misses = np.array(
        [
            mismatch(other.at(window.times + shift), window.values)
            for own, other, shift in ((right, left, lag), (left, right, -lag))
            for window in moving_windows(own, plain, FOLLOW_WINDOW)
        ]
    )
    return bool((misses > 1.5 * AGREES).sum() > (misses <= 1.5 * AGREES).sum())


def _mend_slips(
    poses: tuple[Cue, ...], lags: Lags
) -> tuple[tuple[np.ndarray, np.ndarray], Lags, tuple[str, ...]] | None:
    """Times with hidden drops put back, if the lag strays from a steady drift and whole steps explain it far better."""
    offset, drift = fit_line(lags)
    strays = abs(lags.values - offset - drift * lags.times) > np.maximum(3 * lags.errors, 0.3)
    if len(lags.times) < 2 or not ((strays[1:] & strays[:-1]).any() or strays.mean() > 0.15 or abs(drift) > 0.002):
        return None
    times = find_slips(poses[0], poses[1], lags)
    lost = [round(new[-1] - cue.times[-1]) for new, cue in zip(times, poses, strict=True)]
    mended = Cue(times[0], poses[0].values), Cue(times[1], poses[1].values)
    left, right = (cue.speed() for cue in mended)
    least = _least(poses, LEAST_MOVEMENT)
    anchor = find_anchor(left, moving_windows(right, least))
    if not anchor or anchor.rivals or not any(lost):
        return None
    new_lags = _followed(left, right, anchor, least)
    if _disagreement(mended, new_lags) > 0.7 * _disagreement(poses, lags):
        return None
    note = (
        f"About {lost[0]} frames of the left view and {lost[1]} of the right were dropped with no gap in the "
        "timestamps. They were found from the wearer's movement."
    )
    return times, new_lags, (note,)


def _disagreement(poses: tuple[Cue, ...], lags: Lags) -> float:
    """The mismatch under the fitted clock, without the sideways channel, whose parallax no clock removes."""
    offset, drift = fit_line(lags)
    left, right = (cue.speed() for cue in poses)
    return mismatch(left.at(right.times * (1 + drift) + offset)[:, 1:], right.values[:, 1:])
