"""What the face around the glasses tells about the face behind them."""

import numpy as np

from polarcore.enhance.footage import Footage, Optics, face_points, read_points
from polarcore.glasses.grid import LensGrid
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at

SAMPLED_FRAMES = 12
SHIFTS = np.linspace(-0.08, 0.08, 41)  # lens widths
INSIDE = np.linspace(-0.04, -0.07, 3)
OUTSIDE = np.arange(0.02, 0.26, 0.01)


def sampled(frames: range) -> range:
    return frames[:: len(frames) // SAMPLED_FRAMES + 1]


def parallax_costs(footage: Footage, optics: Optics, lens: int, frames: range) -> np.ndarray:
    """How badly each stretch of brow and cheek (stretch, shift) matches between the views, for each of `SHIFTS`."""
    grid, clear = optics.grids[lens], optics.clear_view(lens)
    points = face_points(grid)
    shifted = (points + grid.width * np.outer(SHIFTS, (1, 0))[:, None, None]).astype(np.float32)
    starts = np.arange(0, points.shape[1] - 4, 8)
    costs = np.zeros((len(starts), len(SHIFTS)))
    for frame in sampled(frames):
        one, other = (
            read_points(footage.code(frame, view), footage.homography(grid, frame, view, lens), where) @ LUMA
            for view, where in ((clear, points), (1 - clear, shifted.reshape(-1, *points.shape[1:])))
        )
        difference = other.reshape(len(SHIFTS), *one.shape) - one
        costs += [part.var((1, 2)) for part in np.split(difference, starts[1:], -1)]
    return costs


def skin_across_rim(footage: Footage, optics: Optics, lens: int, frames: range, transmission: np.ndarray) -> np.ndarray:
    """Mean light (distance, edge point, 3) just inside the rim, in the first row, and at `OUTSIDE`, in the others."""
    grid, view = optics.grids[lens], optics.clear_view(lens)
    inside = read_at(transmission.mean(0), grid.spokes(INSIDE)).mean(0)
    outside = [
        optics.curves[view].to_light(
            read_points(footage.code(frame, view), footage.homography(grid, frame, view, lens), grid.spokes(OUTSIDE))
        )
        for frame in sampled(frames)
    ]
    return np.concatenate([inside[None], np.mean(outside, 0)])


def estimate_t_b(profiles: list[np.ndarray]) -> np.ndarray:
    """A diagonal T_b from `skin_across_rim` of each lens: skin is taken to go on unchanged under the rim."""
    light = np.log(np.concatenate(profiles, 1).clip(1e-4))
    # The rim ends where the light has settled on that of the face beyond.
    unlike_face = np.median(np.abs(light[1:] - light[-4:].mean(0)).mean(-1), 1)
    beyond = 1 + min(int(np.argmax(unlike_face < 0.25 * unlike_face.max() + unlike_face[-8])) + 2, len(OUTSIDE) - 2)
    ratios = light[0] - light[beyond : beyond + 2].mean(0)
    level = np.median(ratios @ LUMA)
    alike = np.abs(ratios @ LUMA - level) <= np.median(np.abs(ratios @ LUMA - level))
    return np.diag(np.exp(np.median(ratios[alike], 0)).clip(0.3, 1))


def estimate_parallax(costs: np.ndarray, grid: LensGrid, side: int) -> float:
    shifts = SHIFTS[costs.argmin(1)]
    return side * 0.027 * grid.width
