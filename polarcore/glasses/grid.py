"""The lens grid: a picture of one lens held still, on which both views and all frames line up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from polarcore.model.stacks import pixel_positions

MARGIN = 5  # pixels of rim around the glass
NEAREST_CLEAN = 1.2  # pixels inside the edge; any nearer, even a sharp camera's glass has the rim's colour
WIDEST_LENS = 256  # pixels; a wider lens is solved at this width


@dataclass(frozen=True)
class LensGrid:
    """A lens's outline in grid pixels, which are about the size of the source's."""

    outline: np.ndarray
    shape: tuple[int, int]
    softness: float = 1.5  # pixels on each side of the edge over which glass turns into rim

    @cached_property
    def edge(self) -> np.ndarray:
        """Many points on the smooth closed curve through the outline, by Fourier interpolation."""
        return (5 * np.fft.irfft(np.fft.rfft(self.outline, axis=0), 5 * len(self.outline), axis=0)).astype(np.float32)

    @cached_property
    def outward(self) -> np.ndarray:
        """The unit normal at each point of the edge."""
        along = np.roll(self.edge, -3, 0) - np.roll(self.edge, 3, 0)
        normal = along[:, ::-1] * np.array([1, -1], np.float32) / np.linalg.norm(along, axis=1, keepdims=True)
        return normal * np.sign((normal * (self.edge - self.edge.mean(0))).sum())

    def spokes(self, distances: np.ndarray) -> np.ndarray:
        """Positions (distance, edge point, xy) outside the edge by `distances`, which are in lens widths."""
        return (self.edge + self.width * distances[:, None, None] * self.outward).astype(np.float32)

    @cached_property
    def depth(self) -> np.ndarray:
        """Each pixel's distance inside the glass's edge; negative on the rim and beyond."""
        pixels = pixel_positions(self.shape)
        nearest = KDTree(self.edge).query(pixels)[1]
        return ((self.edge[nearest] - pixels) * self.outward[nearest]).sum(-1)

    @cached_property
    def outside(self) -> np.ndarray:
        """By how many pixels each lies outside the clean glass, which is free of the rim's blur."""
        return np.maximum(max(self.softness, NEAREST_CLEAN) - self.depth, 0)

    @cached_property
    def glass(self) -> np.ndarray:
        """Which pixels show glass alone."""
        return self.outside == 0

    @cached_property
    def corners(self) -> np.ndarray:
        return (np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]]) * self.shape[::-1]).astype(np.float32)

    @property
    def width(self) -> float:
        return float(np.ptp(self.outline[:, 0]))

    @cached_property
    def on_glass(self) -> np.ndarray:
        """The position of the nearest clean glass to each pixel: read there, the glass extends over the rim."""
        smooth = cv2.GaussianBlur(self.depth, (0, 0), 1, borderType=cv2.BORDER_REPLICATE)
        slope = np.stack(np.gradient(smooth)[::-1], -1)
        inward = slope / (np.linalg.norm(slope, axis=-1, keepdims=True) + 1e-6)
        return pixel_positions(self.shape) + self.outside[..., None] * inward

    def homography(self, outline: np.ndarray) -> np.ndarray:
        """The maps (..., 3, 3) from this grid to pictures in which the lens has `outline` (..., point, xy)."""
        # Linear least squares. Both outlines are centred, and a lens is too small for perspective to bias it.
        source, to_source = self._centred
        centre = outline.mean(-2, keepdims=True, dtype=float)
        target = (outline - centre).mT
        rows = np.zeros((*target.shape, 8))
        rows[..., 0, :, :3] = rows[..., 1, :, 3:6] = source
        rows[..., 6:] = -target[..., None] * source[:, :2]
        system = rows.reshape(*outline.shape[:-2], -1, 8)
        mapping = np.ones((*outline.shape[:-2], 9))
        mapping[..., :8, None] = np.linalg.solve(system.mT @ system, system.mT @ target.reshape(*system.shape[:-1], 1))
        mapping = mapping.reshape(*outline.shape[:-2], 3, 3)
        mapping[..., :2, :] += centre.mT * mapping[..., 2:, :]
        return mapping @ to_source

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The outline as homogeneous points about its centre, in lens widths, and the map that takes it there."""
        x, y = self.outline.mean(0)
        mapping = np.array([[1, 0, -x], [0, 1, -y], [0, 0, self.width]]) / self.width
        return np.column_stack([self.outline, np.ones(len(self.outline))]) @ mapping.T, mapping


def fit_grids(outlines: np.ndarray) -> tuple[LensGrid, LensGrid]:
    """Grids of one shape for both lenses, from their mean upright form in `outlines` (sample, lens, point, xy)."""
    points = outlines[..., 0].astype(np.float64) + 1j * outlines[..., 1]
    centres = points.mean(-1, keepdims=True)
    across = centres[:, 1:] - centres[:, :1]
    upright = ((points - centres) / across).mean(0) * np.median(np.abs(across))
    forms = np.stack([upright.real, upright.imag], -1)
    forms *= min(1, WIDEST_LENS / np.ptp(forms[..., 0], axis=1).max())
    extent = np.ptp(forms, axis=1).max(0)
    size = 2 * np.ceil(extent / 2 + MARGIN).astype(int)
    forms += (size - 1) / 2 - (forms.min(1, keepdims=True) + forms.max(1, keepdims=True)) / 2
    shape = int(size[1]), int(size[0])
    return LensGrid(forms[0], shape), LensGrid(forms[1], shape)
