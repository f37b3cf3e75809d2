"""A camera's response from its footage: the curve under which the reflection and the eye really add."""

from dataclasses import replace

import numpy as np

from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.em import learn_lens
from polarcore.methods.temporal.matching import COARSE, displaced
from polarcore.methods.temporal.mirror import Mirror
from polarcore.model.colour import Curve
from polarcore.model.stacks import blurred

STEP = 0.15
TRIED = [(contrast, power) for contrast in (-1, 0, 1) for power in (-1, 0, 1)]  # in steps
FARTHEST = 3  # steps
LAGS = (3, 8)
LEAST_GAIN = 0.005  # in the mean log misfit; below it the tagged curve stands


def bent(curve: Curve, contrast: float, power: float) -> Curve:
    """The response of a camera that adds an S-curve and a change of gamma to `curve`, each counted in steps."""
    code = np.linspace(0, 1, len(curve.samples))
    return Curve(
        curve.to_light(code + STEP * contrast * np.sin(2 * np.pi * code) / (2 * np.pi)) ** np.exp(STEP * power)
    )


def response_misfits(clip: LensClip, assumed: Curve) -> np.ndarray:
    """How badly each of the `TRIED` curves explains a clip that was made linear with the `assumed` one."""
    if len(clip.composite) <= max(LAGS):
        return np.zeros(len(TRIED))
    model, fitted = learn_lens(clip)
    codes = {name: assumed.to_code(getattr(clip, name)) for name in ("composite", "reflection", "skin")}
    misfits = []
    for curve in (bent(assumed, *steps) for steps in TRIED):
        composite, reflection, skin = (curve.to_light(code) for code in codes.values())
        mirror = Mirror(replace(clip, composite=composite, reflection=reflection, skin=skin), model.noise)
        mirror.fields, mirror.flow, mirror.eye = fitted.fields, fitted.flow, fitted.eye
        mirror.weights = mirror.fit_scale(model.scale)
        misfits.append(_misfit(mirror, curve))
    return np.array(misfits)


def _misfit(mirror: Mirror, curve: Curve) -> float:
    """Predict each composite from its own reflection and a later frame's eye. Errors are judged in code values,
    which no choice of curve can shrink."""
    composite = blurred(mirror.composite[COARSE], 0.8)
    glare = blurred(displaced(mirror.reflection[COARSE], mirror.fields) * mirror.scales(mirror.sizes[COARSE]), 0.8)
    path, errors = mirror.flow.cumsum(0), []
    for lag in LAGS:
        predicted = displaced((composite - glare)[lag:], path[lag:] - path[:-lag]) + glare[:-lag]
        seen = np.isfinite(predicted + composite[:-lag])
        errors.append(
            curve.to_code(mirror.unit * predicted[seen]) - curve.to_code(mirror.unit * composite[:-lag][seen])
        )
    error = 255 * np.concatenate(errors)
    return float(np.log1p(error**2).sum() / max(len(error), 1))


def best_response(misfits: np.ndarray, assumed: Curve) -> Curve | None:
    """The curve at the bottom of the bowl through `misfits`, or None if it is no clear gain on the assumed one."""
    x, y = np.transpose(TRIED)
    terms = np.linalg.lstsq(np.stack([x, y, x * x / 2, x * y, y * y / 2, x**0], 1), misfits, rcond=None)[0]
    slope, bend = terms[:2], terms[[[2, 3], [3, 4]]]
    # Contrast and gamma can stand in for each other; along that valley, stay near the tag.
    stiffer = bend + (0.004 - min(np.linalg.eigvalsh(bend)[0], 0)) * np.eye(2)
    steps = np.clip(-np.linalg.solve(stiffer, slope), -FARTHEST, FARTHEST)
    gain = -(slope @ steps + steps @ bend @ steps / 2)
    # Cameras add contrast. A fit that asks for less is explaining the codec's errors, or the face's movement.
    return bent(assumed, *steps) if gain > LEAST_GAIN and steps[0] > 0 else None
