"""OpenCV's operations on every picture of a float32 stack."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

# Numba's full fastmath divides approximately in vectorised loops only. Whether those run depends on where arrays
# happen to lie in memory, so results would differ from run to run.
REPEATABLE_FASTMATH = {"nnan", "ninf", "nsz"}


def _each_plane(
    operation: Callable[[np.ndarray, np.ndarray], object], stack: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    out = np.empty((*stack.shape[:-2], *shape), np.float32)
    # OpenCV would silently leave an output of another type unwritten.
    planes = stack.astype(np.float32, copy=False).reshape(-1, *stack.shape[-2:])
    for plane, result in zip(planes, out.reshape(-1, *shape), strict=True):
        operation(plane, result)
    return out


def blurred(stack: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur over the last two axes."""
    size = 2 * int(2 * sigma) + 1
    return _each_plane(lambda plane, out: cv2.GaussianBlur(plane, (size, size), sigma, out), stack, stack.shape[-2:])


def halved(stack: np.ndarray) -> np.ndarray:
    """The next level of a Gaussian pyramid, over the last two axes."""
    return _each_plane(cv2.pyrDown, stack, ((stack.shape[-2] + 1) // 2, (stack.shape[-1] + 1) // 2))


def doubled(stack: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Back from `halved` to the last two axes of `shape`."""
    return _each_plane(lambda plane, out: cv2.pyrUp(plane, out, (shape[-1], shape[-2])), stack, shape[-2:])


def resized(stack: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Pictures (frame, y, x) or (frame, y, x, channel) at another size, averaged where that is much smaller."""
    how = cv2.INTER_AREA if 2 * shape[1] <= stack.shape[2] else cv2.INTER_LINEAR
    out = np.empty((len(stack), shape[0], shape[1], *stack.shape[3:]), np.float32)
    for picture, result in zip(stack.astype(np.float32, copy=False), out, strict=True):
        cv2.resize(picture, (shape[1], shape[0]), result, interpolation=how)
    return out


@cache
def pixel_positions(shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's own (x, y)."""
    return np.ascontiguousarray(np.indices(shape, np.float32)[::-1].transpose(1, 2, 0))


def read_at(picture: np.ndarray, where: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A picture at the positions `where` (y, x, xy), its border repeated outward."""
    return cv2.remap(picture, where, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
