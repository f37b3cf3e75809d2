"""What the face around the glasses tells about the face behind them."""

import numpy as np

from polarcore.enhance import shade
from polarcore.enhance.footage import Footage, Optics, read_points
from polarcore.glasses import softness
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at

SAMPLED_FRAMES = 12


def sampled(frames: range) -> range:
    return frames[:: len(frames) // SAMPLED_FRAMES + 1]


def measure_softness(footage: Footage, optics: Optics, lens: int, frames: range) -> float:
    """Over how many pixels to each side of its edge the glass turns into rim, in the view that sees through it."""
    grid, view = optics.grids[lens], optics.clear_view(lens)
    speeds, misfits = footage.speeds(frames, lens)[:, view], []
    for frame, homography in footage.homographies(grid, sampled(frames), view, lens).items():
        light = optics.curves[view].to_light(footage.code(frame, view)) @ LUMA
        misfits.append(softness.softness_misfits(light, grid, homography, speeds[frames.index(frame)]))
    return softness.OWN_SHARE * float(softness.TRIED[np.sum(misfits, 0).argmin()])


def skin_across_rim(footage: Footage, optics: Optics, lens: int, frames: range, transmission: np.ndarray) -> np.ndarray:
    """`compare_across_rim` for the mean `transmission` of these frames, in the view that sees through the lens."""
    grid, view = optics.grids[lens], optics.clear_view(lens)
    outside = [
        optics.curves[view].to_light(read_points(footage.code(frame, view), homography, grid.spokes(shade.OUTSIDE)))
        for frame, homography in footage.homographies(grid, sampled(frames), view, lens).items()
    ]
    inside = read_at(transmission, grid.spokes(shade.inside_spokes(grid)))
    return shade.compare_across_rim(grid, inside, np.mean(outside, 0))
