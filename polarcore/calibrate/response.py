"""A camera's response curve, from the grey patches of its shots.

In logarithms, a grey's light is its reflectance plus a gain for that shot and channel. The greys' nominal
reflectances fix the curve's overall contrast. Seeing the same greys at three levels fixes its shape, and tells a
lifted toe from flare, which lifts the black patch by the same share in every shot.
"""

from collections.abc import Sequence

import numpy as np

from polarcore.calibrate.chart import GREYS, Chart, reference_codes
from polarcore.model.colour import LUMA, Curve

KNOTS = np.linspace(0, 1, 13)  # in the square root of the code value, so that the toe has its share
SAMPLES = np.linspace(0, 1, 256)
FEWEST_GREYS = 9  # over all the shots
READING_ERROR, CODE_ERROR = 0.01, 0.7 / 255
LIGHTING_ERROR, FLARE = 0.03, 0.008  # how far a grey may be from nominal: as a share, and in reflectance
BENDING = 0.05
CONVINCING = 12.0  # the fall in chi-squared that replaces the tagged curve


def fit_response(charts: Sequence[Chart], tagged: Curve) -> Curve | None:
    """The curve that the grey patches call for, or None if they give no good reason to doubt the tagged one."""
    codes = np.array([chart.codes[GREYS] for chart in charts])
    usable = ~np.array([chart.clipped[GREYS] for chart in charts])
    if usable.sum() < FEWEST_GREYS:
        return None
    curve_terms, other_terms, wanted = _equations(codes, usable, tagged)
    _, misfit_as_tagged = _solve(other_terms, wanted)
    solution, misfit = _solve(np.hstack([curve_terms, other_terms]), wanted)
    if misfit_as_tagged - misfit < max(CONVINCING, misfit):
        return None
    light = tagged.to_light(SAMPLES) * np.exp(_basis(SAMPLES, tagged) @ solution[: curve_terms.shape[1]])
    light = np.maximum.accumulate(light)
    return Curve(light / light[-1])


def _equations(codes: np.ndarray, usable: np.ndarray, tagged: Curve) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of unit variance: one for each reading, then the priors on the greys, then on the curve's bending."""
    shot, grey, channel = np.nonzero(np.repeat(usable[..., None], 3, axis=2))
    code = codes[shot, grey, channel]
    reflectance = Curve.named("srgb").to_light(reference_codes()[GREYS]) @ LUMA
    weight = 1 / (READING_ERROR + 2 * CODE_ERROR / code)[:, None]
    gains = np.eye(3 * len(codes))[3 * shot + channel]
    bending = np.diff(np.eye(len(KNOTS), len(KNOTS) + 1), 2, axis=0) / BENDING
    grey_priors = np.eye(6, 6 + gains.shape[1]) / (LIGHTING_ERROR + FLARE / reflectance)[:, None]

    curve_terms = np.vstack([weight * _basis(code, tagged), np.zeros((6, bending.shape[1])), bending])
    other_terms = np.vstack([weight * np.hstack([np.eye(6)[grey], gains]), grey_priors])
    wanted = weight[:, 0] * np.log(reflectance[grey] / tagged.to_light(code))
    return curve_terms, np.pad(other_terms, ((0, len(bending)), (0, 0))), np.pad(wanted, (0, 6 + len(bending)))


def _basis(code: np.ndarray, tagged: Curve) -> np.ndarray:
    """What may be added to the logarithm of the tagged curve: a broken line, and a change of exponent."""
    hats = [np.interp(np.sqrt(code), KNOTS, height) for height in np.eye(len(KNOTS))]
    return np.column_stack([*hats, np.log(np.maximum(tagged.to_light(code), 1e-6))])


def _solve(terms: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, float]:
    solution = np.linalg.lstsq(terms, wanted, rcond=1e-9)[0]
    return solution, float(((terms @ solution - wanted) ** 2).sum())
