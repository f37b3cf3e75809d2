"""What the face around the glasses tells about the face behind them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from polarcore.enhance.footage import NOMINAL_T_B, Footage, Optics, read_points
from polarcore.glasses import softness
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at

SAMPLED_FRAMES = 12
INSIDE = np.linspace(-0.08, -0.03, 6)  # lens widths from the glass's edge
OUTSIDE = np.arange(0.02, 0.30, 0.01)
DOUBT = 0.38  # share of the way that a measured T_b is drawn to the nominal one
OTHER_KIND = 0.35  # log ratio to the nominal one from which lenses are of another kind, and are no longer drawn


def sampled(frames: range) -> range:
    return frames[:: len(frames) // SAMPLED_FRAMES + 1]


def measure_softness(footage: Footage, optics: Optics, lens: int, frames: range) -> float:
    """Over how many pixels to each side of its edge the glass turns into rim, in the view that sees through it."""
    grid, view = optics.grids[lens], optics.clear_view(lens)
    speeds, misfits = footage.speeds(frames, lens)[:, view], []
    for frame, homography in footage.homographies(grid, sampled(frames), view, lens).items():
        light = optics.curves[view].to_light(footage.code(frame, view)) @ LUMA
        misfits.append(softness.softness_misfits(light, grid, homography, speeds[frames.index(frame)]))
    return float(softness.TRIED[np.sum(misfits, 0).argmin()])


def skin_across_rim(footage: Footage, optics: Optics, lens: int, frames: range, transmission: np.ndarray) -> np.ndarray:
    """Mean light (distance, edge point, 3) of the transmission at `INSIDE`, then of the face at `OUTSIDE`."""
    grid, view = optics.grids[lens], optics.clear_view(lens)
    inside = read_at(transmission, grid.spokes(INSIDE))
    outside = [
        optics.curves[view].to_light(read_points(footage.code(frame, view), homography, grid.spokes(OUTSIDE)))
        for frame, homography in footage.homographies(grid, sampled(frames), view, lens).items()
    ]
    return np.concatenate([inside, np.mean(outside, 0)])


def estimate_t_b(profiles: list[np.ndarray]) -> np.ndarray:
    """A diagonal T_b from `skin_across_rim` of each lens.

    The skin's shading is carried on from both sides to the middle of the rim, where the two should differ by T_b
    alone. Places count by how plain their skin is. That is good to about 6%, so the nominal value keeps a say.
    """
    inside, outside = np.split(np.log(np.concatenate(profiles, 1).clip(1e-4)), [len(INSIDE)])
    beyond = _past_rim(outside)
    middle = (INSIDE[-1] + OUTSIDE[beyond][0]) / 2
    (under, rough_in), (over, rough_out) = (
        _carry_on(inside, INSIDE - middle),
        _carry_on(outside[beyond], OUTSIDE[beyond] - middle),
    )
    ratios = under - over
    level = ratios @ LUMA
    unevenness = np.square(level - gaussian_filter1d(level, 4))
    weights = 1 / gaussian_filter1d(0.02**2 + rough_in + rough_out + 4 * ratios.var(1) + 10 * unevenness, 2)
    measured = np.quantile(ratios, 0.5, axis=0, weights=weights, method="inverted_cdf")
    unusual = measured - np.log(NOMINAL_T_B)
    measured -= DOUBT * unusual * np.exp(-np.square(unusual @ LUMA / OTHER_KIND))
    return np.diag(np.exp(measured).clip(0.3, 1))


def _past_rim(outside: np.ndarray) -> slice:
    """The first samples after the largest step, which is the rim's outer edge, has died down."""
    steps = np.median(np.abs(np.diff(outside, axis=0)).mean(-1), 1)
    edge = int(steps.argmax())
    first = min(edge + 1 + int(np.argmax(steps[edge:] < 2 * np.median(steps[-8:]) + 0.01)), len(outside) - len(INSIDE))
    return slice(first, first + len(INSIDE))


def _carry_on(light: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each spoke's straight continuation to distance 0, and a variance for it."""
    (slope, value), misfit, *_ = np.polyfit(distances, light.reshape(len(light), -1), 1, full=True)
    return value.reshape(-1, 3), 0.003 * (slope.reshape(-1, 3) @ LUMA) ** 2 + 2 * misfit.reshape(-1, 3).mean(1)
