"""Warping errors: what differs between two frames of a lens once their motion is taken out."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numba
import numpy as np

LENS_CELLS = 32  # across a lens; a cell is coarse enough to average pixel noise away
MARGIN_CELLS = 6
RIM_CELLS = 3.5  # what lies further than this outside the glass is face
MOST_SLIP = 0.3  # cells
GLARE_MARGIN = 2.0  # on the squared change of the glare, of which the clear view may get more than the blocked one
EYE_SHARE = (0.7, 0.5)  # of the lens's width and height: as much as a blink moves


class WarpingError(NamedTuple):
    """One lens in one view, against the frame before. Errors are in squared grey levels."""

    box: float  # the mean in the eye-sized box that changed most
    rest: float  # the mean over the rest of the glass
    face: float  # the median on the face
    noise: float  # as much of that as the glass shares: a method may have smoothed some away
    slip: float  # source pixels by which the outline's motion missed the rim's


def lay_out_lens(outline: np.ndarray, cells: int, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """The outline on a grid with `cells` across it, and how deep each cell lies in the glass: negative outside."""
    form = (outline - outline.min(0)) * cells / np.ptp(outline[:, 0]) + margin
    glass = np.zeros(np.ceil(form.max(0)[::-1]).astype(int) + margin + 1, np.uint8)
    cv2.fillPoly(glass, [np.round(form * 16).astype(np.int32)], 1, shift=4)
    inside, outside = (cv2.distanceTransform(part, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for part in (glass, 1 - glass))
    return form, inside - outside


class LensMeter:
    """Holds one lens still on a coarse grid and compares its frames. `outline` is any typical (point, xy)."""

    def __init__(self, outline: np.ndarray) -> None:
        self.cell = float(np.ptp(outline[:, 0])) / LENS_CELLS
        form, depth = lay_out_lens(outline, LENS_CELLS, MARGIN_CELLS)
        self.size = np.array(depth.shape[::-1])
        self.fit = np.linalg.pinv(np.column_stack([2 * form, np.ones(len(form))]))
        self.rim = np.argwhere((-depth > 1) & (-depth <= RIM_CELLS))
        self.face = np.argwhere(-depth > RIM_CELLS)
        self.glass = np.argwhere(depth > 2)
        self.eye_size = np.round(np.ptp(form, axis=0) * EYE_SHARE).astype(int)

    def hold(self, picture: np.ndarray, outline: np.ndarray) -> np.ndarray:
        """The lens and its surroundings on the grid, from a uint8 picture with RGB first."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        to_picture = (self.fit @ outline).T
        fine = cv2.warpAffine(picture, to_picture, 2 * self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.pyrDown(fine.astype(np.float32))

    def compare(self, before: np.ndarray, after: np.ndarray) -> WarpingError:
        """The change between two held pictures."""
        slip = np.hypot(*_find_shift(before, after, self.rim))
        face_shift = _find_shift(before, after, self.face)
        gain = _find_gain(before, after, self.face, face_shift)
        face = _median(_errors(before, after, self.face, face_shift, gain))
        # The eye socket does not move quite as the brow does, so the glass may also be fitted by itself. But not once
        # the outline has slipped, which carries the pasted eye along with it.
        shifts = [face_shift] if slip > MOST_SLIP else [face_shift, _find_shift(before, after, self.glass)]
        errors = [_errors(before, after, self.glass, shift, gain) for shift in shifts]
        rest, box = min(_split_at_eye(own, self.glass, self.eye_size) for own in errors)
        return WarpingError(box, rest, face, min(face, *map(_median, errors)), slip * self.cell)

    def change_not_wearers(self, before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> float:
        """At most this much squared change is not the wearer's. Each holds a result, its composite and its reflection.

        The wearer's movements are in the composite too. Of its other changes, the reflection shows the size.
        """
        return _change_not_wearers(before[0], before[1], before[2], after[0], after[1], after[2], self.glass)


def _median(values: np.ndarray) -> float:
    """The upper median, without `np.median`'s overhead."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


@numba.njit(cache=True, inline="always")
def _sample(image: np.ndarray, x: float, y: float, channel: int) -> float:
    x, y = min(max(x, 0.0), image.shape[1] - 1.001), min(max(y, 0.0), image.shape[0] - 1.001)
    column, row = int(x), int(y)
    across, down = x - column, y - row
    upper = image[row, column, channel] * (1 - across) + image[row, column + 1, channel] * across
    lower = image[row + 1, column, channel] * (1 - across) + image[row + 1, column + 1, channel] * across
    return upper * (1 - down) + lower * down


@numba.njit(cache=True)
def _find_shift(before: np.ndarray, after: np.ndarray, cells: np.ndarray) -> tuple[float, float]:
    """The (x, y) that best lays `before` on `after` at `cells`: robust Lucas-Kanade on green, from no motion."""
    dx = dy = 0.0
    last_row, last_column = after.shape[0] - 1, after.shape[1] - 1
    for _ in range(5):
        xx = yy = float(len(cells))  # A featureless patch stays put.
        xy = xe = ye = 0.0
        for y, x in cells:
            gx = (after[y, min(x + 1, last_column), 1] - after[y, max(x - 1, 0), 1]) / 2
            gy = (after[min(y + 1, last_row), x, 1] - after[max(y - 1, 0), x, 1]) / 2
            error = after[y, x, 1] - _sample(before, x + dx, y + dy, 1)
            weight = 1 / max(1.0, abs(error) / 4)
            xx, xy, yy = xx + weight * gx * gx, xy + weight * gx * gy, yy + weight * gy * gy
            xe, ye = xe + weight * gx * error, ye + weight * gy * error
        determinant = xx * yy - xy * xy
        step_x, step_y = (yy * xe - xy * ye) / determinant, (xx * ye - xy * xe) / determinant
        dx, dy = dx + step_x, dy + step_y
        if abs(step_x) + abs(step_y) < 0.02:
            break
    return dx, dy


@numba.njit(cache=True)
def _find_gain(before: np.ndarray, after: np.ndarray, cells: np.ndarray, shift: tuple[float, float]) -> np.ndarray:
    """By how much each channel brightened at `cells`: a camera's exposure is not the method's doing."""
    sums = np.full((2, 3), float(len(cells)))
    for y, x in cells:
        for channel in range(3):
            sums[0, channel] += _sample(before, x + shift[0], y + shift[1], channel)
            sums[1, channel] += after[y, x, channel]
    return sums[1] / sums[0]


@numba.njit(cache=True)
def _errors(
    before: np.ndarray, after: np.ndarray, cells: np.ndarray, shift: tuple[float, float], gain: np.ndarray
) -> np.ndarray:
    """The squared warping error at each of `cells`, averaged over the channels."""
    errors = np.zeros(len(cells))
    for index, (y, x) in enumerate(cells):
        for channel in range(3):
            expected = gain[channel] * _sample(before, x + shift[0], y + shift[1], channel)
            errors[index] += (after[y, x, channel] - expected) ** 2 / 3
    return errors


@numba.njit(cache=True)
def _change_not_wearers(
    eye_0: np.ndarray,
    seen_0: np.ndarray,
    glare_0: np.ndarray,
    eye: np.ndarray,
    seen: np.ndarray,
    glare: np.ndarray,
    cells: np.ndarray,
) -> float:
    eye_sum = seen_sum = 1.0
    for y, x in cells:
        for channel in range(3):
            eye_sum, seen_sum = eye_sum + eye[y, x, channel], seen_sum + seen[y, x, channel]
    count = 3 * len(cells)
    own = shared = recorded = mirrored = 0.0
    for y, x in cells:
        for channel in range(3):
            at = (y, x, channel)
            step, recorded_step = eye[at] - eye_0[at], seen[at] - seen_0[at]
            own, shared, recorded = own + step**2, shared + step * recorded_step, recorded + recorded_step**2
            # A grey level of a dark reflection holds less light than one of the composite.
            weight = min((glare[at] + glare_0[at]) / 2 * count / seen_sum, 1.5)
            mirrored += ((glare[at] - glare_0[at]) * weight) ** 2
    slope = max(shared / (recorded + 1e-6), 0.0)
    return (own - slope * shared + GLARE_MARGIN * max(slope, eye_sum / seen_sum) ** 2 * mirrored) / count


@numba.njit(cache=True)
def _split_at_eye(errors: np.ndarray, cells: np.ndarray, eye_size: np.ndarray) -> tuple[float, float]:
    """The mean error outside and inside an eye-sized box, placed to leave the least outside."""
    rows, columns = cells[:, 0].max() + 2, cells[:, 1].max() + 2
    sums = np.zeros((rows, columns), np.complex128)  # a summed-area table of errors (real) and of cells (imaginary)
    for index, (y, x) in enumerate(cells):
        sums[y + 1, x + 1] = complex(errors[index], 1)
    for y in range(1, rows):
        for x in range(1, columns):
            sums[y, x] += sums[y - 1, x] + sums[y, x - 1] - sums[y - 1, x - 1]
    width, height = eye_size
    best = errors.mean(), errors.mean()
    for y in range(height, rows):
        for x in range(width, columns):
            box = sums[y, x] - sums[y - height, x] - sums[y, x - width] + sums[y - height, x - width]
            rest = sums[-1, -1] - box
            if rest.imag and box.imag and rest.real < best[0] * rest.imag:
                best = rest.real / rest.imag, box.real / box.imag
    return best
