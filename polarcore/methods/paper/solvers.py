"""The two minimisers behind the E-step. This is the only module that imports PyMaxflow."""

import maxflow
import numpy as np
from scipy.linalg import solveh_banded


def minimise_potts(costs: np.ndarray, p: np.ndarray, q: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Labels that lower sum costs[label, node] + sum weights [label(p) != label(q)]: one sweep of alpha expansion."""
    order = np.argsort(costs.sum(axis=1), kind="stable")
    labels = np.full(costs.shape[1], order[0])
    nodes = np.arange(len(labels))
    for alpha in order[1:]:
        extra = costs[alpha] - costs[labels, nodes]
        if (extra < 0).any():
            labels[_expansion(labels, alpha, extra, p, q, weights)] = alpha
    return labels


def _expansion(
    labels: np.ndarray, alpha: int, extra: np.ndarray, p: np.ndarray, q: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Which nodes take label alpha, at `extra` data cost each, in the best such move (Kolmogorov and Zabih's graph)."""
    both_stay = weights * (labels[p] != labels[q])
    q_moves, p_moves = weights * (labels[p] != alpha), weights * (labels[q] != alpha)
    extra = extra + np.bincount(p, p_moves - both_stay, len(labels)) - np.bincount(q, p_moves, len(labels))
    graph = maxflow.Graph[float](len(labels), len(p))
    nodes = graph.add_nodes(len(labels))
    graph.add_edges(p, q, q_moves + p_moves - both_stay, np.zeros(len(p)))
    graph.add_grid_tedges(nodes, np.maximum(extra, 0), np.maximum(-extra, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def minimise_quadratic(
    stiffness: np.ndarray, pull: np.ndarray, p: np.ndarray, q: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The x that minimises sum (stiffness x^2 - 2 pull x) + sum weights (x[p] - x[q])^2, for distinct pairs p < q.

    `pull` may have several columns. Unknowns in scan order make the system banded.
    """
    count = len(stiffness)
    bands = np.zeros((int((q - p).max(initial=0)) + 1, count), order="F")
    bands[0] = stiffness + np.bincount(p, weights, count) + np.bincount(q, weights, count)
    bands[q - p, p] = -weights
    return solveh_banded(bands, pull, overwrite_ab=True, lower=True, check_finite=False)
