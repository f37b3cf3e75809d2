"""Where the eye lies in the view that cannot see it: the brow and the cheek show in both views, and shift alike."""

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, Optics, read_points
from polarcore.media.pixels import luma

BAND = np.linspace(0.14, 0.28, 8)  # lens widths outside the glass
MIDDLE = 0.3  # lens widths to each side of the lens's centre. Beyond, the nose comes forward and the temple falls back
DEEPER = 1.15  # the eye's depth behind the lens, against theirs
STEPS = (0.04, 0.02, 0.01, 0.01)  # lens widths over which slopes are taken, in each round
FARTHEST = 0.1  # lens widths
INDEPENDENT_SHARE = 0.03  # of the samples, which blur and the codec tie together
JITTER = 0.002  # lens widths by which even a clear match errs
SHARED_FRAMES = 5.0


def estimate_parallax(footage: Footage, optics: Optics, lens: int, frames: range) -> np.ndarray:
    """The eye's usual shift (x, y) in the blocked view, in grid pixels."""
    shift, width = np.zeros(2), optics.grids[lens].width
    for step in STEPS:
        normal, pull = _match(footage, optics, lens, frames, shift, step * width)
        shift = np.clip(shift + np.linalg.solve(normal.sum(0), pull.sum(0))[:, 0], -FARTHEST * width, FARTHEST * width)
    return DEEPER * shift


def follow_parallax(footage: Footage, optics: Optics, lens: int, frames: range, usual: np.ndarray) -> np.ndarray:
    """What each frame adds (frame, xy) to the `usual` shift, as far as that stands out from the match's own errors."""
    width = optics.grids[lens].width
    normal, pull = _match(footage, optics, lens, frames, usual / DEEPER, STEPS[-1] * width)
    covariance = np.linalg.inv(normal)
    found = (covariance @ pull)[..., 0]
    doubt = np.diagonal(covariance, 0, 1, 2) + (JITTER * width) ** 2
    real = footage.calm(found**2 - doubt, SHARED_FRAMES).clip(0)
    return found * real / (real + doubt)


def _match(
    footage: Footage, optics: Optics, lens: int, frames: range, shift: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's normal equations for the face's further shift. Slopes are taken `step` pixels to each side."""
    grid, clear = optics.grids[lens], optics.clear_view(lens)
    points = grid.spokes(BAND)[:, np.abs(grid.edge[:, 0] - grid.edge[:, 0].mean()) < MIDDLE * grid.width]
    nearby = (points + (shift + step * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]))[:, None, None]).astype(np.float32)
    seen = np.empty((2, len(frames), *nearby.shape[:-1]), np.float32)
    for role, (view, where) in enumerate(((clear, nearby - shift.astype(np.float32)), (1 - clear, nearby))):
        for k, (frame, homography) in enumerate(footage.homographies(grid, frames, view, lens).items()):
            shot = footage.shot(frame, view)
            grey = cv2.boxFilter(luma(shot.planes, shot.format), cv2.CV_32F, (3, 3))
            seen[role, k] = read_points(grey, homography, where.reshape(-1, *points.shape[1:])).reshape(seen.shape[2:])
    one, other = seen.reshape(2, len(frames), 4, -1)
    both = (one + other) / (4 * step)
    # The last two columns take up the cameras' difference in gain.
    rows = np.stack([both[:, 0] - both[:, 1], both[:, 2] - both[:, 3], both.mean(1), (one - other).mean(1)], -1)
    rows -= rows.mean(1, keepdims=True)
    moments = (rows.mT @ rows).astype(float) + 1e-3 * np.eye(4)
    moments -= moments[:, :, 2:3] * moments[:, 2:3] / moments[:, 2:3, 2:3]
    normal, pull = moments[:, :2, :2], moments[:, :2, 3:]
    misfit = moments[:, 3:, 3:] - pull.mT @ np.linalg.solve(normal, pull)
    weight = INDEPENDENT_SHARE * rows.shape[1] / (misfit + 0.1 * rows.shape[1])
    return weight * normal + np.eye(2) / (FARTHEST * grid.width) ** 2, weight * pull
