"""Sec. 5.2: the scale of the reflection, for each pixel and channel (Eq. 15 to 18)."""

import numpy as np

from polarcore.methods.paper.images import cell_sums, correlation, from_cells, gradient, grey, importance, neighbours
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.paper.solvers import minimise_quadratic

CELL = 8  # pixels between the nodes that the scale is solved on
PULL_TO_ONE = 20.0  # for each node; decides the scale where the reflection has no edges
OUTLIER = 10.0  # squared gradient error beyond which a pixel starts to count for less
LIMITS = (0.25, 4.0)


def estimate_scale(
    composite: np.ndarray, warped: np.ndarray, weight: np.ndarray, settings: PaperSettings
) -> np.ndarray:
    """Eq. 15: the scale s, (v, u, 3), under which the warped reflection best explains the composite's gradients."""
    stiffness, pull = scale_data_term(composite, warped, weight)
    p, q, ties = scale_regulariser(cell_sums(warped, CELL) / CELL**2, settings)
    scale = minimise_quadratic(stiffness.ravel() + PULL_TO_ONE, pull.ravel() + PULL_TO_ONE, p, q, ties)
    return from_cells(scale.reshape(pull.shape).clip(*LIMITS), CELL, weight.shape)


def residue_weight(warped: np.ndarray, transmission: np.ndarray) -> np.ndarray:
    """v of Eq. 16: high on the reflection's edges, and higher where the transmission layer still resembles it."""
    reflection = grey(warped)
    likeness = 1 + correlation(reflection, grey(transmission))
    return importance(gradient(reflection)) * likeness / max(likeness.max(), 1e-6)


def outlier_weight(composite: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """Not in the paper: discounts the edges that the last scale left unexplained, which are mostly the eye's own."""
    error = (gradient(composite - scaled) ** 2).sum(axis=0) @ np.ones(3, np.float32)
    return 1 / np.sqrt(1 + error / OUTLIER)


def scale_data_term(composite: np.ndarray, warped: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """E_D of Eq. 16, as the a and b of a s^2 - 2 b s for each node and channel."""
    edges = gradient(warped)
    weighted = weight[..., None] * edges
    return cell_sums((weighted * edges).sum(axis=0), CELL), cell_sums(
        (weighted * gradient(composite)).sum(axis=0), CELL
    )


def scale_regulariser(colours: np.ndarray, settings: PaperSettings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """E_R of Eq. 17, as pairs of unknowns (node by node, channels together) and the weight that ties each pair."""
    p, q = neighbours(np.ones(colours.shape[:2], bool))
    colours = colours.reshape(-1, 3)
    likeness = adaptive_kernel(colours[p], colours[q], settings.scale_sigma)
    red = 3 * np.arange(len(colours))
    return (
        np.concatenate([3 * p, 3 * p + 1, 3 * p + 2, red, red, red + 1]),
        np.concatenate([3 * q, 3 * q + 1, 3 * q + 2, red + 1, red + 2, red + 2]),
        settings.scale_smoothness
        * np.concatenate([np.tile(likeness, 3), np.full(3 * len(red), settings.scale_coupling)]),
    )


def adaptive_kernel(colour_p: np.ndarray, colour_q: np.ndarray, sigma: float) -> np.ndarray:
    """F of Eq. 18."""
    return np.exp(-((colour_p - colour_q) ** 2).sum(axis=1) / (2 * sigma**2))
