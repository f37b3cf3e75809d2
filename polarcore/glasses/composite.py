"""Putting a recovered eye back behind its rim."""

import cv2
import numba
import numpy as np

from polarcore.glasses.grid import LensGrid
from polarcore.model.colour import Curve, interpolate
from polarcore.model.stacks import read_at

RIM_DEPTH = 2.0  # pixels outside the edge at which the rim is free of the glass's blur
EDGE_WIDTH = 1.3  # pixels on each side of the edge over which glass turns into rim
SMEAR = 0.3  # how far glass is smeared over the rim, as a share of its movement in a frame: about half the shutter
WIDEST_SMEAR = 2.0  # pixels; a thin rim has no more to give


class LensPainter:
    """Paints one lens into the delivered pictures of one view."""

    def __init__(self, grid: LensGrid, curve: Curve, *, rim_mixture: bool = True) -> None:
        self._grid, self._curve, self._rim_mixture = grid, curve, rim_mixture
        self._on_rim = grid.moved_to(np.minimum(grid.depth, -RIM_DEPTH))
        self._along_rim = np.nonzero(np.abs(grid.depth + RIM_DEPTH) < 0.1)
        self._corners = (np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]]) * grid.shape[::-1]).astype(np.float32)

    def paint(
        self,
        patch: np.ndarray,
        eye: np.ndarray,
        homography: np.ndarray,
        *,
        shift: np.ndarray,
        speed: np.ndarray,
        strength: float,
    ) -> None:
        """Replace the glass in a uint8 RGBA `patch` by `eye`, which is delivered light on the grid, moved by `shift`.

        A pixel on the edge is part rim and part glass, the more so at `speed` (pixels a frame). Feathering would keep
        some of its old glass, as a ring, so it is mixed anew from the rim beside it and the new eye.
        """
        x, y, width, height = cv2.boundingRect(cv2.perspectiveTransform(self._corners, homography))
        region = patch[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if not region.size:
            return
        to_region, size = _translation(-max(x, 0), -max(y, 0)) @ homography, region.shape[1::-1]
        rim = read_at(patch, cv2.perspectiveTransform(self._on_rim, homography))
        smear = np.minimum(np.abs(self._grid.inward @ (SMEAR * speed).astype(np.float32)), WIDEST_SMEAR)
        repeated = cv2.BORDER_REPLICATE
        _mix(
            region,
            cv2.warpPerspective(
                eye, to_region @ _translation(*shift), size, flags=cv2.INTER_CUBIC, borderMode=repeated
            ),
            cv2.warpPerspective(rim, to_region, size, borderMode=repeated),
            np.median(rim[self._along_rim], 0),
            cv2.warpPerspective(self._grid.depth, to_region, size, borderValue=[-99]),
            cv2.warpPerspective(smear, to_region, size),
            (self._curve.samples, self._curve.codes),
            strength,
            self._rim_mixture,
        )


def _translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


@numba.njit(cache=True, inline="always")
def _step(position: float) -> float:
    """Rises smoothly from 0 at -1 to 1 at 1."""
    at = min(max(position, -1), 1)
    return 0.5 + 0.75 * at - 0.25 * at**3


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _mix(
    region: np.ndarray,
    eye: np.ndarray,
    rim: np.ndarray,
    usual_rim: np.ndarray,
    depth: np.ndarray,
    smear: np.ndarray,
    curve: tuple[np.ndarray, np.ndarray],
    strength: float,
    rim_mixture: bool,
) -> None:
    lights, codes = curve
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            inside, moved = depth[y, x], smear[y, x]
            if inside < -RIM_DEPTH - 1 - moved:
                continue
            glass, new = 1.0, _step(inside - 1)
            if rim_mixture:
                glass, new = (
                    _step(inside / np.sqrt(EDGE_WIDTH**2 + 2 * moved**2)),
                    _step(2 * (inside + RIM_DEPTH + moved)),
                )
            for channel in range(3):
                light = eye[y, x, channel]
                if glass < 1:
                    # In motion even the rim beside the edge has glass smeared over it.
                    beside = rim[y, x, channel] + _step(2 * moved - 1.5) * (usual_rim[channel] - rim[y, x, channel])
                    light += np.float32(1 - glass) * (interpolate(lights, np.float32(beside / 255)) - light)
                code = np.float32(255) * interpolate(codes, np.sqrt(max(light, np.float32(0))))
                old = np.float32(region[y, x, channel])
                region[y, x, channel] = np.int32(old + np.float32(strength * new) * (code - old) + np.float32(0.5))
            region[y, x, 3] = 255
