"""How well the rig is set up, read from one frame of each view, and what to change about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import Rim, pose_terms, size_of
from polarcore.media.pixels import to_source_rgb
from polarcore.model.colour import LUMA
from polarcore.model.stacks import pixel_positions

TOP_CODE = 0.985  # from which a channel counts as clipped
SIZE = 64  # of the glasses, in the pictures that the leak is read from
EYE_SHIFTS = range(-3, 4)  # pixels there by which the eye may lie elsewhere in the other view
GLARE_SHIFTS = [shift for shift in range(-18, 19) if abs(shift) > 3]

MUCH_LEAK = 0.2  # glare alone can read as 0.17
MUCH_CLIPPED = 0.03
SMALL_LENS = 40  # pixels across
UNEVEN_EXPOSURE = 1.5


class Meters(NamedTuple):
    leak: np.ndarray
    """(view,): the share of the eye's light that shows in the lens that the view should block."""
    clipped: np.ndarray
    """(view, lens): the share of the glass that is clipped."""
    lens_width: float
    """Pixels."""
    exposure_ratio: float
    """The left view's light over the right's."""


def read_meters(rim: Rim, shots: Sequence[Shot], poses: Sequence[np.ndarray], see_through: Sequence[int]) -> Meters:
    """The frames should be of nearly one moment. Under glare, the leak is good to about 0.1."""
    views = list(zip((shot.around(pose, 0.35) for shot, pose in zip(shots, poses, strict=True)), poses, strict=True))
    cheeks = pose_terms(rim.beyond(np.linspace(0.12, 0.25, 4).reshape(-1, 1, 1))[:, :, 6:27])
    left, right = (picture.light_at(cheeks @ pose) @ LUMA + 1e-4 for picture, pose in views)
    exposure_ratio, leak = float(np.median(left / right)), np.zeros(2)
    for clear_view, lens in enumerate(see_through):
        places, glass = _glass_pixels(rim.glass[lens])
        seen = [picture.light_at(pose_terms(places) @ pose) @ LUMA for picture, pose in views]
        seen[1] *= exposure_ratio
        leak[1 - clear_view] = _leak(seen[clear_view], seen[1 - clear_view], glass)
    outlines = [rim.outlines(pose) for pose in poses]
    clipped = [_clipped_shares(*view) for view in zip(shots, poses, outlines, strict=True)]
    return Meters(leak, np.array(clipped), float(np.ptp(np.array(outlines)[..., 0], axis=-1).mean()), exposure_ratio)


def pool_meters(readings: Sequence[Meters]) -> Meters:
    """The usual leak, size and exposure of several readings, and their mean clipping."""
    leak, clipped, width, ratio = zip(*readings, strict=True)
    return Meters(np.median(leak, 0), np.mean(clipped, 0), float(np.median(width)), float(np.median(ratio)))


def advice(meters: Meters) -> Iterator[str]:
    """What will hurt the result, and what to change; the worst first."""
    for side, leak in zip(("left", "right"), meters.leak, strict=True):
        if leak > MUCH_LEAK:
            yield (
                f"The {side} camera's filter lets about {leak:.0%} of the eye through the lens that it should block. "
                "Check which way it faces, and turn it until that lens is darkest."
            )
    if (clipped := meters.clipped.max()) > MUCH_CLIPPED:
        yield (
            f"Glare clips {clipped:.0%} of a lens, and the eye is lost there. Lower the exposure, or dim or move the "
            "light that the lenses mirror."
        )
    if meters.lens_width < SMALL_LENS:
        yield f"The lenses are under {SMALL_LENS} pixels wide, which leaves little of the eye. Move the cameras closer."
    if (ratio := max(meters.exposure_ratio, 1 / meters.exposure_ratio)) > UNEVEN_EXPOSURE:
        side = "left" if meters.exposure_ratio > 1 else "right"
        yield f"The {side} camera records {ratio:.1f} times as much light as the other. Give both the same exposure."


def _glass_pixels(glass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shape's coordinates (y, x, xy) of a small picture of one lens, and which of them are well inside it."""
    corner, shape = glass.min(axis=0), np.ceil(np.ptp(glass, axis=0) * SIZE).astype(int)[::-1]
    mask = cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint((glass - corner) * SIZE).astype(np.int32)], (1,))
    inside = cv2.erode(mask, np.ones((9, 9), np.uint8), borderValue=(0,))
    return pixel_positions(tuple(shape)) / SIZE + corner, inside.astype(np.float32)


def _leak(clear: np.ndarray, blocked: np.ndarray, glass: np.ndarray) -> float:
    """The share of the eye's own edges that the blocked view has too. Those of the glare lie elsewhere in it."""
    clear, blocked = (cv2.GaussianBlur(light.astype(np.float32), (0, 0), 0.8) for light in (clear, blocked))
    # Glare only adds light, so the darkest part of the blocked lens sets a limit.
    most = np.quantile((blocked / (cv2.erode(clear, np.ones((1, 5))) + 1e-4))[glass > 0], 0.03)
    own, other = ((cv2.Sobel(light, -1, 1, 0) + 1j * cv2.Sobel(light, -1, 0, 1)) * glass for light in (clear, blocked))
    moved = np.array([np.roll(other, shift, 1) for shift in GLARE_SHIFTS])
    shared, power = np.array([(_overlap(own, one, 17), _overlap(one, one, 17)) for one in moved]).swapaxes(0, 1)
    scale = (shared / (power + 1e-12)).clip(0, 2)
    eye = own - np.take_along_axis(scale * moved, (scale * (2 * shared - scale * power)).argmax(axis=0)[None], 0)[0]
    # Where the blocked view is quiet, no glare can pass for a leak.
    weighted = eye / (_overlap(other, other, 5) + 0.3 * np.mean(np.abs(eye[glass > 0]) ** 2) + 1e-12)
    leaked = max(np.vdot(weighted, np.roll(other, shift, 1)).real for shift in EYE_SHIFTS)
    return float(np.clip(leaked / (np.vdot(weighted, eye).real + 1e-9), 0, most))


def _overlap(slopes: np.ndarray, others: np.ndarray, side: int) -> np.ndarray:
    """The local mean of the product of two fields of slopes, which are complex numbers."""
    return cv2.blur((slopes * others.conj()).real, (side, side))


def _clipped_shares(shot: Shot, pose: np.ndarray, outlines: np.ndarray) -> list[float]:
    part = shot.window(pose[0], np.full(2, 2 * round(1.2 * size_of(pose))))
    clipped = to_source_rgb(part.planes, part.format).max(axis=-1) >= TOP_CODE
    masks = [np.zeros(clipped.shape, np.uint8) for _ in outlines]
    for mask, outline in zip(masks, outlines, strict=True):
        cv2.fillPoly(mask, [np.rint(outline - part.origin).astype(np.int32)], (1,))
    return [float(clipped[mask > 0].sum() / max(mask.sum(), 1)) for mask in masks]
