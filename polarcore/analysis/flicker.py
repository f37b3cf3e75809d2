"""Flicker without a reference: the change inside a lens that is neither the face's nor the eye's own."""

from collections.abc import Sequence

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


class FlickerMeter:
    """Is shown a run of frames in order, and then gives their traces.

    `outlines` (frame, view, lens, point, xy) are in the pictures' pixels and NaN where a lens is not to be judged.
    `present` (frame, view) is False where a camera dropped the frame. `see_through` is each view's clear lens.
    """

    def __init__(self, outlines: np.ndarray, present: np.ndarray, see_through: Sequence[int], rate: float) -> None:
        self._outlines, self._present, self._reach = outlines, present, blink_frames(rate)
        self._clear_views = [list(see_through).index(eye) for eye in (0, 1)]
        self._usable = np.isfinite(outlines).all((-2, -1)) & present[..., None]
        self._meters = {
            (view, eye): LensMeter(outlines[self._usable[:, view, eye].argmax(), view, eye])
            for view, eye in np.argwhere(self._usable.any(0))
        }
        self._errors = np.full((*self._usable.shape, len(WarpingError._fields)), np.nan)
        self._not_wearers = np.full((len(outlines), 2), np.nan)
        self._held: dict[tuple[int, int], np.ndarray] = {}
        self._held_with_source: dict[int, list[np.ndarray]] = {}

    def add(self, frame: int, pictures: np.ndarray, sources: Sequence[np.ndarray] | None = None) -> None:
        """Both views' uint8 results and, in the same pixels, what the cameras recorded."""
        for (view, eye), meter in self._meters.items():
            if self._usable[frame, view, eye]:
                held = meter.hold(pictures[view], self._outlines[frame, view, eye])
                if (view, eye) in self._held:
                    self._errors[frame, view, eye] = meter.compare(self._held[view, eye], held)
                self._held[view, eye] = held
            elif self._present[frame, view]:
                self._held.pop((view, eye), None)
        for eye, clear in enumerate(self._clear_views):
            before = self._held_with_source.pop(eye, None)
            if sources is not None and self._usable[frame, :, eye].all():
                meter = self._meters[clear, eye]
                recorded = [meter.hold(sources[view], self._outlines[frame, view, eye]) for view in (clear, 1 - clear)]
                self._held_with_source[eye] = [self._held[clear, eye], *recorded]
                if before:
                    self._not_wearers[frame, eye] = meter.change_not_wearers(before, self._held_with_source[eye])

    def traces(self) -> dict[str, np.ndarray]:
        """(frame, eye) of the change since each view's previous frame; NaN unless the lens is in both."""
        errors = np.moveaxis(self._errors, -1, 0)
        with np.errstate(invalid="ignore"):
            box, rest, face, noise = np.nansum(errors[:4], 2) / np.isfinite(errors[:4]).sum(2)
        slip = np.fmax.reduce(errors[4], 1)
        lens = np.maximum(_without_eye_movement(box, rest, slip > SLIPPED, self._reach) - noise, 0)
        # The source speaks only for the view that sees the eye, so the other's excess stands.
        whole, views = BOX_AREA * errors[0] + (1 - BOX_AREA) * errors[1], np.array(self._clear_views)
        limit = self._not_wearers + np.maximum(whole[:, 1 - views, [0, 1]] / 2 - whole[:, views, [0, 1]], 0)
        return {
            "flicker": np.sqrt(np.where((limit < lens) & ~(slip > SLIPPED), limit, lens)),
            "lens_change": np.sqrt(BOX_AREA * box + (1 - BOX_AREA) * rest),
            "face_change": np.sqrt(face),
            "tracking_slip": slip,
        }


def _without_eye_movement(box: np.ndarray, rest: np.ndarray, slipped: np.ndarray, reach: int) -> np.ndarray:
    """The lens's mean squared error. Blinks and saccades fit in the box, are brief and move both eyes, within a frame.

    So the box's error counts only as far as it lasts, or as the other eye does not share it.
    """
    other = np.pad(box[:, ::-1], ((1, 1), (0, 0)), mode="edge")
    one_sided = box - UNEVEN * np.maximum(other[1:-1], np.fmax(other[:-2], other[2:]))
    fault = np.where(slipped, box, np.minimum(box, np.fmax(_running_quantile(box, LASTING, reach), one_sided)))
    rest = np.maximum(rest - TUG * (box - fault), 0)
    return BOX_AREA * np.maximum(fault, rest) + (1 - BOX_AREA) * rest


def _running_quantile(values: np.ndarray, share: float, reach: int) -> np.ndarray:
    padded = np.pad(values, ((reach, reach), (0, 0)), constant_values=np.nan)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0))  # NaN sorts last
    ranks = (share * np.isfinite(windows).sum(-1, keepdims=True)).astype(int)
    return np.take_along_axis(windows, ranks, -1)[..., 0]
