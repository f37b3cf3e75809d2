"""Linear light in other primaries, as BT.709's. Codes are those of ITU-T H.273."""

from functools import cache

import numpy as np

_D65 = (0.3127, 0.3290)
_CHROMATICITIES = {
    1: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),
    6: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
CONVERTIBLE = frozenset(_CHROMATICITIES)


@cache
def to_bt709(primaries: int) -> np.ndarray:
    """The 3x3 matrix on linear RGB columns. White stays white."""
    return np.linalg.solve(_to_xyz(1), _to_xyz(primaries)).astype(np.float32)


def _to_xyz(primaries: int) -> np.ndarray:
    x, y = np.transpose([*_CHROMATICITIES[primaries], _D65])
    xyz = np.array([x, y, 1 - x - y]) / y
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
