"""The pose of known glasses in one picture, to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from polarcore.glasses.edges import RimColour, measure_edges
from polarcore.glasses.markers import measure_markers
from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import BENDING, TERMS, Rim, pose_terms, size_of

LEAST_REACH = 1.25
"""Pixels. An edge's error is taken as a quarter of the reach."""
_WORTH = np.array([1, 0.5]).reshape(2, 1, 1)
"""Of the inner and the outer edge. Brows, hair and shadows lie against the outer one."""
RIGID = 0.025
"""Past this reach the glasses may move but hardly bend, or a reflection could pull a faint part of the rim away."""
WIDE, NEAR, FINE = (0.08, 0.04, 0.02, 0.012), (0.03, 0.012), (0.012,)
"""Successive reaches of the search for edges, as shares of the glasses' size."""

Equations = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""For each point: its pose terms, a direction, how far it must move that way, and a weight."""


@dataclass(frozen=True, eq=False)
class Fit:
    pose: np.ndarray
    information: np.ndarray
    """The inverse covariance of `pose.ravel()`."""
    colour: RimColour
    weight: np.ndarray
    """(inner or outer, lens, ray): 1 where a clear edge agrees with the pose, 0 where there is none."""

    @cached_property
    def merit(self) -> float:
        """From 0 to 1, for choosing between fits."""
        return float(self.weight.mean())

    @cached_property
    def support(self) -> np.ndarray:
        """For each lens, the share of its rim along which either edge is seen."""
        return self.weight.max(axis=0).mean(axis=1)


def fit_pose(
    rim: Rim,
    picture: Picture,
    pose: np.ndarray,
    reaches: tuple[float, ...],
    colour: RimColour | None = None,
    blur: float = 0,
) -> Fit:
    """Move `pose` onto the rim. Give the rim's `colour` when the pose may be off by more than half the rim's width.

    `blur` is the length in pixels of any motion blur.
    """
    size, terms = size_of(pose), rim.terms.reshape(-1, TERMS)
    for share in reaches:
        fine, reach = share <= FINE[0], max(share * size, LEAST_REACH)
        if colour is None or fine:
            colour = RimColour.measure(picture, rim.terms @ pose)
        seen = measure_edges(rim, picture, pose, colour, reach, blur)
        equations: list[Equations] = [
            (terms, seen.normal.reshape(-1, 2), seen.offset.ravel(), (seen.weight * _WORTH).ravel())
        ]
        if len(rim.markers):
            equations.append(_marker_equations(rim, picture, pose))
        pose, information, weight = _solve(pose, equations, _prior(pose, rigid=share > RIGID), reach / 4)
    assert colour is not None
    return Fit(pose, information, colour, weight[: len(terms)].reshape(seen.weight.shape) / _WORTH)


def best_fit(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.merit)


def _marker_equations(rim: Rim, picture: Picture, pose: np.ndarray) -> Equations:
    """A marker fixes both axes, so it is two edges at right angles."""
    terms = pose_terms(rim.markers)
    shift, weight = measure_markers(picture, terms @ pose, rim.marker_hues, size_of(pose))
    return terms.repeat(2, axis=0), np.tile(np.eye(2), (len(terms), 1)), shift.ravel(), weight.repeat(2)


def _solve(
    pose: np.ndarray, equations: list[Equations], belief: tuple[np.ndarray, np.ndarray], noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Robust least squares. Returns the new pose, its information, and the weights of the equations that it meets."""
    terms, away, offset, weight = map(np.concatenate, zip(*equations, strict=True))
    slopes = (terms[:, :, None] * away[:, None, :]).reshape(len(terms), -1)
    prior, pull = belief
    left = offset
    for tolerance in (6 * noise, 3 * noise, 2 * noise):
        trusted = slopes.T * (weight / (1 + (left / tolerance) ** 2) ** 2 / noise**2)
        information = trusted @ slopes + prior
        change = cv2.solve(information, (trusted @ offset + pull)[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        left = offset - slopes @ change
    return pose + change.reshape(TERMS, 2), information, weight / (1 + (left / (2.5 * noise)) ** 4)


def _prior(pose: np.ndarray, *, rigid: bool) -> tuple[np.ndarray, np.ndarray]:
    """The affine part stays near where it is when little is seen; the rest stays near zero, or put if `rigid`."""
    spread = np.concatenate([np.full(6, 0.03), BENDING.ravel()]) * size_of(pose)
    if rigid:
        spread[6:] /= 10
        return np.diag(spread**-2), np.zeros(pose.size)
    pull = -pose.ravel() / spread**2
    pull[:6] = 0
    return np.diag(spread**-2), pull
