"""A frame as its source stores it, three planes, and the conversions between planes and RGB code values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numba
import numpy as np

from polarcore.media.gamut import to_bt709
from polarcore.model.colour import HDR, Curve

Planes = tuple[np.ndarray, ...]
Real = float | np.float32

# The weights of red and blue in luma.
_LUMA_WEIGHTS = {"bt709": (0.2126, 0.0722), "bt601": (0.299, 0.114), "bt2020": (0.2627, 0.0593)}


@dataclass(frozen=True)
class PixelFormat:
    """How to read three planes. The default is what outputs use. `PixelFormat(**asdict(format))` survives JSON."""

    depth: int = 8
    subsampling: tuple[int, int] = (2, 2)
    matrix: str = "bt709"  # or bt601, bt2020, or rgb when the planes are R, G, B
    full_range: bool = False
    transfer: str = "srgb"  # a name for model.colour.Curve
    siting: tuple[float, float] = (0.0, 0.5)  # (x, y) of the first chroma sample, in luma pixels
    primaries: int = 1  # the ITU-T H.273 code. HDR is converted to BT.709's; otherwise they pass to outputs

    def __post_init__(self) -> None:
        object.__setattr__(self, "subsampling", tuple(self.subsampling))
        object.__setattr__(self, "siting", tuple(self.siting))

    @staticmethod
    def rgb(depth: int = 8, transfer: str = "srgb") -> PixelFormat:
        return PixelFormat(depth, (1, 1), "rgb", True, transfer, (0.0, 0.0))

    @property
    def dtype(self) -> type[np.unsignedinteger]:
        return np.uint8 if self.depth <= 8 else np.uint16

    @property
    def is_hdr(self) -> bool:
        return self.transfer in HDR

    def plane_shapes(self, width: int, height: int) -> tuple[tuple[int, int], ...]:
        chroma = (-(-height // self.subsampling[1]), -(-width // self.subsampling[0]))
        return (height, width), chroma, chroma

    def encoding(self) -> np.ndarray:
        """The 3x4 affine map from RGB code values to the planes' samples."""
        top, step = 2**self.depth - 1, 2 ** (self.depth - 8)
        if self.matrix == "rgb":
            return top * np.eye(3, 4)
        red, blue = _LUMA_WEIGHTS[self.matrix]
        y = np.array([red, 1 - red - blue, blue])
        rows = np.array([y, ((0, 0, 1) - y) / (2 - 2 * blue), ((1, 0, 0) - y) / (2 - 2 * red)])
        gain = np.full(3, top) if self.full_range else np.array([219, 224, 224]) * step
        return np.column_stack([rows * gain[:, None], np.array([0 if self.full_range else 16, 128, 128]) * step])


_FROM_CODE = PixelFormat().encoding().astype(np.float32)
_FROM_BYTES = _FROM_CODE / np.array([255, 255, 255, 1], np.float32)


@cache
def _decoding(format: PixelFormat) -> np.ndarray:
    """The 3x4 affine map from the planes' samples to RGB code values."""
    return np.linalg.inv(np.vstack([format.encoding(), (0, 0, 0, 1)]))[:3].astype(np.float32)


