"""Taking the mapped reflection out of the composite, and bringing what is left into the face's coordinates."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.features import Level
from polarcore.methods.temporal.fusion import Observation
from polarcore.methods.temporal.matching import CELLS_ACROSS, displaced, inverted, sampling_map
from polarcore.methods.temporal.pictures import skin_level
from polarcore.methods.temporal.planes import halve
from polarcore.methods.temporal.scale import Pair, scale_field
from polarcore.model.colour import LUMA
from polarcore.model.stacks import pixel_positions, read_at

FAR = 0.1  # share of the grid's width beyond the other view's glass at which its edge says nothing any more


@dataclass(frozen=True)
class Fit:
    """The unknowns of each frame. Displacements are (frame, row, column, xy), in cells."""

    warp: np.ndarray  # w(I_r)(p) = I_r(p + warp(p))
    lag: float  # frames by which the blocked view's shutter is later
    scale: np.ndarray  # (frame, channel, term)
    motion: np.ndarray  # what a frame shows at p, the face has at p + motion(p)
    eye: np.ndarray  # (frame, y, x): the usual eye where the face now is, small and grey

    def frames(self, some: slice) -> Fit:
        return Fit(self.warp[some], self.lag, self.scale[some], self.motion[some], self.eye[some])


def opponent_colours(clip: LensClip) -> np.ndarray:
    """From RGB to brightness, and red and blue beyond skin of that brightness: shading on skin then has no colour."""
    hue = clip.skin / (clip.skin @ LUMA)
    rows = np.array([LUMA, np.eye(3)[0] - hue[0] * LUMA, np.eye(3)[2] - hue[2] * LUMA])
    return (rows / skin_level(clip)).astype(np.float32)


def leaking_eye(clip: LensClip, fit: Fit) -> np.ndarray:
    """The usual eye's brightness, where the blocked view has it."""
    shift = clip.parallax * np.float32(CELLS_ACROSS / clip.outside.shape[1])
    return displaced(fit.eye * np.float32(skin_level(clip)), np.broadcast_to(-shift, fit.warp.shape))


