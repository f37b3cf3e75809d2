"""Painting recovered eyes into both views. Every method is finished here, alike."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, read_lens, usable_stretches
from polarcore.enhance.parallax import follow_parallax
from polarcore.enhance.rig import Rig
from polarcore.glasses.composite import paint_lens
from polarcore.media.finish import Finisher
from polarcore.methods.registry import DARK
from polarcore.model.stacks import read_at
from polarcore.settings import Finishing

FADE = 4  # frames over which a lens fades in and out next to frames that cannot be used
HALO = 20  # frames, over which the eye's depth is followed


@dataclass(frozen=True)
class Painted:
    """The delivered pictures around the glasses."""

    patch: np.ndarray  # uint8 (frame, view, y, x, rgba)
    patch_origin: np.ndarray  # (frame, view, xy)
    strength: np.ndarray  # (frame, lens)


def fade(usable: np.ndarray) -> np.ndarray:
    """The strength (frame, lens) of the enhancement. It does not fade at the ends of the footage."""
    padded = np.pad(usable, ((FADE, FADE), (0, 0)), mode="edge")
    near = [padded[FADE - k : len(padded) - FADE - k] & padded[FADE + k : len(padded) - FADE + k] for k in range(FADE)]
    return np.cumprod(near, 0).mean(0)


def unpainted(footage: Footage, rig: Rig, wanted: range, size: tuple[int, int]) -> Painted:
    """Patches as the rest of their frames will be: with the camera's filter undone, and an alpha of 0."""
    patch, origin = np.zeros((len(wanted), 2, *size[::-1], 4), np.uint8), np.zeros((len(wanted), 2, 2), np.int32)
    for view in (0, 1):
        finisher = None
        for row, frame in enumerate(wanted):
            if shot := footage.shots[frame][view]:
                finisher = finisher or Finisher(shot.format, rig.deliver[view], rig.optics.curves[view])
                delivered = cv2.convertScaleAbs(finisher.apply(footage.code(frame, view)), alpha=255)
                cv2.mixChannels([delivered], [patch[row, view]], [0, 0, 1, 1, 2, 2])
                origin[row, view] = shot.origin
    return Painted(patch, origin, fade(footage.usable)[wanted])


def paint(
    footage: Footage,
    rig: Rig,
    finishing: Finishing,
    wanted: range,
    size: tuple[int, int],
    recovered: np.ndarray,
    exposure_ratio: np.ndarray,
    *,
    dark: bool = False,
    strength: np.ndarray | None = None,
) -> Painted:
    """Paint the `wanted` frames' eyes (frame, lens, v, u, rgb). `dark` ones are as an ordinary camera saw them."""
    result, optics = unpainted(footage, rig, wanted, size), rig.optics
    if strength is not None:  # (frame, lens), in place of the fades
        result.strength[:] = strength
    for lens, stretch, own, rows in usable_stretches(footage, wanted):
        grid, clear = optics.grids[lens], optics.clear_view(lens)
        speeds, shifts = footage.speeds(stretch, lens), np.zeros((len(stretch), 2, 2))
        homographies = [footage.homographies(grid, stretch, view, lens) for view in (0, 1)]
        covers = [footage.covers(optics, lens, view, stretch) for view in (0, 1)]
        if finishing.eye_depth:
            usual = rig.parallax[lens]
            uncovered = ~footage.covered[stretch, lens, None]  # a finger on the cheek is nearer than the face
            shifts[:, 1 - clear] = usual + uncovered * follow_parallax(footage, optics, lens, stretch, usual)
        unshade = np.ones((1, 1, 1), np.float32) if dark else 1 / rig.shade.across(grid)
        for row, k in zip(rows, own, strict=True):
            eye = read_at(recovered[row, lens] * unshade, grid.on_glass)
            for view, curve in enumerate(optics.curves):
                paint_lens(
                    result.patch[row, view],
                    cv2.transform(eye, rig.deliver[view] / (1 if view == clear else exposure_ratio[row, lens])),
                    grid,
                    homographies[view][stretch[k]],
                    curve,
                    shift=shifts[k, view],
                    speed=speeds[k, view],
                    strength=float(result.strength[row, lens]),
                    hidden=covers[view][k].mask if k in covers[view] else None,
                    rim_mixture=finishing.rim_mixture,
                    subsampled=footage.shot(stretch[k], view).format.subsampling[0] > 1,
                )
    return result


def paint_baseline(
    footage: Footage, rig: Rig, finishing: Finishing, wanted: range, size: tuple[int, int], baseline: str
) -> Painted:
    """Paint "reversal" or "dark", which need no inference: each eye is the composite under a colour matrix."""
    eyes = np.zeros((len(wanted), 2, *rig.optics.grids[0].shape, 3), np.float32)
    exposure_ratio = np.ones((len(wanted), 2, 3), np.float32)
    for lens, stretch, own, rows in usable_stretches(footage, wanted):
        view = rig.optics.clear_view(lens)
        reading = read_lens(footage, rig.optics, lens, stretch, rig.parallax[lens], rig.skin_behind(lens))
        matrix = rig.t_g[view] @ np.linalg.inv(rig.t_b[view]) if baseline == DARK else np.linalg.inv(rig.passage(lens))
        eyes[rows, lens], exposure_ratio[rows, lens] = reading.clip.composite[own] @ matrix.T, reading.exposure[own]
    return paint(footage, rig, finishing, wanted, size, eyes, exposure_ratio, dark=baseline == DARK)
