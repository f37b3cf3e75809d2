"""How much of the face's light reaches the camera through a lens, judged by the skin on both sides of the rim.

A lens dims the face twice: light passes it on the way in, which is the shade, and on the way out, which is T_b. A
chart, lit directly, shows only the second. The shade is a level and a slope, too stiff to flatten an eye socket.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from polarcore.glasses.grid import LensGrid
from polarcore.model.colour import LUMA
from polarcore.model.stacks import pixel_positions

NOMINAL_T_B = 0.66
CLEAR_OF_RIM = 4.0  # pixels inside the glass, from where the reflection is well removed
INSIDE = np.linspace(-0.07, 0, 7)  # lens widths from there
OUTSIDE = np.arange(0.02, 0.27, 0.01)  # lens widths from the glass's edge
STEEPEST = 3.0  # change of log light in a lens width that is carried on across the rim
SHADOW_SLOPE = 1.2  # from which skin that brightens away from the rim is taken to lie in its shadow
PALER_UNDER_EYE = np.array([-0.06, -0.012, 0.02])  # log colour of the skin under an eye, against the cheek's
ALIKE_SPOKES = 12  # neighbours that err together
LEVEL_ERROR = 0.08  # of the measured log level
SHADES = np.array([[0.2, 0, 0.01], [0.7, np.log(0.58), 0.11], [0.1, np.log(0.7), 0.45]])
"""Rows of (share, mean, spread) of the log shade: none; a lens that passes 40% of most of the light; any other."""
T_B_SPREAD = 0.045
SLOPE, SLOPE_SPREAD = -0.04, 0.03  # from a lens's middle to its lower edge, since light gets in over the top
SIDE_SPREAD = 0.025  # by which one lens is brighter than their mean
HUE_TRUST = 0.55, 0.4  # share of a measured hue that is believed, without a chart and with one


class Shade(NamedTuple):
    level: np.ndarray  # (lens, rgb)
    slope: float

    def across(self, grid: LensGrid) -> np.ndarray:
        """(v, u, 1): the shade against its level."""
        return np.exp(self.slope * _height(grid, pixel_positions(grid.shape)))[..., None].astype(np.float32)


def inside_spokes(grid: LensGrid) -> np.ndarray:
    return INSIDE - CLEAR_OF_RIM / grid.width


def compare_across_rim(grid: LensGrid, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each spoke, the log ratio (rgb) of the skin in and beside the glass, its variance, and the spoke's height.

    `inside` and `outside` are mean light (distance, spoke, rgb) at `inside_spokes` and `OUTSIDE`.
    """
    inside, outside = (
        np.log(gaussian_filter1d(light, 1, axis=1, mode="wrap").clip(1e-4)).transpose(1, 2, 0)
        for light in (inside, outside)
    )
    on_cheek = grid.outward[:, 1] > 0.6
    cheek = np.median(outside[on_cheek, :, 10:20], (0, 2))
    under, slope_in, rough_in = _fit_lines(inside, INSIDE)
    (over, slope_out, rough_out), distance = _first_skin(outside, cheek)
    gap, slope_in, slope_out = distance - inside_spokes(grid).mean(), slope_in @ LUMA, slope_out @ LUMA
    # The skin brightens from the socket to the cheek and then levels off, so the outer slope is the better guide.
    carried = gap * (0.3 * slope_in.clip(-STEEPEST, STEEPEST) + 0.7 * slope_out.clip(-STEEPEST, SHADOW_SLOPE))
    ratio = under - over + carried[:, None] - PALER_UNDER_EYE
    level = ratio @ LUMA
    hue = ratio - level[:, None]
    variance = (
        0.03**2
        + gap**2 * (0.04 + 0.25 * (slope_in - slope_out) ** 2 + 0.025 * (slope_in + slope_out) ** 2)
        + 4 * (rough_in + rough_out + (hue - np.median(hue[on_cheek], 0)) ** 2).mean(1)
        + 10 * (level - gaussian_filter1d(level, 4, mode="wrap")) ** 2
        + 0.03 * (over - cheek).mean(1) ** 2
    )
    return np.column_stack([ratio, gaussian_filter1d(variance, 2, mode="wrap"), _height(grid, grid.edge)])


