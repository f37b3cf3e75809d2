"""Flicker without a reference: the change inside a lens that is neither the face's nor the eye's own."""

from collections.abc import Iterable

import numpy as np

from polarcore.analysis.warping import LensMeter, WarpingError

BOX_AREA = 0.45  # the eye-sized box's share of the glass
BLINK_SECONDS = 0.25
LASTING = 0.3  # the quantile of the box's error, within a blink's length each way, that no blink reaches
UNEVEN = 12  # how many times more squared error a blink may leave in one eye than in the other
SLIPPED = 1.5  # pixels of tracking slip, beyond which the pasted eye has jumped and no blink is to blame
TUG = 0.02  # share of a blink's squared error that it leaves in the skin around the box


def blink_frames(rate: float) -> int:
    """How many frames on each side inform a frame's flicker."""
    return max(int(BLINK_SECONDS * rate), 2)


def measure_flicker(
    pictures: Iterable[np.ndarray], outlines: np.ndarray, present: np.ndarray, rate: float
) -> dict[str, np.ndarray]:
    """Traces (frame, eye) of the change since each view's previous frame; NaN unless the lens is in both.

    `pictures` are uint8 by frame and view, `outlines` (frame, view, lens, point, xy) are in their pixels and NaN where
    a lens is not to be judged, and `present` (frame, view) is False where a camera dropped the frame.
    """
    changes = np.moveaxis(_compare_frames(pictures, outlines, present), -1, 0)
    with np.errstate(invalid="ignore"):
        box, rest, face, noise = np.nansum(changes[:4], 2) / np.isfinite(changes[:4]).sum(2)
    slip = np.fmax.reduce(changes[4], 1)
    lens = _without_eye_movement(box, rest, slip > SLIPPED, blink_frames(rate))
    return {
        "flicker": np.sqrt(np.maximum(lens - noise, 0)),
        "lens_change": np.sqrt(BOX_AREA * box + (1 - BOX_AREA) * rest),
        "face_change": np.sqrt(face),
        "tracking_slip": slip,
    }


def _compare_frames(pictures: Iterable[np.ndarray], outlines: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A `WarpingError` for each frame, view and eye."""
    usable = np.isfinite(outlines).all((-2, -1)) & present[..., None]
    meters = {
        (view, eye): LensMeter(outlines[usable[:, view, eye].argmax(), view, eye])
        for view, eye in np.argwhere(usable.any(0))
    }
    changes = np.full((*usable.shape, len(WarpingError._fields)), np.nan)
    before: dict[tuple[int, int], np.ndarray] = {}
    for frame, pair in enumerate(pictures):
        for (view, eye), meter in meters.items():
            if usable[frame, view, eye]:
                held = meter.hold(pair[view], outlines[frame, view, eye])
                if (view, eye) in before:
                    changes[frame, view, eye] = meter.compare(before[view, eye], held)
                before[view, eye] = held
            elif present[frame, view]:
                before.pop((view, eye), None)
    return changes


def _without_eye_movement(box: np.ndarray, rest: np.ndarray, slipped: np.ndarray, reach: int) -> np.ndarray:
    """The lens's mean squared error. Blinks and saccades fit in the box, are brief and move both eyes together.

    So the box's error counts only as far as it lasts, or as the other eye does not share it.
    """
    one_sided = box - UNEVEN * box[:, ::-1]
    fault = np.where(slipped, box, np.minimum(box, np.fmax(_running_quantile(box, LASTING, reach), one_sided)))
    rest = np.maximum(rest - TUG * (box - fault), 0)
    return BOX_AREA * np.maximum(fault, rest) + (1 - BOX_AREA) * rest


def _running_quantile(values: np.ndarray, share: float, reach: int) -> np.ndarray:
    padded = np.pad(values, ((reach, reach), (0, 0)), constant_values=np.nan)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0))  # NaN sorts last
    ranks = (share * np.isfinite(windows).sum(-1, keepdims=True)).astype(int)
    return np.take_along_axis(windows, ranks, -1)[..., 0]
