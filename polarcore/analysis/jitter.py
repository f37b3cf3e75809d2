"""How restless a trace is: its frame-to-frame jitter and its spectrum."""

import numpy as np

SEGMENT = 128
SHORTEST = 8


def rms(values: np.ndarray) -> float:
    """The root mean square of the values that are known; NaN if none is."""
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(np.square(known, dtype=float)))) if known.size else float("nan")


def jitter(trace: np.ndarray) -> float:
    """The RMS step between consecutive frames of a (frame, eye) trace."""
    return rms(np.diff(trace, axis=0))


def spectrum(trace: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz and Welch's amplitude density, in the trace's units per root Hz, over both eyes.

    Gaps are bridged by straight lines. Both arrays are empty when too few frames are known.
    """
    # Written out because importing scipy.signal takes longer than the rest of the report.
    eyes = [_bridged(eye) for eye in trace.T if np.isfinite(eye).sum() >= SHORTEST]
    if not eyes:
        return np.empty(0), np.empty(0)
    length = min(SEGMENT, len(trace))
    segments = np.lib.stride_tricks.sliding_window_view(np.array(eyes), length, axis=1)[:, :: length // 2]
    window = np.hanning(length + 1)[:-1]
    power = np.abs(np.fft.rfft((segments - segments.mean(-1, keepdims=True)) * window)) ** 2
    density = 2 * power.mean((0, 1)) / (rate * (window**2).sum())
    return np.fft.rfftfreq(length, 1 / rate)[1:], np.sqrt(density[1:])


def _bridged(series: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(series))
    return np.interp(np.arange(len(series)), known, series[known])
