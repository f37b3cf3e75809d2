"""Image operations that several equations share."""

import cv2
import numpy as np

from polarcore.model.colour import LUMA


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.transform(image, LUMA[None])


def gradient(image: np.ndarray) -> np.ndarray:
    """Central differences along x and y, stacked on a new first axis."""
    return np.stack([cv2.Sobel(image, cv2.CV_32F, dx, 1 - dx, ksize=3, scale=0.125) for dx in (1, 0)])


def interior(mask: np.ndarray) -> np.ndarray:
    """The pixels of a mask whose gradient reads nothing outside it."""
    return cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def importance(gradients: np.ndarray) -> np.ndarray:
    """u of Eq. 13 and 16."""
    return np.log1p(gradients[0] ** 2 + gradients[1] ** 2)


def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """C of Eq. 14 and 16: the normalised cross correlation of two grey images' 5x5 patches."""
    mean_a, mean_b = _patch_mean(a), _patch_mean(b)
    variance_a, variance_b = np.abs(_patch_mean(a * a) - mean_a**2), np.abs(_patch_mean(b * b) - mean_b**2)
    # The constant keeps flat patches, whose correlation is all noise, near 0.
    return np.clip((_patch_mean(a * b) - mean_a * mean_b) / np.sqrt(variance_a * variance_b + 0.01), -1, 1)


def _patch_mean(image: np.ndarray) -> np.ndarray:
    return cv2.blur(image, (5, 5))


def cell_sums(image: np.ndarray, cell: int) -> np.ndarray:
    """Sums over square cells; those on the right and bottom edges may be partly empty."""
    rows, columns = image.shape[:2]
    padded = cv2.copyMakeBorder(image, 0, -rows % cell, 0, -columns % cell, cv2.BORDER_CONSTANT, value=0)
    return cv2.resize(padded, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA) * cell**2


def from_cells(values: np.ndarray, cell: int, shape: tuple[int, ...]) -> np.ndarray:
    """A value for every pixel, interpolated between the cells' centres."""
    return cv2.resize(values.astype(np.float32), None, fx=cell, fy=cell)[: shape[0], : shape[1]]


def neighbours(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair p < q of 4-connected pixels within a mask, as indices into `image[mask]`."""
    index = np.cumsum(mask).reshape(mask.shape) - 1
    across, down = mask[:, :-1] & mask[:, 1:], mask[:-1] & mask[1:]
    return (
        np.concatenate([index[:, :-1][across], index[:-1][down]]),
        np.concatenate([index[:, 1:][across], index[1:][down]]),
    )
