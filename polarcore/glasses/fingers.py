"""Which pixels of a lens a finger hides, in frames where the tracker has seen something cross the rim."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import binary_opening

from polarcore.glasses.cover import replaced, spots_across
from polarcore.glasses.grid import LensGrid
from polarcore.glasses.picture import SHADOW
from polarcore.model.stacks import pixel_positions, read_at

BORDER = 0.12  # lens widths that are read around the grid
RIM_WIDTH = 0.06  # lens widths
SHADING = 0.25  # by how much a finger's tone may differ along it
MARGIN = 0.025  # lens widths around a finger that are left with it, for its dark edge and its blur


class Cover(NamedTuple):
    mask: np.ndarray  # bool (v, u)
    behind: np.ndarray  # (v, u, rgb): the light that the lens shows in clear frames nearby


def wider_grid(grid: LensGrid) -> np.ndarray:
    """The positions (y, x, xy), on the grid, of the pictures that `outline_covers` takes."""
    border = _border(grid)
    return pixel_positions((grid.shape[0] + 2 * border, grid.shape[1] + 2 * border)) - border


def outline_covers(grid: LensGrid, covered: Sequence[np.ndarray], clear: Sequence[np.ndarray]) -> list[Cover]:
    """The cover in each of some consecutive pictures of light, given `clear` ones from around that time."""
    border = _border(grid)
    within = np.s_[border:-border, border:-border]
    if not clear:
        return [Cover(np.ones(grid.shape, bool), light[within]) for light in covered]
    behind = np.median(clear, axis=0)
    usual, *tones = (cv2.GaussianBlur(np.sqrt(light + np.float32(SHADOW)), (0, 0), 0.7) for light in (behind, *covered))
    spots = grid.spokes(spots_across(RIM_WIDTH)) + border
    profiles = [read_at(tone, spots) for tone in tones]
    crossings = [binary_opening(replaced(profile, read_at(usual, spots)), np.ones(4)) for profile in profiles]
    covers = []
    for k, tone in enumerate(tones):
        # A finger that only just reaches the lens has the colour that it shows in the frames beside this one.
        near = [j for j in np.argsort(np.abs(np.arange(len(tones)) - k), kind="stable")[:5] if crossings[j].any()]
        mask = np.zeros(tone.shape[:2], np.uint8)
        if near:
            colour = np.median(profiles[near[0]][:, crossings[near[0]]], axis=(0, 1))
            mask = _grow(tone, usual, colour, spots[:2, np.any([crossings[j] for j in near], axis=0)])
        side = 2 * round(MARGIN * grid.width) + 1
        mask = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
        covers.append(Cover(mask[within] > 0, behind[within]))
    return covers


def _border(grid: LensGrid) -> int:
    return int(np.ceil(BORDER * grid.width))


def _grow(tone: np.ndarray, usual: np.ndarray, colour: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The hulls of the regions at the seeds that are more like a shade of the cover's colour than like the lens."""
    shade = (tone @ colour / (colour @ colour)).clip(1 - SHADING, 1 + SHADING)[..., None]
    from_cover = np.abs(tone - shade * colour).mean(axis=-1) + 0.25 * np.abs(shade[..., 0] - 1) * colour.mean()
    alike = (from_cover < np.abs(tone - usual).mean(axis=-1)) & (from_cover < 0.12 * colour.mean())
    labels = cv2.connectedComponents(cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))))[1]
    x, y = np.rint(seeds).astype(int).reshape(-1, 2).T
    mask = np.zeros(labels.shape, np.uint8)
    for label in np.setdiff1d(labels[y, x], [0]):
        cv2.fillConvexPoly(mask, cv2.convexHull(cv2.findNonZero((labels == label).view(np.uint8))), (1,))
    return mask