def _gaps(clip: LensClip, frame: int, where: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """`Level.gaps` (y, x, 4) on the lens, at a `size` (width, height). The reflection is read at `where`."""
    beyond = cv2.remap(clip.outside, where, None, cv2.INTER_LINEAR, borderValue=99.0)  # type: ignore[call-overload]
    clipped = np.maximum(
        read_at(clip.clipped[1, frame].view(np.uint8), where, cv2.INTER_NEAREST), clip.clipped[0, frame]
    )
    far = np.minimum(beyond / np.float32(FAR * where.shape[1]), 1)
    gaps = cv2.merge([np.minimum(beyond, 1), far, clipped.astype(np.float32), np.minimum(clip.outside, 1)])
    return cv2.resize(gaps, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Warped:
    """The blocked view's reflection on the composite's grid, with the eye's leak taken out of it."""

    light: np.ndarray  # w(I_r), (frame, v, u, 3)
    gaps: np.ndarray  # (frame, y, x, 4), at half size


def warp_reflection(clip: LensClip, fit: Fit, leak: np.ndarray) -> Warped:
    shape = clip.outside.shape
    leaked, hue = displaced(leaking_eye(clip, fit), fit.warp), (leak * clip.skin / (clip.skin @ LUMA))[:, None]
    light, gaps = np.empty_like(clip.reflection), np.empty((len(leaked), shape[0] // 2, shape[1] // 2, 4), np.float32)
    for frame, field in enumerate(fit.warp):
        where = read_at(sampling_map(field, shape), clip.on_glass)
        ghost = cv2.resize(cv2.transform(leaked[frame], hue), shape[::-1])
        cv2.subtract(read_at(clip.reflection[frame], where, cv2.INTER_CUBIC), ghost, light[frame])
        gaps[frame] = _gaps(clip, frame, where, gaps.shape[2:0:-1])
    return Warped(light, gaps)


def _planes(stack: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(stack, -1, 0))


def small_pair(clip: LensClip, fit: Fit, slide: np.ndarray, leak: np.ndarray) -> Pair:
    """What the scale is fitted to. The reflection has moved over the lens by `slide` (frame, xy) cells."""
    warped, back, size = warp_reflection(clip, fit, leak), inverted(fit.motion), fit.eye.shape[1:]
    stacks = clip.composite, warped.light, warped.gaps
    composite, light, gaps = (_planes(displaced(shrunk(stack, size), back)) for stack in stacks)
    offset = fit.motion.mean((1, 2)) / (CELLS_ACROSS / 2)
    drift = offset + (slide - slide.mean(0)) / (CELLS_ACROSS / 2)
    return Pair(composite, light, gaps, opponent_colours(clip), drift, offset)


def shrunk(stack: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.array([cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA) for picture in stack])


@dataclass(frozen=True)
class Canvas:
    """The face's coordinates: the lens's grid, with room around it for as far as the face moves."""

    shape: tuple[int, ...]  # of the grid
    margin: tuple[int, int]  # x, y
    motion: np.ndarray
    back: np.ndarray

    @classmethod
    def around(cls, clip: LensClip, motion: np.ndarray) -> Canvas:
        rows, columns = np.nonzero(clip.outside == 0)
        farthest = np.abs(motion).max((0, 1, 2)).clip(0, CELLS_ACROSS / 4) * clip.outside.shape[1] / CELLS_ACROSS
        x, y = (2 * np.ceil((farthest - [columns.min(), rows.min()]).clip(0) / 2)).astype(int).tolist()
        return cls(clip.outside.shape, (x, y), motion, inverted(motion))

    def from_lens(self, frame: int) -> np.ndarray:
        """Where each of the canvas's pixels is on the grid."""
        x, y = self.margin
        shifts = sampling_map(self.back[frame], self.shape) - pixel_positions(self.shape)
        shifts = cv2.copyMakeBorder(shifts, y, y, x, x, cv2.BORDER_REPLICATE)
        return cv2.subtract(shifts + pixel_positions(shifts.shape[:2]), (x, y, 0, 0))  # type: ignore[call-overload]

    def to_lens(self, frame: int) -> np.ndarray:
        """Where each of the grid's pixels is on the canvas."""
        return cv2.add(sampling_map(self.motion[frame], self.shape), (*self.margin, 0, 0))  # type: ignore[call-overload]


def glare_of(warped: Warped, fit: Fit, frame: int) -> np.ndarray:
    """s w(I_r) in one frame."""
    scales = np.moveaxis(scale_field(fit.scale[frame], fit.eye.shape[1:]), 0, -1)
    return warped.light[frame] * cv2.resize(scales, warped.light.shape[2:0:-1])


def observe(clip: LensClip, fit: Fit, warped: Warped, canvas: Canvas) -> Observation:
    """I_cb = I_c - s w(I_r) in every frame, on the canvas."""
    opponent, frames = opponent_colours(clip), len(fit.warp)
    height, width = canvas.from_lens(0).shape[:2]
    full = np.empty((2, 1, frames, height, width), np.float32)
    colours = np.empty((2, 2, frames, height // 2, width // 2), np.float32)
    gaps = np.empty((4, *colours.shape[2:]), np.float32)
    for frame in range(frames):
        where, glare = canvas.from_lens(frame), glare_of(warped, fit, frame)
        coarse = cv2.resize(where, None, fx=0.5, fy=0.5) / 2 - 0.25
        for k, layer in enumerate((clip.composite[frame] - glare, glare)):
            full[k, 0, frame] = read_at(cv2.transform(layer, opponent[:1]), where, cv2.INTER_CUBIC)
            colour = cv2.transform(cv2.resize(layer, None, fx=0.5, fy=0.5), opponent[1:])
            colours[k, :, frame] = np.moveaxis(read_at(colour, coarse, cv2.INTER_CUBIC), -1, 0)
        gaps[:, frame] = np.moveaxis(read_at(warped.gaps[frame], coarse), -1, 0)
    eye, glare = (np.concatenate([halve(grey), colour]) for grey, colour in zip(full, colours, strict=True))
    return Observation(Level(*full), Level(eye, glare, gaps), opponent[1:].sum(1) * np.float32(skin_level(clip)))
