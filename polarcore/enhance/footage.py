"""A stretch of paired, tracked footage, and reading it on the lens grids."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from polarcore.glasses.fingers import Cover, outline_covers, wider_grid
from polarcore.glasses.grid import LensGrid
from polarcore.glasses.picture import Shot
from polarcore.glasses.stretches import stretches
from polarcore.media.pixels import to_rgb
from polarcore.methods.temporal.clip import LensClip
from polarcore.model.colour import LUMA, Curve
from polarcore.model.stacks import read_at

CLIPPED = 0.97  # code value from which a channel may have been cut off
FACE_BAND = np.linspace(0.14, 0.24, 4)  # lens widths outside the glass at which the face is sampled
USUAL_PASSAGE = 0.6  # share of the skin's light that is seen through a lens, until that is measured
CLEAR_SIGHTS = 7  # frames that show what a covered lens usually looks like
PATCH_MARGIN = 0.24  # of the width of the glasses: the face band on both sides


@dataclass(frozen=True)
class Footage:
    """Consecutive frames of both views, cut down to the glasses."""

    shots: Sequence[Sequence[Shot | None]]  # [frame][view]; where a frame was dropped, a neighbour stands in
    outlines: np.ndarray  # (frame, view, lens, point, xy), in frame pixels
    usable: np.ndarray  # bool (frame, lens): seen well enough in both views to be enhanced
    borrowed: np.ndarray  # (frame, view): by how many frames the stand-in is later; 0 for the frame's own
    covered: np.ndarray = field(default_factory=lambda: np.zeros(0))  # bool (frame, lens); by default nowhere

    def __post_init__(self) -> None:
        if not self.covered.size:
            object.__setattr__(self, "covered", np.zeros_like(self.usable))

    def shot(self, frame: int, view: int) -> Shot:
        shot = self.shots[frame][view]
        assert shot is not None, "a usable frame has both views"
        return shot

    def homographies(self, grid: LensGrid, frames: range, view: int, lens: int) -> dict[int, np.ndarray]:
        """For each frame, the map from the lens's grid to the shot."""
        origins = np.array([self.shot(frame, view).origin for frame in frames])
        return dict(zip(frames, grid.homography(self.outlines[frames, view, lens] - origins[:, None]), strict=True))

    def speeds(self, frames: range, lens: int) -> np.ndarray:
        """How fast (frame, view, xy) the lens moves, in pixels a frame."""
        centres = self.outlines[frames, :, lens].mean(2)
        return np.gradient(centres, axis=0) if len(frames) > 1 else np.zeros_like(centres)

    def calm(self, values: np.ndarray, frames: float) -> np.ndarray:
        """`values` (frame, ...), smoothed over about so many `frames` on each side."""
        return gaussian_filter1d(values, frames, axis=0, mode="nearest")

    def covers(self, optics: Optics, lens: int, view: int, frames: range) -> dict[int, Cover]:
        return find_covers(self, optics, lens, view, frames)

    def code(self, frame: int, view: int) -> np.ndarray:
        shot = self.shot(frame, view)
        return to_rgb(shot.planes, shot.format)


def usable_stretches(footage: Footage, wanted: range) -> Iterator[tuple[int, range, range, range]]:
    """Each lens with each usable stretch that has wanted frames, and their places in the stretch and in `wanted`."""
    for lens in (0, 1):
        for stretch in stretches(footage.usable[:, lens]):
            start, stop = max(stretch.start, wanted.start), min(stretch.stop, wanted.stop)
            if start < stop:
                own, rows = (range(start - first, stop - first) for first in (stretch.start, wanted.start))
                yield lens, stretch, own, rows


@dataclass(frozen=True)
class Optics:
    """What is needed to read both views of a lens as light on one grid."""

    grids: tuple[LensGrid, LensGrid]
    curves: tuple[Curve, Curve]
    see_through: tuple[int, int]
    usual_width: float  # of the glasses, in source pixels
    fps: float

    def clear_view(self, lens: int) -> int:
        """The view that sees through a lens."""
        return self.see_through.index(lens)


