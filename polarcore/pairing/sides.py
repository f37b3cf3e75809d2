"""Whether the file called left came from the camera on the left."""

import numpy as np

MARGIN = 0.3
"""In lens spacings. A rig with a human baseline shows the face about one spacing away from the background."""


def views_are_swapped(
    poses: tuple[np.ndarray, np.ndarray], spacing: float, scenes: tuple[np.ndarray, np.ndarray]
) -> bool:
    """The left camera sees near things further to the right, against the background, than the right camera does.

    `poses` are the glasses' typical centres and `spacing` the lenses' distance, as shares of the frame's width.
    `scenes` are the views' typical thumbnails. With a plain or close background the cameras are taken as parallel.
    """
    face = poses[0][0] - poses[1][0]
    background = _background_disparity(scenes, (poses[0][0], poses[1][0]), spacing)
    if background is not None and abs(face - background) > MARGIN * spacing:
        return bool(face < background)
    return bool(face < -MARGIN * spacing)


def _background_disparity(
    scenes: tuple[np.ndarray, np.ndarray], faces: tuple[float, float], spacing: float
) -> float | None:
    """How much further right the scene beside the wearer is in the left view; None if no shift stands out."""
    height, width = scenes[0].shape
    columns = (np.arange(width) + 0.5) / width
    left, right = (
        np.where(abs(columns - face) > 2 * spacing + 1 / width, np.log(scene[: 2 * height // 3] + 4.0), np.nan)
        for scene, face in zip(scenes, faces, strict=True)
    )
    shifts = np.arange(-width // 4, width // 4 + 0.1, 0.125) / width
    agreement = np.array([_agreement(left, right, columns, shift) for shift in shifts])
    best = int(agreement.argmax())
    stands_out = agreement[best] > max(0.7, agreement[abs(shifts - shifts[best]) > 2 / width].max() + 0.15)
    return float(shifts[best]) if stands_out else None


def _agreement(left: np.ndarray, right: np.ndarray, columns: np.ndarray, shift: float) -> float:
    a, b = (
        np.diff([np.interp(columns + step, columns, row, left=np.nan, right=np.nan) for row in scene], axis=1)
        for scene, step in ((left, shift / 2), (right, -shift / 2))
    )
    known = np.isfinite(a + b)
    if known.mean() < 0.2:
        return 0.0
    return float(2 * a[known] @ b[known] / (a[known] @ a[known] + b[known] @ b[known] + 1e-3))
