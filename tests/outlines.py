"""How far outlines are from the truth."""

import cv2
import numpy as np


def edge_error(found: np.ndarray, truth: np.ndarray) -> float:
    """The RMS distance in pixels from outlines (..., 32, xy) to the curves through the true ones."""
    distances = []
    for points, true in zip(found.reshape(-1, 32, 2), truth.reshape(-1, 32, 2), strict=True):
        curve = (np.fft.irfft(np.fft.rfft(true, axis=0), 256, axis=0) * 8).astype(np.float32)
        distances += [cv2.pointPolygonTest(curve, point, True) for point in points.tolist()]
    return float(np.sqrt(np.mean(np.square(distances))))