def crop(planes: Planes, format: PixelFormat, x: int, y: int, width: int, height: int) -> Planes:
    """A box of the frame, without a copy. `x` and `y` are even."""
    sx, sy = format.subsampling
    rows, columns = format.plane_shapes(width, height)[1]
    chroma = np.s_[y // sy : y // sy + rows, x // sx : x // sx + columns]
    return planes[0][y : y + height, x : x + width], planes[1][chroma], planes[2][chroma]


def to_rgb(planes: Planes, format: PixelFormat) -> np.ndarray:
    """Float32 (height, width, 3) code values, nominally 0..1 and not clipped.

    HDR keeps its own curve, and so its headroom, but gets the BT.709 primaries that matrices and priors assume.
    """
    code = to_source_rgb(planes, format)
    if not format.is_hdr or format.primaries == 1:
        return code
    curve = Curve.named(format.transfer)
    return curve.to_code(cv2.transform(curve.to_light(code), to_bt709(format.primaries)))


def to_source_rgb(planes: Planes, format: PixelFormat) -> np.ndarray:
    """As `to_rgb`, but always in the source's own primaries."""
    rgb = np.empty((*planes[0].shape, 3), np.float32)
    y, u, v = (plane.copy() for plane in planes)  # Numba compiles anew for read-only or strided arrays
    _to_rgb(y, u, v, format.subsampling, np.array(format.siting), _decoding(format), rgb)
    return rgb


def to_rgb8(planes: Planes, format: PixelFormat) -> np.ndarray:
    """Uint8 (height, width, 3) code values to look at. HDR is shown as it is delivered."""
    rgb = to_rgb(planes, format)
    if format.is_hdr:
        curve = Curve.named(format.transfer)
        rgb = curve.delivered.to_code(curve.to_light(rgb))
    return _quantise(rgb.ravel()).reshape(rgb.shape)


def luma(planes: Planes, format: PixelFormat) -> np.ndarray:
    """Uint8 brightness, in the source's range. For 8-bit video this is the first plane itself, not a copy."""
    plane = planes[0]
    if format.matrix == "rgb":
        plane = (planes[0] >> 2) + (planes[1] >> 1) + (planes[2] >> 2)
    return plane if format.depth == 8 else (plane >> (format.depth - 8)).astype(np.uint8)


def to_output_planes(rgb: np.ndarray) -> Planes:
    """Planes in the default `PixelFormat` for a uint8 or 0..1 float image. An odd size gains a row or column."""
    encoding = _FROM_BYTES if rgb.dtype == np.uint8 else _FROM_CODE
    rgb = np.ascontiguousarray(pad_to_even(rgb), np.float32)
    y, u, v = (np.empty(shape, np.uint8) for shape in PixelFormat().plane_shapes(rgb.shape[1], rgb.shape[0]))
    _to_yuv420(rgb, encoding, y, u, v)
    return y, u, v


def pad_to_even(image: np.ndarray) -> np.ndarray:
    """Repeat the last row or column where needed: 4:2:0 H.264 has no odd sizes."""
    rows, columns = (side % 2 for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE) if rows or columns else image


@numba.njit(cache=True, inline="always")
def to_byte(value: Real) -> np.uint8:
    return np.uint8(np.int32(min(max(value + np.float32(0.5), np.float32(0)), np.float32(255))))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _quantise(values: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), np.uint8)
    for i in range(len(values)):
        out[i] = to_byte(values[i] * np.float32(255))
    return out


@numba.njit(cache=True, inline="always")
def _cubic(position: float) -> tuple[int, np.float32, np.float32, np.float32, np.float32]:
    """The sample below a position, and the Catmull-Rom weights of it, the one before and the two after."""
    below = int(np.floor(position))
    t = position - below
    return (
        below,
        np.float32(t * (t * (2 - t) - 1) / 2),
        np.float32((t * t * (3 * t - 5) + 2) / 2),
        np.float32(t * (t * (4 - 3 * t) + 1) / 2),
        np.float32(t * t * (t - 1) / 2),
    )


