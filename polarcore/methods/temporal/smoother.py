"""A Kalman smoother for every pixel of a moving picture, which lets go wherever the picture really changes."""

import numba
import numpy as np

from polarcore.model.stacks import REPEATABLE_FASTMATH

ONE, HALF = np.float32(1), np.float32(0.5)
SLIP = np.float32(0.02)  # share of its own size by which a value changes unnoticed in a frame
HASTE = np.float32(0.8)  # the same for each pixel that it moves, since fast movement is followed less well
# A surprise starts to count as change at THRESHOLD times its expected variance, and fully some KNEE beyond that.
THRESHOLD, KNEE, CHANGE_WEIGHT = np.float32(0.75), np.float32(2), np.float32(0.4)


@numba.njit(cache=True, nogil=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def smooth(
    seen: np.ndarray, variance: np.ndarray, flow: np.ndarray, drift: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and variance of each frame given all of them, and the squared change found since the frame before.

    `seen` (frame, channel, y, x) has errors of `variance` (frame, y, x). What is at p in frame t - 1 is at
    p + flow[t] in frame t, give or take a variance of `drift[t]`. A filter runs each way in time, and each frame is
    the weighted mean of itself and their two predictions.
    """
    frames, channels = seen.shape[:2]
    total, precision, change = np.zeros_like(seen), np.zeros_like(variance), np.zeros_like(variance)
    mean, doubt = np.empty_like(seen[0]), np.empty_like(variance[0])
    for direction in (1, -1):
        first = 0 if direction == 1 else frames - 1
        before, doubt_before = seen[first].copy(), variance[first].copy()
        for t in range(first + direction, first + direction * frames, direction):
            step = t if direction == 1 else t + 1
            _carry(before, doubt_before, flow[step], np.float32(-direction), mean, doubt)
            _loosen(mean, doubt, seen[t], variance[t], flow[step], drift[step], change[step])
            _gather(total[t], precision[t], mean, doubt)
            _update(mean, doubt, seen[t], variance[t], before, doubt_before)
    for t in range(frames):
        _gather(total[t], precision[t], seen[t], variance[t])
        spread = _flat(precision[t])
        for i in range(len(spread)):
            spread[i] = ONE / spread[i]
        for c in range(channels):
            summed = _flat(total[t, c])
            for i in range(len(spread)):
                summed[i] *= spread[i]
    return total, precision, change


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _loosen(
    mean: np.ndarray,
    doubt: np.ndarray,
    seen: np.ndarray,
    variance: np.ndarray,
    flow: np.ndarray,
    drift: np.ndarray,
    change: np.ndarray,
) -> None:
    """Add to a prediction's `doubt` what may have changed, and what its neighbourhood's surprise says did."""
    p, noise, speed, usual, found = _flat(doubt), _flat(variance), _flat(flow), _flat(drift), _flat(change)
    weight, surprise, size = np.empty_like(doubt), np.zeros_like(doubt), np.zeros_like(doubt)
    w, s, z, share = _flat(weight), _flat(surprise), _flat(size), np.float32(1 / len(mean))
    for i in range(len(p)):
        w[i] = ONE / (p[i] + noise[i])
    for c in range(len(mean)):
        guess, value = _flat(mean[c]), _flat(seen[c])
        for i in range(len(p)):
            s[i] += share * w[i] * (value[i] - guess[i]) ** 2
            z[i] += share * guess[i] ** 2
    w, s, z = _flat(_box(_box(weight))), _flat(_box(_box(surprise))), _flat(_box(size))
    for i in range(len(p)):
        over = max(s[i] - THRESHOLD, np.float32(0))
        real = over * over / ((over + KNEE) * w[i])
        slip = SLIP * SLIP + HASTE * HASTE * (speed[2 * i] ** 2 + speed[2 * i + 1] ** 2)
        p[i] += usual[i] + slip * z[i] + CHANGE_WEIGHT * real
        found[i] += HALF * real


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _gather(total: np.ndarray, precision: np.ndarray, values: np.ndarray, variance: np.ndarray) -> None:
    sure, spread = _flat(precision), _flat(variance)
    for i in range(len(sure)):
        sure[i] += ONE / spread[i]
    for c in range(len(values)):
        summed, value = _flat(total[c]), _flat(values[c])
        for i in range(len(sure)):
            summed[i] += value[i] / spread[i]


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH, error_model="numpy")
def _update(
    mean: np.ndarray,
    doubt: np.ndarray,
    seen: np.ndarray,
    variance: np.ndarray,
    new_mean: np.ndarray,
    new_doubt: np.ndarray,
) -> None:
    p, noise, after = _flat(doubt), _flat(variance), _flat(new_doubt)
    for i in range(len(p)):
        after[i] = p[i] * noise[i] / (p[i] + noise[i])
    for c in range(len(mean)):
        guess, value, updated = _flat(mean[c]), _flat(seen[c]), _flat(new_mean[c])
        for i in range(len(p)):
            updated[i] = guess[i] + p[i] / (p[i] + noise[i]) * (value[i] - guess[i])


@numba.njit(cache=True, inline="always")
def _flat(picture: np.ndarray) -> np.ndarray:
    return picture.reshape(-1)


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH)
def _box(picture: np.ndarray) -> np.ndarray:
    """The mean of each 3 x 3 neighbourhood."""
    rows, columns = picture.shape
    out, line = np.empty_like(picture), np.empty(columns + 2, np.float32)
    for y in range(rows):
        above, here, below, result = picture[max(y - 1, 0)], picture[y], picture[min(y + 1, rows - 1)], out[y]
        for x in range(columns):
            line[x + 1] = above[x] + here[x] + below[x]
        line[0], line[-1] = line[1], line[-2]
        for x in range(columns):
            result[x] = (line[x] + line[x + 1] + line[x + 2]) * np.float32(1 / 9)
    return out


@numba.njit(cache=True, inline="always")
def _cubic(a: np.float32, b: np.float32, c: np.float32, d: np.float32, e: np.float32, at: np.float32) -> np.float32:
    """Catmull-Rom between five samples, at most one step from the middle one."""
    before, after, beyond = b if at > 0 else d, d if at > 0 else b, e if at > 0 else a
    at = min(abs(at), ONE)
    bend = before + before - np.float32(5) * c + np.float32(4) * after - beyond
    return c + HALF * at * (after - before + at * (bend + at * (np.float32(3) * (c - after) + beyond - before)))


@numba.njit(cache=True, inline="always")
def _moved_row(row: np.ndarray, start: int, out: np.ndarray) -> None:
    """Copy from `start` on, repeating the row's ends."""
    first, last = min(max(-start, 0), len(out)), max(min(len(row) - start, len(out)), 0)
    source, target = row[start + first :], out[first:last]
    out[:first], out[last:] = row[0], row[-1]
    for x in range(len(target)):
        target[x] = source[x]


@numba.njit(cache=True, fastmath=REPEATABLE_FASTMATH)
def _carry(
    mean: np.ndarray, doubt: np.ndarray, flow: np.ndarray, sign: np.float32, moved: np.ndarray, moved_doubt: np.ndarray
) -> None:
    """Move the picture along the flow. Catmull-Rom, because bilinear steps would add up to a blur.

    Each row moves by whole pixels, and each pixel by at most one more. So no pixel needs an address of its own, and
    the loops run on vectors.
    """
    channels, rows, columns = mean.shape
    line, padded = np.empty(columns, np.float32), np.empty(columns + 4, np.float32)
    across, along, steps = np.empty(columns, np.float32), np.empty(columns, np.float32), _flat(flow)
    for y in range(rows):
        right, down = np.rint(sign * flow[y, columns // 2, 0]), np.rint(sign * flow[y, columns // 2, 1])
        row = steps[2 * columns * y :]
        for x in range(columns):
            across[x], along[x] = sign * row[2 * x] - right, sign * row[2 * x + 1] - down
        at, last = y + int(down), rows - 1
        a, b, c = min(max(at - 2, 0), last), min(max(at - 1, 0), last), min(max(at, 0), last)
        d, e = min(max(at + 1, 0), last), min(max(at + 2, 0), last)
        _moved_row(doubt[c], int(right), moved_doubt[y])
        for k in range(channels):
            for x in range(columns):
                line[x] = _cubic(mean[k, a, x], mean[k, b, x], mean[k, c, x], mean[k, d, x], mean[k, e, x], along[x])
            _moved_row(line, int(right) - 2, padded)
            for x in range(columns):
                moved[k, y, x] = _cubic(
                    padded[x], padded[x + 1], padded[x + 2], padded[x + 3], padded[x + 4], across[x]
                )
