"""From source planes to output planes: one colour matrix over the whole frame, and a patch pasted on top."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numba
import numpy as np
from numpy.typing import ArrayLike

from polarcore.media.gamut import to_bt709
from polarcore.media.pixels import PixelFormat, Planes, pad_to_even, to_output_planes, to_rgb, to_source_rgb
from polarcore.model.colour import Curve, entry

OUTPUT = PixelFormat()


class Finisher:
    """Applies a 3x3 matrix in linear light to frames of one format, giving new planes in the output format.

    For 8-bit video every answer is looked up in a table over (U, V, Y). A clip uses a few thousand of the 65,536
    chroma pairs, so a pair's row is filled when it first appears, and the rows in use stay in the processor's cache.
    """

    def __init__(self, format: PixelFormat, matrix: ArrayLike, response: Curve) -> None:
        self._format, self._matrix, self._response = format, np.asarray(matrix, np.float32), response
        self._is_identity = not format.is_hdr and np.allclose(self._matrix, np.eye(3), atol=1e-5)
        self._state = np.zeros(256 * 256, np.uint8)
        self._table = np.empty((256 * 256, 256), np.uint32)

    def __call__(self, planes: Planes) -> Planes:
        format = self._format
        if format.is_hdr:  # one matrix does the primaries too, which saves a trip through the curve
            matrix = self._matrix @ to_bt709(format.primaries)
            return to_output_planes(self._through(matrix, to_source_rgb(planes, format)))
        if format.depth > 8 or format.subsampling[0] == 1:
            return to_output_planes(self.apply(to_rgb(planes, format)))
        y, u, v = pad_to_even(planes[0]), self._resite(planes[1]), self._resite(planes[2])
        if self._is_identity and (format.matrix, format.full_range) == (OUTPUT.matrix, OUTPUT.full_range):
            return y.copy(), u.copy(), v.copy()
        y, u, v = (_read_only(plane) for plane in (y, u, v))
        if _mark_new_pairs(u.ravel(), v.ravel(), self._state):
            self._fill_table()
        out = np.empty_like(y), np.empty_like(u), np.empty_like(v)
        _look_up(y, u, v, self._table.ravel(), *out)
        return out

    def apply(self, code: np.ndarray) -> np.ndarray:
        """The matrix applied to a float32 RGB image from `to_rgb`, in the delivered curve's code values."""
        return code.clip(0, 1) if self._is_identity else self._through(self._matrix, code)

    def _through(self, matrix: np.ndarray, code: np.ndarray) -> np.ndarray:
        code = np.ascontiguousarray(code, np.float32)
        out, rows = np.empty_like(code), (len(code), -1)
        _mix_light(code.reshape(rows), self._response.lights, matrix, self._response.delivered.codes, out.reshape(rows))
        return out

    def _resite(self, chroma: np.ndarray) -> np.ndarray:
        """A chroma plane sampled where the output's is. MJPEG, for one, is 4:2:2 with centred samples."""
        (x, y), rows = self._format.siting, self._format.subsampling[1]
        if (x, y, rows) == (*OUTPUT.siting, 2):
            return chroma
        to_source = np.array([[1, 0, -x / 2], [0, 2 / rows, (0.5 - y) / rows]])
        size = chroma.shape[1], -(-chroma.shape[0] * rows // 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(chroma, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _fill_table(self) -> None:
        new = np.flatnonzero(self._state == _WANTED)
        format = replace(self._format, subsampling=(1, 1), siting=(0, 0))
        for start in range(0, len(new), 256):
            pairs = new[start : start + 256]
            planes = np.broadcast_arrays(np.arange(256), pairs[:, None] >> 8, pairs[:, None] & 255)
            code = self.apply(to_rgb(tuple(plane.astype(np.uint8) for plane in planes), format))
            # Chroma is kept in half steps, and each field has room for the sum of four entries.
            samples = (cv2.transform(code, OUTPUT.encoding() * [[1], [2], [2]]) + 0.5).astype(np.uint32)
            self._table[pairs] = samples[..., 0] | samples[..., 1] << 10 | samples[..., 2] << 21
        self._state[new] = _FILLED


def paste(planes: Planes, patch: np.ndarray, origin: ArrayLike) -> None:
    """Blend a uint8 RGBA patch into output planes, in place. `origin` is even, and the patch may overhang."""
    alpha = cv2.extractChannel(patch, 3)
    left, top, width, height = cv2.boundingRect(alpha)
    if not width:
        return
    # Two spare pixels give the chroma filter its neighbours.
    left, top, right, bottom = max(left - 2, 0) & ~1, max(top - 2, 0) & ~1, left + width + 2, top + height + 2
    x, y = np.add(origin, (left, top)).tolist()
    alpha = pad_to_even(alpha[top:bottom, left:right])
    half = cv2.resize(alpha, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    new = to_output_planes(cv2.cvtColor(patch[top:bottom, left:right], cv2.COLOR_RGBA2RGB))
    _blend(planes[0], new[0], np.ascontiguousarray(alpha), x, y)
    _blend(planes[1], new[1], half, x // 2, y // 2)
    _blend(planes[2], new[2], half, x // 2, y // 2)


def paste_rgb(image: np.ndarray, patch: np.ndarray, origin: ArrayLike) -> np.ndarray:
    """`paste` for a uint8 RGB image, which keeps its full colour resolution."""
    channels, alpha = cv2.split(image), cv2.extractChannel(patch, 3)
    for number, channel in enumerate(channels):
        _blend(channel, cv2.extractChannel(patch, number), alpha, *np.asarray(origin).tolist())
    return cv2.merge(channels)


def _read_only(plane: np.ndarray) -> np.ndarray:
    """Numba compiles once for each kind of array, so give it only one."""
    plane = np.ascontiguousarray(plane).view()
    plane.flags.writeable = False
    return plane


@numba.njit(cache=True, nogil=True)
def _mix_light(code: np.ndarray, lights: np.ndarray, m: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """Code values to light, through a matrix, and back. A row at a time, so that it stays in the cache."""
    count = code.shape[1]
    light, mixed, places = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.uint32)
    a, b, c, d, e, f, g, h, k = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2], m[2, 0], m[2, 1], m[2, 2]
    for row in range(len(code)):
        source, target = code[row], out[row]
        for i in range(count):
            places[i] = entry(source[i])
        for i in range(count):
            light[i] = lights[places[i]]
        for x in range(count // 3):
            red, green, blue = light[3 * x], light[3 * x + 1], light[3 * x + 2]
            mixed[3 * x] = a * red + b * green + c * blue
            mixed[3 * x + 1] = d * red + e * green + f * blue
            mixed[3 * x + 2] = g * red + h * green + k * blue
        for i in range(count):
            places[i] = entry(np.sqrt(mixed[i]))
        for i in range(count):
            target[i] = codes[places[i]]


_WANTED, _FILLED = 1, 2


@numba.njit(cache=True, nogil=True)
def _mark_new_pairs(u: np.ndarray, v: np.ndarray, state: np.ndarray) -> bool:
    found = False
    for i in range(len(u)):
        pair = np.uint32(u[i]) << np.uint32(8) | np.uint32(v[i])
        if state[pair] != _FILLED:
            state[pair], found = _WANTED, True
    return found


@numba.njit(cache=True, nogil=True)
def _look_up(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    table: np.ndarray,
    new_y: np.ndarray,
    new_u: np.ndarray,
    new_v: np.ndarray,
) -> None:
    for row in range(u.shape[0]):
        upper, lower, us, vs = y[2 * row], y[2 * row + 1], u[row], v[row]
        new_upper, new_lower, new_us, new_vs = new_y[2 * row], new_y[2 * row + 1], new_u[row], new_v[row]
        for x in range(u.shape[1]):
            at = np.uint64(us[x]) << np.uint64(16) | np.uint64(vs[x]) << np.uint64(8)
            a, b = table[at + upper[2 * x]], table[at + upper[2 * x + 1]]
            c, d = table[at + lower[2 * x]], table[at + lower[2 * x + 1]]
            new_upper[2 * x], new_upper[2 * x + 1], new_lower[2 * x], new_lower[2 * x + 1] = a, b, c, d
            total = np.int64(a + b + c + d)
            tie = 3 + ((x + row) & 1)  # ties go up and down in turn, so that rounding adds no tint
            new_us[x], new_vs[x] = ((total >> 10 & 2047) + tie) >> 3, ((total >> 21) + tie) >> 3


@numba.njit(cache=True, nogil=True)
def _blend(plane: np.ndarray, new: np.ndarray, alpha: np.ndarray, x: int, y: int) -> None:
    first, last = max(-x, 0), min(new.shape[1], plane.shape[1] - x)
    for row in range(max(-y, 0), min(new.shape[0], plane.shape[0] - y) if first < last else 0):
        old, values, weights = plane[y + row, x + first :], new[row, first:], alpha[row, first:]
        for i in range(last - first):
            weight = np.uint32(weights[i])
            old[i] = np.uint32(values[i] * weight + old[i] * (np.uint32(255) - weight) + np.uint32(127)) // np.uint32(
                255
            )
