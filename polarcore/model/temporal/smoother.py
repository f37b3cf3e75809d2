"""A Kalman smoother for every pixel of a moving picture, which lets go wherever the picture really changes."""

import numba
import numpy as np

ONE = np.float32(1)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def smooth(
    seen: np.ndarray,
    variance: np.ndarray,
    flow: np.ndarray,
    drift: np.ndarray,
    tuning: tuple[float, float, float, float, float],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and variance of each frame given all of them, and the squared change found since the frame before.

    `seen` (frame, channel, y, x) has errors of `variance` (frame, y, x). What is at p in frame t - 1 is at
    p + flow[t] in frame t, give or take a variance of `drift[t]`. `tuning` is the share of its own size by which a
    value may change unnoticed, how many times its expected variance a change must be to count, and its weight then.
    """
    frames, channels, rows, columns = seen.shape
    slip, threshold, boost = np.float32(tuning[0] ** 2), np.float32(tuning[1]), np.float32(tuning[2])
    haste, knee = np.float32(tuning[3] ** 2), np.float32(tuning[4])
    precision = ONE / variance
    total = np.empty_like(seen)
    for t in range(frames):
        for c in range(channels):
            _flat(total[t, c])[:] = _flat(seen[t, c]) * _flat(precision[t])
    change = np.zeros_like(variance)
    mean, doubt = np.empty_like(seen[0]), np.empty_like(variance[0])
    for direction in (1, -1):
        first = 0 if direction == 1 else frames - 1
        before, doubt_before = seen[first].copy(), variance[first].copy()
        for t in range(first + direction, first + direction * frames, direction):
            step = t if direction == 1 else t + 1
            _carry(before, doubt_before, flow[step], np.float32(-direction), mean, doubt)
            found = _find_change(mean, doubt, seen[t], variance[t], threshold, knee)
            size = _flat(_box(_energy(mean)))
            p, noise, prior, sure, moved = (
                _flat(doubt),
                _flat(variance[t]),
                _flat(drift[step]),
                _flat(precision[t]),
                _flat(change[step]),
            )
            after, speed = _flat(doubt_before), _flat(flow[step])
            for i in range(rows * columns):
                p[i] += (
                    prior[i] + (slip + haste * (speed[2 * i] ** 2 + speed[2 * i + 1] ** 2)) * size[i] + boost * found[i]
                )
                sure[i] += ONE / p[i]
                moved[i] += np.float32(0.5) * found[i]
                after[i] = p[i] * noise[i] / (p[i] + noise[i])
            for c in range(channels):
                guess, value, summed, updated = _flat(mean[c]), _flat(seen[t, c]), _flat(total[t, c]), _flat(before[c])
                for i in range(rows * columns):
                    summed[i] += guess[i] / p[i]
                    updated[i] = guess[i] + p[i] / (p[i] + noise[i]) * (value[i] - guess[i])
    for t in range(frames):
        for c in range(channels):
            _flat(total[t, c])[:] = _flat(total[t, c]) / _flat(precision[t])
    return total, ONE / precision, change


@numba.njit(cache=True, inline="always")
def _flat(picture: np.ndarray) -> np.ndarray:
    return picture.reshape(-1)


@numba.njit(cache=True, fastmath=True)
def _energy(picture: np.ndarray) -> np.ndarray:
    out = np.zeros(picture.shape[1:], np.float32)
    flat, share = _flat(out), np.float32(1 / len(picture))
    for c in range(len(picture)):
        values = _flat(picture[c])
        for i in range(len(flat)):
            flat[i] += share * values[i] * values[i]
    return out


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _find_change(
    mean: np.ndarray, doubt: np.ndarray, seen: np.ndarray, variance: np.ndarray, threshold: float, knee: float
) -> np.ndarray:
    """By how much each neighbourhood's squared surprise exceeds what the errors explain."""
    weight = ONE / (doubt + variance)
    excess = _flat(_box(_box(_energy(seen - mean) * weight)))
    weights = _flat(_box(_box(weight)))
    for i in range(len(excess)):
        over = max(excess[i] - threshold, np.float32(0))
        excess[i] = over * over / ((over + knee) * weights[i])
    return excess


@numba.njit(cache=True, fastmath=True)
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
def _cubic(a: float, b: float, c: float, d: float, at: float) -> float:
    half = np.float32(0.5)
    return b + half * at * (
        c - a + at * (a + a - np.float32(5) * b + np.float32(4) * c - d + at * (np.float32(3) * (b - c) + d - a))
    )


@numba.njit(cache=True, fastmath=True)
def _carry(
    mean: np.ndarray, doubt: np.ndarray, flow: np.ndarray, sign: float, moved: np.ndarray, moved_doubt: np.ndarray
) -> None:
    """Move the picture along the flow. Catmull-Rom, because bilinear steps would add up to a blur."""
    channels, rows, columns = mean.shape
    one, two, three = np.uint32(1), np.uint32(2), np.uint32(3)
    padded = np.empty((rows + 3, columns + 3), np.float32)
    for c in range(channels):
        for y in range(rows + 3):
            line, source = padded[y], mean[c, min(max(y - 1, 0), rows - 1)]
            for x in range(columns):
                line[x + 1] = source[x]
            line[0], line[-2], line[-1] = source[0], source[-1], source[-1]
        for y in range(rows):
            for x in range(columns):
                u = min(max(np.float32(x) + sign * flow[y, x, 0], np.float32(0)), np.float32(columns - 1))
                v = min(max(np.float32(y) + sign * flow[y, x, 1], np.float32(0)), np.float32(rows - 1))
                j, i = np.uint32(u), np.uint32(v)
                u, v = u - np.float32(j), v - np.float32(i)
                moved[c, y, x] = _cubic(
                    _cubic(padded[i, j], padded[i + one, j], padded[i + two, j], padded[i + three, j], v),
                    _cubic(
                        padded[i, j + one],
                        padded[i + one, j + one],
                        padded[i + two, j + one],
                        padded[i + three, j + one],
                        v,
                    ),
                    _cubic(
                        padded[i, j + two],
                        padded[i + one, j + two],
                        padded[i + two, j + two],
                        padded[i + three, j + two],
                        v,
                    ),
                    _cubic(
                        padded[i, j + three],
                        padded[i + one, j + three],
                        padded[i + two, j + three],
                        padded[i + three, j + three],
                        v,
                    ),
                    u,
                )
                moved_doubt[y, x] = doubt[i + np.uint32(v > 0.5), j + np.uint32(u > 0.5)]
