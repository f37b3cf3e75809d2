"""The warp w between the two reflections: the lens's own shape, plus a smooth change in each frame."""

import numpy as np
from scipy.ndimage import gaussian_filter

from polarcore.methods.temporal.matching import SHIFT, Evidence, smooth_basis, solve_fields
from polarcore.methods.temporal.planes import Time
from polarcore.methods.temporal.settings import TemporalSettings

# Each pair is the size of a bend and the distance over which it varies, in cells.
LENS_BENDS = ((1.0, 14.0), (0.25, 4.0), (0.06, 1.5))
FRAME_BENDS = ((1.0, 30.0), (0.45, 6.0), (0.15, 2.5))  # sizes against `warp_spread`
LENS_MODES, FRAME_MODES = 90, 20
POOLED_FRAMES = 12  # a clip counts as no more frames than this, because its frames repeat each other's errors
NEIGHBOURS = (0, 0.5, 0.6, 0.6)  # the frames, rows and columns over which a cell shares its evidence of depth
LAG_PRECISION = 30.0
SEARCHED_FRAMES = 16
FARTHEST = (0.4, 0.15)  # shift searched, as a share of the width and of the height


def search_shift(composite: np.ndarray, reflection: np.ndarray, noise: float) -> np.ndarray:
    """The one shift (x, y), in pixels, that best lines up the edges of two stacks of grey pictures."""
    step = len(composite) // SEARCHED_FRAMES + 1
    rows, columns = composite.shape[1:]
    size = 2 * rows, 2 * columns
    spectra = [np.fft.rfft2(_moving_edges(stack[::step], noise), size) for stack in (composite, reflection)]
    agreement = np.fft.fftshift(np.fft.irfft2((spectra[0].conj() * spectra[1]).sum((0, 1)), size))
    reach_x, reach_y = int(FARTHEST[0] * columns), int(FARTHEST[1] * rows)
    near = agreement[rows - reach_y : rows + reach_y + 1, columns - reach_x : columns + reach_x + 1]
    y, x = np.unravel_index(near.argmax(), near.shape)
    return np.array([x - reach_x, y - reach_y], np.float32) * (near.max() > 0)


def _moving_edges(stack: np.ndarray, noise: float) -> np.ndarray:
    """Gradients of even strength, less most of what stays put, which is the eye."""
    edges = np.nan_to_num(np.stack(np.gradient(stack, axis=(1, 2))))
    edges -= 0.9 * edges.mean(1, keepdims=True)
    return edges / np.sqrt((edges**2).sum(0) + 4 * noise + 1e-12) ** 0.7


def fit_lens_shape(evidence: Evidence, shift: np.ndarray) -> np.ndarray:
    """The displacement field (row, column, xy) that all frames share."""
    share = min(1, POOLED_FRAMES / len(evidence.a))
    pooled = Evidence(share * evidence.a.sum(0, keepdims=True), share * evidence.b.sum(0, keepdims=True))
    return shift + solve_fields(pooled.beyond(shift), smooth_basis(evidence.a.shape[1:3], LENS_BENDS, LENS_MODES))[0]


def fit_frames(evidence: Evidence, expected: np.ndarray, time: Time, settings: TemporalSettings) -> np.ndarray:
    """Each frame's field. Near objects and head turns move it away from the `expected` one."""
    basis = settings.warp_spread * smooth_basis(evidence.a.shape[1:3], FRAME_BENDS, FRAME_MODES)
    return expected + solve_fields(
        evidence.beyond(expected), basis, np.exp(-1 / (time.fps * settings.warp_memory)), time.chain
    )


def fit_depths(evidence: Evidence, smooth: np.ndarray, settings: TemporalSettings) -> np.ndarray:
    """The `smooth` fields, with what each cell and its neighbours ask for: a screen is nearer than a wall."""
    evidence = evidence.beyond(smooth)
    (xx, xy, yy), (x, y) = (gaussian_filter(np.moveaxis(part, -1, 0), NEIGHBOURS) for part in (evidence.a, evidence.b))
    xx, yy = xx + settings.depth_spread**-2, yy + (settings.depth_spread / 2) ** -2  # the cameras are side by side
    return smooth + np.stack([yy * x - xy * y, xx * y - xy * x], -1) / (xx * yy - xy * xy)[..., None]


def measure_shift(evidence: Evidence, fields: np.ndarray) -> np.ndarray:
    """The shift (frame, xy) that each frame alone, with no smoothing, would add to its field."""
    return solve_fields(evidence.beyond(fields), smooth_basis(evidence.a.shape[1:3], SHIFT, 1))[:, 0, 0]


def fit_lag(evidence: Evidence, speed: np.ndarray) -> float:
    """How many frames later the reflection was shot, from `evidence` on what it has moved at `speed` (frame, xy)."""
    a, b = evidence.a.sum((1, 2)), evidence.b.sum((1, 2))
    x, y = speed.T
    precision = (a[:, 0] * x * x + 2 * a[:, 1] * x * y + a[:, 2] * y * y).sum()
    return float(np.clip((b * speed).sum() / (precision + LAG_PRECISION), -1, 1))


def slide_speed(slide: np.ndarray, delay: np.ndarray) -> np.ndarray:
    """How fast (frame, xy) the reflection moves, in cells a frame. A frame with a `delay` repeats another's shot."""
    shot, first = np.unique(np.arange(len(slide)) + delay, return_index=True)
    if len(shot) < 2:
        return np.zeros_like(slide)
    speed = np.gradient(slide[first], shot, axis=0)
    return np.stack([np.interp(np.arange(len(slide)), shot, axis) for axis in speed.T], -1)
