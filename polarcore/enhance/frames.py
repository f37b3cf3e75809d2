"""Enhancing a stretch of footage: recover each eye in the view that shows it, then paint it into both."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, LensReading, read_lens
from polarcore.enhance.methods import recover
from polarcore.enhance.parallax import follow_parallax
from polarcore.enhance.rig import Rig
from polarcore.enhance.traces import summarise
from polarcore.glasses.composite import paint_lens
from polarcore.glasses.stretches import stretches
from polarcore.media.finish import Finisher
from polarcore.methods.layers import Layers
from polarcore.methods.temporal.matching import cell_shape
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at
from polarcore.settings import Settings

FADE = 4  # frames over which a lens fades in and out next to frames that cannot be used


@dataclass(frozen=True)
class Enhanced:
    """The results for some frames, as arrays (frame, view or eye, ...) under the names that the store uses."""

    patch: np.ndarray
    patch_origin: np.ndarray
    fields: dict[str, np.ndarray]
    traces: dict[str, np.ndarray]


def node_shape(grid_shape: tuple[int, ...], method: str) -> tuple[int, int]:
    """The size at which scale and disparity are kept. The paper's are not smooth, and need more."""
    rows, columns = cell_shape(grid_shape)
    return (3 * rows, 3 * columns) if method == "paper" else (rows, columns)


def fade(usable: np.ndarray) -> np.ndarray:
    """The strength (frame, lens) of the enhancement. It does not fade at the ends of the footage."""
    padded = np.pad(usable, ((FADE, FADE), (0, 0)), mode="edge")
    near = [padded[FADE - k : len(padded) - FADE - k] & padded[FADE + k : len(padded) - FADE + k] for k in range(FADE)]
    return np.cumprod(near, 0).mean(0)


def enhance(
    footage: Footage,
    rig: Rig,
    settings: Settings,
    wanted: range,
    patch_size: tuple[int, int],
    method: str | None = None,
) -> Enhanced:
    """Enhance the `wanted` frames. The others inform the temporal method, and the fades."""
    method = method or settings.method
    result = _blank(rig, len(wanted), patch_size, method)
    _deliver(footage, rig, wanted, result)
    result.traces["strength"] = fade(footage.usable)[wanted]
    for lens in (0, 1):
        for stretch in stretches(footage.usable[:, lens]):
            if stretch.start < wanted.stop and stretch.stop > wanted.start:
                _enhance_lens(footage, rig, settings, method, lens, stretch, wanted, result)
    return result


def _blank(rig: Rig, count: int, patch_size: tuple[int, int], method: str) -> Enhanced:
    shape = rig.optics.grids[0].shape
    fields = {
        "confidence": np.zeros((count, 2, *shape), np.uint8),
        "unobserved": np.zeros((count, 2, *shape), bool),
        "scale_field": np.full((count, 2, *node_shape(shape, method), 3), np.nan, np.float32),
        "disparity_field": np.full((count, 2, *node_shape(shape, method), 2), np.nan, np.float32),
    }
    traces: dict[str, np.ndarray] = defaultdict(lambda: np.full((count, 2), np.nan, np.float32))
    return Enhanced(
        np.zeros((count, 2, *patch_size[::-1], 4), np.uint8), np.zeros((count, 2, 2), np.int32), fields, traces
    )


def _deliver(footage: Footage, rig: Rig, wanted: range, result: Enhanced) -> None:
    """Start each patch as the rest of its frame will be: with the camera's filter undone."""
    for view in (0, 1):
        finisher = None
        for row, frame in enumerate(wanted):
            if shot := footage.shots[frame][view]:
                finisher = finisher or Finisher(shot.format, rig.deliver[view], rig.optics.curves[view])
                delivered = cv2.convertScaleAbs(finisher.apply(footage.code(frame, view)), alpha=255)
                cv2.mixChannels([delivered], [result.patch[row, view]], [0, 0, 1, 1, 2, 2])
                result.patch_origin[row, view] = shot.origin


def _enhance_lens(
    footage: Footage,
    rig: Rig,
    settings: Settings,
    method: str,
    lens: int,
    stretch: range,
    wanted: range,
    result: Enhanced,
) -> None:
    began = time.process_time()
    optics, grid = rig.optics, rig.optics.grids[lens]
    clear, glass = optics.clear_view(lens), grid.glass.view(np.uint8)
    reading = read_lens(footage, optics, lens, stretch, rig.parallax[lens], rig.skins[lens].mean)
    own = range(max(wanted.start - stretch.start, 0), min(wanted.stop - stretch.start, len(stretch)))
    rows = range(stretch[own.start] - wanted.start, stretch[own[-1]] + 1 - wanted.start)
    speeds, shifts = footage.speeds(stretch, lens), np.zeros((len(stretch), 2, 2))
    homographies = [footage.homographies(grid, stretch, view, lens) for view in (0, 1)]
    if settings.eye_depth:
        usual = rig.parallax[lens]
        shifts[:, 1 - clear] = usual + follow_parallax(footage, optics, lens, stretch, usual)
    for row, k, layers in zip(rows, own, recover(reading.clip, own, rig, lens, method, settings), strict=True):
        traces = summarise(layers, reading.clip.composite[k], glass, rig.t_b[clear]) | _conditions(reading, k, glass)
        _record(result, (row, lens), layers, traces)
        eye = read_at(layers.eye, grid.on_glass)
        for view, curve in enumerate(optics.curves):
            paint_lens(
                result.patch[row, view],
                cv2.transform(eye, rig.deliver[view] / (1 if view == clear else reading.exposure[k])),
                grid,
                homographies[view][stretch[k]],
                curve,
                shift=shifts[k, view],
                speed=speeds[k, view],
                strength=float(result.traces["strength"][row, lens]),
                rim_mixture=settings.rim_mixture,
                subsampled=footage.shot(stretch[k], view).format.subsampling[0] > 1,
            )
    result.traces["seconds"][rows, lens] = (time.process_time() - began) / len(rows)


def _conditions(reading: LensReading, frame: int, glass: np.ndarray) -> dict[str, float]:
    clipped = reading.clip.clipped[0, frame] | reading.clip.clipped[1, frame]
    return {"exposure": reading.exposure[frame] @ LUMA, "clipped": cv2.mean(clipped.view(np.uint8), glass)[0]}


def _record(result: Enhanced, at: tuple[int, int], layers: Layers, traces: dict[str, float]) -> None:
    for name, value in traces.items():
        result.traces[name][at] = value
    result.fields["confidence"][at] = cv2.convertScaleAbs(layers.confidence, alpha=255)
    result.fields["unobserved"][at] = layers.unobserved
    for name, field in (("scale_field", layers.scale), ("disparity_field", layers.disparity)):
        result.fields[name][at] = cv2.resize(field, result.fields[name].shape[3:1:-1], interpolation=cv2.INTER_AREA)
