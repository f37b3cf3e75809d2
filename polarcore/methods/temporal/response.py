"""A camera's response from its footage: the curve under which the reflection and the eye really add."""

from dataclasses import replace

import numpy as np

from polarcore.methods.temporal import em, scale
from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.pictures import Pictures
from polarcore.methods.temporal.planes import blur, mixed
from polarcore.methods.temporal.separate import small_pair
from polarcore.model.colour import LUMA, Curve

STEP = 0.15
TRIED = [(contrast, power) for contrast in (-1, 0, 1) for power in (-1, 0, 1)]  # in steps
FARTHEST = 3  # steps
LAGS = (0.1, 0.27)  # seconds
LEAST_CONTRAST = 0.93  # the share of the tagged range of light under which a camera counts as contrasty
ROUNDS = 3
LEAST_CHANGE = 0.1  # RMS, against the skin's brightness, by which the glare must change to tell anything
LEAST_GAIN = 0.005  # in the mean log misfit; below it the tagged curve stands


def bent(curve: Curve, contrast: float, power: float) -> Curve:
    """The response of a camera that adds an S-curve and a change of gamma to `curve`, each counted in steps."""
    code = np.linspace(0, 1, len(curve.samples))
    return Curve(
        curve.to_light(code + STEP * contrast * np.sin(2 * np.pi * code) / (2 * np.pi)) ** np.exp(STEP * power)
    )


def response_misfits(clip: LensClip, assumed: Curve) -> np.ndarray:
    """How badly each of the `TRIED` curves explains a clip that was made linear with the `assumed` one.

    All are equal where the clip cannot tell: with no changing glare, any curve explains it.
    """
    frames, lags = len(clip.composite), [max(round(lag * clip.fps), 1) for lag in LAGS]
    if frames <= max(lags):
        return np.zeros(len(TRIED))
    model, fit = em.learn_lens(clip)
    pair = small_pair(clip, fit, Pictures.of(clip, model.noise).slide, model.leak)
    seen, glare = blur(pair.gaps).sum(0) < 0.01, blur(mixed(pair.opponent[:1], scale.scaled(pair, fit.scale)))[0]
    if _mean(np.square(glare[lags[-1] :] - glare[: -lags[-1]]), seen[lags[-1] :]) < LEAST_CHANGE**2:
        return np.zeros(len(TRIED))
    terms = scale.scale_field(scale.moved(pair.drift).mT, seen.shape[1:]).swapaxes(0, 1)
    codes, misfits = [assumed.to_code(light) for light in (pair.composite, pair.warped)], []
    for curve in (bent(assumed, *steps) for steps in TRIED):
        composite, warped = (curve.to_light(code) for code in codes)
        layers = composite, scale.scaled(replace(pair, warped=warped), fit.scale)
        composite, glare = (blur(mixed(LUMA[None], rgb))[0] for rgb in layers)
        misfits.append(np.mean([_misfit(composite, glare, terms, seen, lag, curve) for lag in lags]))
    return np.array(misfits)


def _misfit(
    composite: np.ndarray, glare: np.ndarray, terms: np.ndarray, seen: np.ndarray, lag: int, curve: Curve
) -> float:
    """Predict each composite from a later one and the change of its glare, with the scale that suits this curve best.

    Errors are judged in code values, which no choice of curve can shrink.
    """
    frame, y, x = np.nonzero((seen[lag:] & seen[:-lag])[:, ::2, ::2])
    now, later = (frame, 2 * y, 2 * x), (frame + lag, 2 * y, 2 * x)
    change, code = glare[now] - glare[later], curve.to_code(composite[now])
    rows = terms[:, *now] * glare[now] - terms[:, *later] * glare[later]
    slope = 1 / np.interp(code, np.linspace(0, 1, len(curve.samples)), np.gradient(curve.samples))
    errors = np.zeros(len(code))
    for _ in range(ROUNDS):
        weighted = rows * (slope**2 / (1 + errors**2))
        more = np.linalg.solve(
            weighted @ rows.T + np.eye(len(rows)), weighted @ (composite[now] - composite[later] - change)
        )
        errors = 255 * (curve.to_code(composite[later] + change + more @ rows) - code)
    return float(np.log1p(errors**2).sum() / max(len(errors), 1))


def _mean(values: np.ndarray, mask: np.ndarray) -> float:
    return float(values[mask].sum() / max(mask.sum(), 1))


def best_response(misfits: np.ndarray, assumed: Curve) -> Curve | None:
    """The curve at the bottom of the bowl through `misfits`, or None if it is no clear gain on the assumed one."""
    x, y = np.transpose(TRIED)
    terms = np.linalg.lstsq(np.stack([x, y, x * x / 2, x * y, y * y / 2, x**0], 1), misfits, rcond=None)[0]
    slope, bend = terms[:2], terms[[[2, 3], [3, 4]]]
    # Contrast and gamma can stand in for each other; along that valley, stay near the tag.
    stiffer = bend + (0.004 - min(np.linalg.eigvalsh(bend)[0], 0)) * np.eye(2)
    steps = np.clip(-np.linalg.solve(stiffer, slope), -FARTHEST, FARTHEST)
    gain = -(slope @ steps + steps @ bend @ steps / 2)
    # Cameras add contrast. A fit that asks for less, or for little, is explaining the codec's errors.
    found = bent(assumed, *steps)
    return found if gain > LEAST_GAIN and _stops(found) < LEAST_CONTRAST * _stops(assumed) else None


def _stops(curve: Curve) -> float:
    """The range of light over the code values that faces have."""
    dark, bright = curve.to_light(np.array([0.23, 0.67]))
    return float(np.log2(bright / dark))
