"""Enhancing frames that are held in memory: recover each eye, then paint it into both views."""

from dataclasses import dataclass

import numpy as np

from polarcore.enhance.footage import Footage
from polarcore.enhance.painting import paint
from polarcore.enhance.recovering import recover
from polarcore.enhance.rig import Rig
from polarcore.settings import Settings


@dataclass(frozen=True)
class Enhanced:
    """The results for some frames, as arrays (frame, view or eye, ...) under the names that the store uses."""

    patch: np.ndarray
    patch_origin: np.ndarray
    fields: dict[str, np.ndarray]
    traces: dict[str, np.ndarray]


def enhance(
    footage: Footage, rig: Rig, settings: Settings, wanted: range, patch_size: tuple[int, int], fps: float = 30
) -> Enhanced:
    """Enhance the `wanted` frames. The others inform the method, and the fades."""
    found = recover(footage, rig, settings.method, settings.tuning, wanted, np.arange(len(footage.usable)) / fps)
    eyes = found.fields["recovered"], found.fields["exposure_ratio"]
    painted = paint(footage, rig, settings.finishing, wanted, patch_size, *eyes)
    found.traces["strength"] = painted.strength
    return Enhanced(painted.patch, painted.patch_origin, found.fields, found.traces)
