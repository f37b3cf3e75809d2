"""Sec. 5.1: the warp that brings the other view's reflection onto the composite (Eq. 6 and 12 to 14)."""

import itertools

import cv2
import numba
import numpy as np

from polarcore.methods.paper.images import (
    cell_sums,
    correlation,
    from_cells,
    gradient,
    grey,
    importance,
    interior,
    neighbours,
)
from polarcore.methods.paper.settings import PaperSettings
from polarcore.methods.paper.solvers import minimise_potts
from polarcore.model.stacks import REPEATABLE_FASTMATH

CELL = 4  # pixels along the side of a node of the graph
VERTICAL_SEARCH = 0.06  # of the lens's width


def disparity_labels(
    target: np.ndarray, reflection: np.ndarray, glass: np.ndarray, settings: PaperSettings
) -> np.ndarray:
    """The (x, y) shifts for the graph cut to choose from: those around the one that suits the whole lens best."""
    width = glass.any(axis=0).sum()
    shifts = _shifts(round(settings.search * width), round(VERTICAL_SEARCH * width))
    costs = data_cost(target, reflection, glass, shifts, cell=max(glass.shape)).ravel()
    best = shifts[costs.argmin() if costs.min() < 0 else 0]
    return best + _shifts(settings.label_reach, 1)


def _shifts(reach_x: int, reach_y: int) -> np.ndarray:
    """Every shift within reach, smallest first."""
    shifts = np.mgrid[-reach_x : reach_x + 1, -reach_y : reach_y + 1].reshape(2, -1).T
    return shifts[np.argsort((shifts**2).sum(axis=1), kind="stable")]


def estimate_disparity(
    target: np.ndarray, reflection: np.ndarray, glass: np.ndarray, labels: np.ndarray, settings: PaperSettings
) -> np.ndarray:
    """Eq. 12: the disparity d, (v, u, 2), that matches I_r to the reflection layer `target`, by graph cut."""
    costs = data_cost(target, reflection, glass, labels, CELL)
    nodes = cell_sums(glass.astype(np.float32), CELL) > 0
    p, q = neighbours(nodes)
    colours = cell_sums(target, CELL)[nodes] / CELL**2
    chosen = minimise_potts(costs[:, nodes], p, q, potts_weights(colours[p], colours[q], settings.potts * CELL))
    cells = np.empty((*nodes.shape, 2), np.float32)
    cells[:] = labels[0]
    cells[nodes] = labels[chosen]
    return from_cells(cells, CELL, glass.shape)


def data_cost(
    target: np.ndarray, reflection: np.ndarray, glass: np.ndarray, shifts: np.ndarray, cell: int
) -> np.ndarray:
    """Eq. 13 for each shift and cell, on the size of the gradient error and less the cost of matching nothing.

    So a flat patch, or one that leaves the glass, costs 0, and only a true match costs less.
    """
    usable = interior(glass).astype(np.float32)
    wanted, offered = gradient(grey(target)), gradient(grey(reflection))
    unmatched = np.sqrt(1 + (wanted**2).sum(axis=0))
    return _data_cost(wanted, offered, unmatched, usable, importance(offered) * usable, shifts, cell)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH)
def _data_cost(
    wanted: np.ndarray,
    offered: np.ndarray,
    unmatched: np.ndarray,
    usable: np.ndarray,
    weight: np.ndarray,
    shifts: np.ndarray,
    cell: int,
) -> np.ndarray:
    rows, columns = usable.shape
    costs = np.zeros((len(shifts), (rows - 1) // cell + 1, (columns - 1) // cell + 1))
    for label, (dx, dy) in enumerate(shifts):
        by_column = np.zeros((costs.shape[1], columns), np.float32)
        for y in range(max(0, -dy), min(rows, rows - dy)):
            for step in range(columns - abs(dx)):
                # Unsigned indices let the loop vectorise.
                x, to = np.uint64(step + max(0, -dx)), np.uint64(step + max(0, dx))
                across, down = offered[0, y + dy, to] - wanted[0, y, x], offered[1, y + dy, to] - wanted[1, y, x]
                error = np.sqrt(np.float32(1) + across * across + down * down)
                by_column[y // cell, x] += usable[y, x] * weight[y + dy, to] * (error - unmatched[y, x])
        for row, column in np.ndindex(costs.shape[1:]):
            costs[label, row, column] = by_column[row, column * cell : (column + 1) * cell].sum()
    return costs


def potts_weights(colour_p: np.ndarray, colour_q: np.ndarray, potts: float) -> np.ndarray:
    """E_R of Eq. 12: a change of label costs `potts` in flat places and half of that across a strong edge."""
    contrast = ((colour_p - colour_q) ** 2).sum(axis=1)
    return potts * (1 + np.exp(-contrast / (2 * contrast.sum() / max(len(contrast), 1) + 1e-6))) / 2


def warp(image: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """Eq. 6: w(I)(p) = I(p + d(p)), and 0 beyond the image."""
    return cv2.remap(image, disparity, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)


def ncc_filter(warped: np.ndarray, target: np.ndarray, observed: np.ndarray, power: float) -> np.ndarray:
    """Eq. 14: each pixel becomes a mean of its 3x3 neighbours, weighted by their patches' match to the target."""
    rows, columns = observed.shape
    target = grey(target)
    padded, padded_grey, seen = (
        cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        for image in (warped, grey(warped), observed.astype(np.float32))
    )
    # The pixel's own small weight decides where no patch matches.
    weights = np.full(observed.shape, 1e-3, np.float32)
    total = warped * weights[..., None]
    for dy, dx in itertools.product(range(3), repeat=2):
        q = np.s_[dy : dy + rows, dx : dx + columns]
        weight = np.maximum(correlation(padded_grey[q], target), 0) ** power * seen[q]
        total += weight[..., None] * padded[q]
        weights += weight
    return total / weights[..., None]
