"""The lens grid: a picture of one lens held still, on which both views and all frames line up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

MARGIN = 0.16  # of the lens's width: the rim, and a band of the face beyond it
WIDEST_LENS = 256  # pixels; a wider lens is solved at this width


@dataclass(frozen=True)
class LensGrid:
    """A lens's outline in grid pixels, which are about the size of the source's."""

    outline: np.ndarray
    shape: tuple[int, int]

    @cached_property
    def depth(self) -> np.ndarray:
        """Each pixel's distance inside the glass's edge; negative on the rim and beyond."""
        steps = np.arange(len(self.outline) + 1)
        curve = CubicSpline(steps, np.vstack([self.outline, self.outline[:1]]), bc_type="periodic")
        edge = curve(np.linspace(0, steps[-1], 160, endpoint=False)).astype(np.float32)
        rows, columns = self.shape
        distances = [cv2.pointPolygonTest(edge, (x, y), True) for y in range(rows) for x in range(columns)]
        return np.array(distances, np.float32).reshape(self.shape)

    def homographies(self, outlines: np.ndarray) -> np.ndarray:
        """The maps from this grid to pictures in which the lens has `outlines` (frame, point, xy)."""
        return np.array([cv2.findHomography(self.outline, outline.astype(np.float64))[0] for outline in outlines])

    def sample(self, image: np.ndarray, homography: np.ndarray) -> np.ndarray:
        """The part of a picture that this grid covers."""
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, homography, self.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def fit_grids(outlines: np.ndarray) -> tuple[LensGrid, LensGrid]:
    """Grids of one shape for both lenses, from their mean upright form in `outlines` (sample, lens, point, xy)."""
    points = outlines[..., 0].astype(np.float64) + 1j * outlines[..., 1]
    centres = points.mean(-1, keepdims=True)
    across = centres[:, 1:] - centres[:, :1]
    upright = ((points - centres) / across).mean(0) * np.median(np.abs(across))
    forms = np.stack([upright.real, upright.imag], -1)
    forms *= min(1, WIDEST_LENS / np.ptp(forms[..., 0], axis=1).max())
    extent = np.ptp(forms, axis=1).max(0)
    # A multiple of eight halves exactly in the image pyramids.
    size = np.ceil((extent + 2 * MARGIN * extent[0]) / 8).astype(int) * 8
    forms += (size - 1) / 2 - (forms.min(1, keepdims=True) + forms.max(1, keepdims=True)) / 2
    shape = int(size[1]), int(size[0])
    return LensGrid(forms[0], shape), LensGrid(forms[1], shape)
