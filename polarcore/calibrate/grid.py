"""Settling a rough grid on a chart's patches, and checking that it lies on them.

A grid is a homography from (column, row), with the first patch's centre at 0, to the picture's pixels.
"""

import cv2
import numpy as np

CENTRES = np.array([(column, row) for row, column in np.ndindex(4, 6)], np.float32)
CELL = 24
"""Pixels from one patch to the next, once the chart is straightened."""
SNUG, READ = 0.7, 0.4
"""Sides of squares, in cells: one that just fits in a patch, and the one that is read."""
MOST_UNEVEN = 1
"""Patches that may hold an edge, as that of a highlight."""


def fit_grid(centres: np.ndarray) -> np.ndarray | None:
    return cv2.findHomography(CENTRES, centres.astype(np.float32))[0]


def squares(grid: np.ndarray) -> np.ndarray:
    """The corners (24, 4, xy) of what is read of each patch."""
    return cv2.perspectiveTransform(CENTRES[:, None] + READ / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]), grid)


def settle(image: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Move each square to the most even place nearby, and fit the grid to those that agree."""
    for reach in (CELL // 2, CELL // 3, CELL // 4):
        unevenness = _unevenness(_straightened(image, grid), SNUG)
        found = []
        for x, y in _places():
            around = unevenness[y - reach : y + reach + 1, x - reach : x + reach + 1]
            even = np.argwhere(around <= around.min() + 0.1 * (np.median(around) - around.min()))
            found.append(np.median(even, axis=0)[::-1] - reach)
        step = cv2.findHomography(CENTRES, (CENTRES + np.array(found) / CELL).astype(np.float32), cv2.RANSAC, 0.12)[0]
        if step is None:
            break
        grid = grid @ step
    return grid


def lies_on_patches(image: np.ndarray, grid: np.ndarray) -> bool:
    """Whether the squares, with a margin, are inside the picture and far more even than those that span two patches."""
    corners = squares(grid)
    if not ((corners >= 0) & (corners < image.shape[1::-1])).all():
        return False
    unevenness = _unevenness(_straightened(image, grid), READ + 0.1)
    x, y = _places().T
    between = np.median([unevenness[y, x + CELL // 2], unevenness[y + CELL // 2, x]])
    return bool((unevenness[y, x] > 0.3 * between).sum() <= MOST_UNEVEN)


def _places() -> np.ndarray:
    return (CELL * (CENTRES + 1)).astype(int)


def _straightened(image: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The chart, with half a patch around it. It is sampled finely and then shrunk, which averages noise away."""
    fine = 3 * CELL
    to_grid = np.array([[1 / fine, 0, -1 - 1 / fine], [0, 1 / fine, -1 - 1 / fine], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpPerspective(
        image, grid @ to_grid, (7 * fine, 5 * fine), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.GaussianBlur(cv2.resize(large, (7 * CELL, 5 * CELL), interpolation=cv2.INTER_AREA), (0, 0), 1)


def _unevenness(image: np.ndarray, side: float) -> np.ndarray:
    """The standard deviation in a square around each pixel."""
    size = (round(side * CELL) | 1,) * 2
    return np.sqrt((cv2.blur(image**2, size) - cv2.blur(image, size) ** 2).sum(axis=2).clip(0))