def read_points(
    code: np.ndarray, homography: np.ndarray, points: np.ndarray, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """A shot at positions (y, x, xy) on a lens's grid."""
    return read_at(code, cv2.perspectiveTransform(points, homography), interpolation)


def face_points(grid: LensGrid) -> np.ndarray:
    """Positions on the brow and the cheek. To the sides lie the nose's bridge, the temples and the room."""
    return np.ascontiguousarray(grid.spokes(FACE_BAND)[:, np.abs(grid.outward[:, 1]) > 0.8])


def glasses_width(outlines: np.ndarray) -> np.ndarray:
    """A size of the glasses in outlines (..., lens, point, xy) that is about their width and ignores roll."""
    return 3.5 * np.sqrt(outlines.var((-3, -2)).sum(-1))


@dataclass(frozen=True)
class LensReading:
    """One lens over a stretch of frames."""

    clip: LensClip
    exposure: np.ndarray  # (frame, 3): the clear view's sensitivity over the blocked view's
    face: np.ndarray  # (frame, point, 3): the brow and cheek in the clear view
    clipped: np.ndarray  # bool (frame, v, u): in either view. The clip's own mask also holds what a finger hides


def read_lens(
    footage: Footage, optics: Optics, lens: int, frames: range, parallax: np.ndarray, skin: np.ndarray | None = None
) -> LensReading:
    """Both views of a lens on its grid.

    `parallax` is the face's shift in the blocked view, in grid pixels, and `skin` its colour through the lens.
    """
    grid, clear = optics.grids[lens], optics.clear_view(lens)
    around = face_points(grid)
    glass = np.empty((2, len(frames), *grid.shape, 3), np.float32)
    clipped = np.empty(glass.shape[:-1], bool)
    hidden = np.zeros(glass.shape[:-1], bool)
    face = np.empty((2, len(frames), around.shape[1], 3), np.float32)
    for role, (view, points) in enumerate(((clear, around), (1 - clear, around + parallax.astype(np.float32)))):
        for k, (frame, homography) in enumerate(footage.homographies(grid, frames, view, lens).items()):
            code = footage.code(frame, view)
            seen = read_points(code, homography, grid.on_glass, cv2.INTER_CUBIC)
            glass[role, k] = optics.curves[view].to_light(seen)
            unclipped = cv2.inRange(seen, (-9.0,) * 3, (CLIPPED,) * 3)  # type: ignore[call-overload]
            clipped[role, k] = cv2.erode(unclipped, np.ones((3, 3), np.uint8)) == 0
            face[role, k] = optics.curves[view].to_light(read_points(code, homography, points)).mean(0)
        for k, cover in footage.covers(optics, lens, view, frames).items():
            stand_in = read_at(cover.behind, grid.on_glass)
            glass[role, k][cover.mask] = stand_in[cover.mask]
            hidden[role, k] = cover.mask
    exposure = _exposure_ratio(footage, *face)
    for picture, ratio in zip(glass[1], exposure, strict=True):
        cv2.transform(picture, np.diag(ratio), picture)
    clip = LensClip(
        composite=glass[0],
        reflection=glass[1],
        clipped=clipped | hidden,
        outside=grid.outside,
        on_glass=grid.on_glass,
        parallax=parallax.astype(np.float32),
        delay=footage.borrowed[frames, 1 - clear] - footage.borrowed[frames, clear],
        nearness=(glasses_width(footage.outlines[frames]).mean(1) / optics.usual_width).astype(np.float32),
        skin=(USUAL_PASSAGE * np.median(face[0], (0, 1)) if skin is None else skin) + np.float32(1e-4),
        fps=optics.fps,
    )
    return LensReading(clip, exposure, face[0], clipped[0] | clipped[1])


def find_covers(footage: Footage, optics: Optics, lens: int, view: int, frames: range) -> dict[int, Cover]:
    """What lies over the lens in one view, by place among these usable frames."""
    covered, grid = footage.covered[frames, lens], optics.grids[lens]
    if not covered.any():
        return {}
    places, homographies = wider_grid(grid), footage.homographies(grid, frames, view, lens)

    def light(k: int) -> np.ndarray:
        return optics.curves[view].to_light(read_points(footage.code(frames[k], view), homographies[frames[k]], places))

    clear, covers = np.flatnonzero(~covered), dict[int, Cover]()
    for run in stretches(covered):
        nearest = clear[np.argsort(np.abs(2 * clear + 1 - run.start - run.stop), kind="stable")[:CLEAR_SIGHTS]]
        covers |= dict(
            zip(run, outline_covers(grid, [light(k) for k in run], [light(k) for k in nearest]), strict=True)
        )
    return covers


def _exposure_ratio(footage: Footage, clear: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """From the same bits of face in both views. Brightness may jump from frame to frame; white balance drifts."""
    ratios = np.log((clear + 1e-3) / (blocked + 1e-3))
    ratios = np.sort(ratios, 1)[:, ratios.shape[1] // 4 : -(ratios.shape[1] // 4)].mean(1)
    level = ratios @ LUMA
    calm = footage.calm(level, 1.5)
    # Small changes are the measurement's own jitter, and large ones are a camera's.
    level = level + (calm - level).clip(-0.01, 0.01)
    balance = footage.calm(ratios - (ratios @ LUMA)[:, None], 5)
    return np.exp(level[:, None] + balance).astype(np.float32)


def patch_size_for(outlines: np.ndarray, limit: np.ndarray) -> tuple[int, int]:
    """An even (width, height), within `limit`, that holds any of `outlines` (sample, lens, point, xy) and some face."""
    extent = np.ptp(outlines, axis=(1, 2)) + PATCH_MARGIN * glasses_width(outlines)[:, None]
    width, height = (2 * (np.minimum(8 * np.ceil(np.nanmax(extent, 0) / 8), limit) // 2)).astype(int).tolist()
    return width, height


def cut_to_glasses(shot: Shot, outlines: np.ndarray, size: tuple[int, int]) -> Shot:
    """A copy of the part of a shot around `outlines` (lens, point, xy), or of its middle where they are NaN."""
    points = outlines.reshape(-1, 2)
    points = points[np.isfinite(points[:, 0])]
    centre = (points.min(0) + points.max(0)) / 2 if len(points) else np.add(shot.origin, np.divide(shot.shape, 2))
    part = shot.window(centre, size)
    return Shot(tuple(plane.copy() for plane in part.planes), part.format, part.origin)
