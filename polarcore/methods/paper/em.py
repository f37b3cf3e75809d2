"""The Classification EM of the paper's Table 1, for one eye in one frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.methods.layers import Layers
from polarcore.methods.paper.images import interior
from polarcore.methods.paper.m_step import m_step
from polarcore.methods.paper.scale import estimate_scale, outlier_weight, residue_weight
from polarcore.methods.paper.separate import (
    noise_variance,
    observed_reflection,
    transmission_layer,
    unobserved_reflection,
)
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.paper.warp import disparity_labels, estimate_disparity, ncc_filter, warp
from polarcore.methods.skin import SkinPrior
from polarcore.model.colour import LUMA

WHITE = 255.0  # the level of scene white that the weights assume


@dataclass(frozen=True)
class Evidence:
    """What stays the same from round to round, with scene white at WHITE."""

    composite: np.ndarray  # I_c
    reflection: np.ndarray  # I_r
    glass: np.ndarray
    composite_valid: np.ndarray  # glass that is not clipped in I_c
    reflection_valid: np.ndarray  # the same in I_r
    labels: np.ndarray


@dataclass(frozen=True)
class Hidden:
    """The modes of the hidden variables."""

    disparity: np.ndarray  # d
    warped: np.ndarray  # w(I_r), after Eq. 14
    observed: np.ndarray  # the pixels of I_cr^o
    scale: np.ndarray  # s
    layer: np.ndarray  # I_cr
    transmission: np.ndarray  # I_cb


def recover_eye(
    composite: np.ndarray,
    reflection: np.ndarray,
    glass: np.ndarray,
    clipped: np.ndarray,
    *,
    t_b: np.ndarray,
    skin: SkinPrior,
    white: float,
    settings: PaperSettings,
) -> Layers:
    """Separate the eye I_b from the composite I_c, given the bare reflection I_r that the other view records.

    Both images are float32 (v, u, 3) linear light on the same lens grid, with scene white at `white`. The result
    holds on `glass`, the mask of the pixels inside the rim. `clipped` (2, v, u) says where each camera ran out of
    range, which the light no longer shows once it is scaled to one exposure.
    """
    unit = np.float32(WHITE / white)
    evidence = gather_evidence(composite, reflection, glass, clipped, unit, settings)
    skin = SkinPrior(skin.mean * unit, skin.covariance * unit**2)
    eye, hidden = initialise(evidence.composite, glass)
    for iteration in range(1, settings.iterations + 1):
        hidden = e_step(evidence, hidden, cv2.transform(eye, t_b) if iteration > 1 else None, settings)
        variance = noise_variance(hidden.layer, hidden.observed, settings)
        before, eye = eye, m_step(hidden.transmission, variance, t_b=t_b, skin=skin)
        if _rms(eye - before, glass) < settings.tolerance:
            break
    left_over = evidence.composite - cv2.transform(eye, t_b) - hidden.scale * hidden.warped
    spread = np.float32(LUMA @ t_b @ skin.covariance @ t_b.T @ LUMA)
    return Layers(
        eye=np.maximum(eye, 0) / unit,
        warped=hidden.warped / unit,
        scale=hidden.scale,
        disparity=hidden.disparity,
        unobserved=glass & ~hidden.observed,
        confidence=hidden.observed * spread / (spread + variance),
        iterations=iteration,
        residual=_rms(left_over, hidden.observed) / float(unit),
    )


def gather_evidence(
    composite: np.ndarray,
    reflection: np.ndarray,
    glass: np.ndarray,
    clipped: np.ndarray,
    unit: np.float32,
    settings: PaperSettings,
) -> Evidence:
    valid = glass & ~clipped
    composite, reflection = composite * unit, reflection * unit
    labels = disparity_labels(composite, reflection, glass, settings)
    return Evidence(composite, reflection, glass, valid[0], valid[1], labels)


def initialise(composite: np.ndarray, glass: np.ndarray) -> tuple[np.ndarray, Hidden]:
    """Eq. 11: no eye, a scale of 1, and all of the composite taken for observed reflection."""
    nothing = np.zeros_like(composite)
    return nothing, Hidden(
        disparity=nothing[..., :2],
        warped=nothing,
        observed=glass,
        scale=np.ones_like(composite),
        layer=composite,
        transmission=nothing,
    )


def e_step(evidence: Evidence, last: Hidden, darkened_eye: np.ndarray | None, settings: PaperSettings) -> Hidden:
    """Eq. 9, one variable after another. `darkened_eye` is T_b I_b, or None in the first round."""
    composite, glass = evidence.composite, evidence.glass
    disparity = estimate_disparity(last.layer, last.scale * evidence.reflection, glass, evidence.labels, settings)
    observed = evidence.composite_valid & (warp(evidence.reflection_valid.astype(np.float32), disparity) > 0.99)
    warped = ncc_filter(warp(evidence.reflection, disparity), last.layer, observed, settings.ncc_power)

    weight = residue_weight(warped, last.transmission) * outlier_weight(composite, last.scale * warped)
    scale = estimate_scale(composite, warped, weight * interior(observed), settings)

    layer = observed_reflection(composite, None if darkened_eye is None else last.transmission, scale * warped)
    layer = unobserved_reflection(composite, layer, observed, glass, settings.continuity)
    layer = np.clip(layer, 0, composite)  # neither layer can be negative
    return Hidden(disparity, warped, observed, scale, layer, transmission_layer(composite, layer, darkened_eye))


def _rms(image: np.ndarray, mask: np.ndarray) -> float:
    return float(np.sqrt(np.mean(image[mask] ** 2))) if mask.any() else 0.0
