import numpy as np
import pytest
from scipy.signal import welch

from polarcore.analysis.jitter import jitter, spectrum


def test_jitter_is_the_step_and_skips_gaps():
    assert jitter(np.array([[0, 5], [2, 3], [np.nan, 5], [90, 3]])) == pytest.approx(2)


def test_the_spectrum_is_welchs():
    trace = np.random.default_rng(0).normal(3, 1, (700, 2))
    frequencies, power = welch(trace, 30, nperseg=128, axis=0)
    found = spectrum(trace, 30)
    np.testing.assert_allclose(found[0], frequencies[1:])
    np.testing.assert_allclose(found[1][:-1] ** 2, power.mean(1)[1:-1])


def test_a_hum_is_found_despite_gaps_and_a_missing_eye():
    trace = np.column_stack([np.sin(2 * np.pi * 7.5 * np.arange(300) / 30), np.full(300, np.nan)])
    trace[100:120] = np.nan
    frequencies, amplitudes = spectrum(trace, 30)
    assert frequencies[amplitudes.argmax()] == 7.5
