"""Sec. 5.3 and 5.4: the reflection and transmission layers (Eq. 19 to 23).

Sigma_c, Sigma_cr and Sigma_cb are taken as equal at each pixel, so two Gaussian terms meet halfway.
"""

import numpy as np

from polarcore.methods.paper.images import gradient, grey, interior, neighbours
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.paper.solvers import minimise_quadratic

EDGE_NOISE = 0.3  # pixels by which the warp may be off
GUESS_NOISE = 0.2  # error of the unobserved reflection, as a share of itself


def observed_reflection(composite: np.ndarray, transmission: np.ndarray | None, scaled: np.ndarray) -> np.ndarray:
    """I_cr^o: the minimum of Eq. 21's first sum and Eq. 22. Before there is a transmission layer, of Eq. 22 alone."""
    return scaled if transmission is None else (scaled + composite - transmission) / 2


def unobserved_reflection(
    composite: np.ndarray, layer: np.ndarray, observed: np.ndarray, glass: np.ndarray, continuity: float
) -> np.ndarray:
    """`layer` with I_cr^N filled in: the minimum of Eq. 20 and Eq. 21's second sum, with I_cr^o held."""
    unknown = ~observed[glass]
    p, q = neighbours(glass)
    touching = unknown[p] | unknown[q]
    p, q = p[touching], q[touching]
    colours, values = composite[glass], layer[glass]
    steps = colours[p] - colours[q]
    ties = 1 + continuity_weights(steps, layer, observed, continuity)
    # |step - difference|^2 + lambda |difference|^2 is least at a difference of step / (1 + lambda).
    values[unknown] = _integrate(values, unknown, p, q, steps / ties[:, None], ties)
    layer = layer.copy()
    layer[glass] = values
    return layer


def continuity_weights(steps: np.ndarray, layer: np.ndarray, observed: np.ndarray, continuity: float) -> np.ndarray:
    """lambda_S of Eq. 20 for each pair: less across the composite's edges, and less where the glare is rough."""
    edges = (gradient(grey(layer)) ** 2).sum(axis=0)[interior(observed)]
    roughness = 0.01 + edges.sum() / max(len(edges), 1)
    return continuity / (roughness * (1 + (steps**2).sum(axis=1)))


def _integrate(
    values: np.ndarray, unknown: np.ndarray, p: np.ndarray, q: np.ndarray, differences: np.ndarray, ties: np.ndarray
) -> np.ndarray:
    """The unknown values that bring values[p] - values[q] nearest to `differences`, by weighted least squares."""
    # The slight stiffness settles, at no reflection, a region that touches nothing known.
    stiffness, pull = np.full(len(values), 1e-6), np.zeros(values.shape)
    for here, there, sign in ((p, q, 1), (q, p, -1)):
        held = ties * ~unknown[there]
        np.add.at(stiffness, here, held)
        np.add.at(pull, here, sign * ties[:, None] * differences + held[:, None] * values[there])
    free = unknown[p] & unknown[q]
    index = np.cumsum(unknown) - 1
    return minimise_quadratic(stiffness[unknown], pull[unknown], index[p[free]], index[q[free]], ties[free])


def transmission_layer(composite: np.ndarray, layer: np.ndarray, darkened_eye: np.ndarray | None) -> np.ndarray:
    """Eq. 23: I_cb, between I_c - I_cr and T_b I_b. Before there is an eye, the former."""
    return composite - layer if darkened_eye is None else (composite - layer + darkened_eye) / 2


def noise_variance(layer: np.ndarray, observed: np.ndarray, settings: PaperSettings) -> np.ndarray:
    """The variance of each noise term, (v, u). It grows with the glare that was taken away, and with its edges."""
    glare = grey(layer)
    measured = (settings.glare_noise * glare) ** 2 + EDGE_NOISE**2 * (gradient(glare) ** 2).sum(axis=0)
    return settings.noise**2 + np.where(observed, measured, (GUESS_NOISE * glare) ** 2)