@numba.njit(cache=True, nogil=True, fastmath=True)
def _chroma_row(
    plane: np.ndarray, row: int, step: tuple[int, int], siting: np.ndarray, line: np.ndarray, out: np.ndarray
) -> None:
    """Interpolate a chroma plane along one luma row. `line` is scratch, with two spare samples at each end."""
    last, width = plane.shape[0] - 1, plane.shape[1]
    at, w0, w1, w2, w3 = _cubic((row - siting[1]) / step[1])
    a, b, c, d = plane[max(at - 1, 0)], plane[max(at, 0)], plane[min(at + 1, last)], plane[min(at + 2, last)]
    inner = line[2:]
    for x in range(width):
        inner[x] = w0 * np.float32(a[x]) + w1 * np.float32(b[x]) + w2 * np.float32(c[x]) + w3 * np.float32(d[x])
    line[0] = line[1] = inner[0]
    inner[width] = inner[width + 1] = inner[width - 1]
    if step[0] == 1:
        for x in range(width):
            out[x] = inner[x]
        return
    at, w0, w1, w2, w3 = _cubic(-siting[0] / 2)
    even = line[at + 1 :]
    at, v0, v1, v2, v3 = _cubic((1 - siting[0]) / 2)
    odd = line[at + 1 :]
    for x in range(width):
        out[2 * x] = w0 * even[x] + w1 * even[x + 1] + w2 * even[x + 2] + w3 * even[x + 3]
        out[2 * x + 1] = v0 * odd[x] + v1 * odd[x + 1] + v2 * odd[x + 2] + v3 * odd[x + 3]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _to_rgb(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    step: tuple[int, int],
    siting: np.ndarray,
    m: np.ndarray,
    rgb: np.ndarray,
) -> None:
    height, width = y.shape
    line = np.empty(u.shape[1] + 4, np.float32)
    us, vs = np.empty(width + 1, np.float32), np.empty(width + 1, np.float32)
    red, green, blue = affine_row(m, 0), affine_row(m, 1), affine_row(m, 2)
    flat = rgb.reshape(height, 3 * width)
    for row in range(height):
        _chroma_row(u, row, step, siting, line, us)
        _chroma_row(v, row, step, siting, line, vs)
        ys, out = y[row], flat[row]
        for x in range(width):
            a, b, c = np.float32(ys[x]), us[x], vs[x]
            out[3 * x] = affine(red, a, b, c)
            out[3 * x + 1] = affine(green, a, b, c)
            out[3 * x + 2] = affine(blue, a, b, c)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _to_yuv420(rgb: np.ndarray, m: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    height, width = y.shape
    to_y, to_u, to_v = affine_row(m, 0), affine_row(m, 1), affine_row(m, 2)
    flat = rgb.reshape(height, 3 * width)
    for row in range(height):
        source, out = flat[row], y[row]
        for x in range(width):
            out[x] = to_byte(affine(to_y, source[3 * x], source[3 * x + 1], source[3 * x + 2]))
    us, vs = np.empty(width + 1, np.float32), np.empty(width + 1, np.float32)
    for row in range(height // 2):
        upper, lower = flat[2 * row], flat[2 * row + 1]
        for x in range(width):
            r = (upper[3 * x] + lower[3 * x]) * np.float32(0.5)
            g = (upper[3 * x + 1] + lower[3 * x + 1]) * np.float32(0.5)
            b = (upper[3 * x + 2] + lower[3 * x + 2]) * np.float32(0.5)
            us[x + 1], vs[x + 1] = affine(to_u, r, g, b), affine(to_v, r, g, b)
        for line, out in ((us, u[row]), (vs, v[row])):
            line[0] = line[1]
            for x in range(width // 2):  # centred on even columns, where H.264 sites its chroma
                out[x] = to_byte((line[2 * x] + line[2 * x + 2]) * np.float32(0.25) + line[2 * x + 1] * np.float32(0.5))


@numba.njit(cache=True, inline="always")
def affine_row(matrix: np.ndarray, row: int) -> tuple[float, float, float, float]:
    """A row of a 3x4 matrix as scalars, which stay in registers so that the caller's loop vectorises."""
    return matrix[row, 0], matrix[row, 1], matrix[row, 2], matrix[row, 3]


@numba.njit(cache=True, inline="always")
def affine(row: tuple[float, float, float, float], a: Real, b: Real, c: Real) -> Real:
    return row[0] * a + row[1] * b + row[2] * c + row[3]