def estimate_shade(spokes: Sequence[np.ndarray], charted: np.ndarray | None) -> tuple[np.ndarray, Shade]:
    """T_b and the shade, from `compare_across_rim` of each lens and the `charted` T_b (lens, 3, 3), if there is one."""
    tints = np.full((2, 3), NOMINAL_T_B) if charted is None else charted.sum(-1)
    ratio = np.concatenate([part[:, :3] - np.log(tint) for part, tint in zip(spokes, tints, strict=True)])
    variance, height = np.concatenate(spokes)[:, 3:].T
    side = np.concatenate([np.full(len(part), sign) for part, sign in zip(spokes, (-1, 1), strict=True)])
    (level, slope, uneven), weights = _fit_plane(ratio @ LUMA, variance, np.column_stack([height, side]))
    hue = np.quantile(ratio - (ratio @ LUMA)[:, None], 0.5, axis=0, weights=weights, method="inverted_cdf")
    shade, tint, shaded = _split_level(level, T_B_SPREAD if charted is None else 0)
    levels = np.exp(shade + shaded * uneven * np.array([[-1], [1]])) * np.ones(3)
    if charted is None:
        t_b = np.diag((NOMINAL_T_B * np.exp(tint + HUE_TRUST[0] * hue)).clip(0.1, 1))
        return np.stack([t_b, t_b]), Shade(levels, shaded * slope)
    return charted, Shade(levels * np.exp(shaded * HUE_TRUST[1] * hue), shaded * slope)


def _height(grid: LensGrid, points: np.ndarray) -> np.ndarray:
    """From -1 at the top of the glass to 1 at its bottom."""
    top, bottom = grid.edge[:, 1].min(), grid.edge[:, 1].max()
    return (2 * points[..., 1] - top - bottom) / (bottom - top)


def _fit_lines(values: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, slope and mean squared misfit along the last axis."""
    centred, mean = distances - distances.mean(), values.mean(-1)
    slope = values @ centred / (centred @ centred)
    return mean, slope, np.square(values - mean[..., None] - slope[..., None] * centred).mean(-1)


def _first_skin(outside: np.ndarray, cheek: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """`_fit_lines` of each spoke's nearest smooth stretch with the cheek's colour, and its distance."""
    lines = mean, slope, rough = _fit_lines(sliding_window_view(outside, len(INSIDE), axis=-1), OUTSIDE[: len(INSIDE)])
    distances, unlike = sliding_window_view(OUTSIDE, len(INSIDE)).mean(-1), mean - cheek[:, None]
    cost = (30 * rough + 0.001 * slope**2).mean(1) + 2 * unlike.var(1) + 0.02 * unlike.mean(1) ** 2 + 0.5 * distances
    first = np.minimum(uniform_filter1d(cost, 5, axis=0, mode="wrap").argmin(-1) + 1, len(distances) - 1)
    return [np.take_along_axis(part, first[:, None, None], -1)[..., 0] for part in lines], distances[first]


def _fit_plane(level: np.ndarray, variance: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level, slope and difference of sides that fit the spokes robustly, and each spoke's weight in that."""
    design, prior = np.column_stack([np.ones(len(level)), places]), np.diag([0, SLOPE_SPREAD**-2, SIDE_SPREAD**-2])
    usual = np.array([np.quantile(level, 0.5, weights=1 / variance, method="inverted_cdf"), SLOPE, 0])
    found = usual
    for _ in range(8):
        weights = 1 / (variance + (level - design @ found) ** 2 / 2) / ALIKE_SPOKES
        found = np.linalg.solve(design.T * weights @ design + prior, design.T * weights @ level + prior @ usual)
    return found, weights


def _split_level(level: float, tint_spread: float) -> tuple[float, float, float]:
    """The expected log shade and log tint that make up a measured level, and the chance that there is any shade."""
    share, mean, spread = SHADES.T
    variance = spread**2 + tint_spread**2 + LEVEL_ERROR**2
    surprise = (level - mean) ** 2 / variance / 2
    chance = share / np.sqrt(variance) * np.exp(surprise.min() - surprise)
    chance, pull = chance / chance.sum(), (level - mean) / variance
    return float(chance @ (mean + spread**2 * pull)), float(chance @ pull * tint_spread**2), float(1 - chance[0])
