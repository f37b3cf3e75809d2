"""Running a method over a stretch of footage: each eye is recovered on its grid, from the view that shows it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, LensReading, read_lens, usable_stretches
from polarcore.enhance.rig import Rig
from polarcore.enhance.traces import summarise
from polarcore.methods.interface import Method, Problem
from polarcore.methods.layers import Layers
from polarcore.methods.temporal.matching import cell_shape
from polarcore.model.colour import LUMA

LEAST_HALO = 20  # frames, over which the cameras' exposures are compared
BRIGHTEST = 1000.0  # light beyond which an eye is cut off, well within float16


@dataclass(frozen=True)
class Recovered:
    """A method's results for some frames, as arrays (frame, eye, ...) under the names that the store uses."""

    fields: dict[str, np.ndarray]
    traces: dict[str, np.ndarray]
    own_traces: dict[str, np.ndarray]


def node_shape(grid_shape: tuple[int, ...], method: Method) -> tuple[int, int]:
    """The size at which scale and disparity are kept. The paper's are not smooth, and need more."""
    rows, columns = cell_shape(grid_shape)
    return (3 * rows, 3 * columns) if method.name == "paper" else (rows, columns)


def recover(
    footage: Footage, rig: Rig, method: Method, tuning: Mapping[str, Any], wanted: range, times: np.ndarray
) -> Recovered:
    """Recover the eyes in the `wanted` frames. The others are the halo. `times` has all frames' seconds."""
    result = _blank(rig, len(wanted), method)
    for lens, stretch, own, rows in usable_stretches(footage, wanted):
        began, view = time.process_time(), rig.optics.clear_view(lens)
        glass = rig.optics.grids[lens].glass.view(np.uint8)
        reading = read_lens(footage, rig.optics, lens, stretch, rig.parallax[lens], rig.skin_behind(lens))
        problem = Problem(
            reading.clip,
            own,
            times[stretch],
            lens,
            rig.lenses[lens],
            rig.passage(lens),
            rig.skins[lens],
            white=1 / float(LUMA @ rig.deliver[view].sum(1)),
        )
        for row, k, layers in zip(rows, own, method.recover(problem, tuning), strict=True):
            traces = summarise(layers, reading.clip.composite[k], glass, problem.t_b) | _conditions(reading, k, glass)
            _record(result, (row, lens), layers, traces)
        result.fields["recovered"][rows.start : rows.stop, lens, rig.optics.grids[lens].depth < -1] = 0
        result.fields["exposure_ratio"][rows, lens] = reading.exposure[own]
        result.traces["seconds"][rows, lens] = (time.process_time() - began) / len(rows)
    return result


def _blank(rig: Rig, count: int, method: Method) -> Recovered:
    shape = rig.optics.grids[0].shape
    fields: dict[str, np.ndarray] = {
        "recovered": np.zeros((count, 2, *shape, 3), np.float16),
        "exposure_ratio": np.full((count, 2, 3), np.nan, np.float32),
        "confidence": np.zeros((count, 2, *shape), np.uint8),
        "unobserved": np.zeros((count, 2, *shape), bool),
        "scale_field": np.full((count, 2, *node_shape(shape, method), 3), np.nan, np.float32),
        "disparity_field": np.full((count, 2, *node_shape(shape, method), 2), np.nan, np.float32),
    }

    def unknown() -> np.ndarray:
        return np.full((count, 2), np.nan, np.float32)

    return Recovered(fields, defaultdict(unknown), defaultdict(unknown))


def _conditions(reading: LensReading, frame: int, glass: np.ndarray) -> dict[str, float]:
    clipped = reading.clipped[frame]
    return {"exposure": reading.exposure[frame] @ LUMA, "clipped": cv2.mean(clipped.view(np.uint8), glass)[0]}


def _record(result: Recovered, at: tuple[int, int], layers: Layers, traces: dict[str, float]) -> None:
    for kept, values in ((result.traces, traces), (result.own_traces, layers.traces)):
        for name, value in values.items():
            kept[name][at] = value
    result.fields["recovered"][at] = _rounded(layers.eye)
    result.fields["confidence"][at] = cv2.convertScaleAbs(layers.confidence, alpha=255)
    result.fields["unobserved"][at] = layers.unobserved
    for name, field in (("scale_field", layers.scale), ("disparity_field", layers.disparity)):
        result.fields[name][at] = cv2.resize(field, result.fields[name].shape[3:1:-1], interpolation=cv2.INTER_AREA)


def _rounded(eye: np.ndarray) -> np.ndarray:
    """To nine significant bits, which moves an 8-bit code value by a quarter of a level at most, and packs well."""
    bits = eye.clip(-BRIGHTEST, BRIGHTEST).astype(np.float32, copy=False).view(np.uint32)
    return ((bits + np.uint32(1 << 14)) & np.uint32(0xFFFF8000)).view(np.float32)
