"""Simulated footage for tests, rendered once and shared. Options are `Scene`'s; treat what comes back as read-only."""

import atexit
import shutil
import tempfile
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polarcore.simulate.record import write_session
from polarcore.simulate.rig import Rig
from polarcore.simulate.scene import Scene
from polarcore.simulate.truth import describe_truth

SMALL = {"width": 480, "height": 270, "frames": 24}  # lenses 64 px wide
# An even, matt rim with markers, and ideal lenses, lamps and cameras, so that a test meets one difficulty at a time.
PLAIN = {
    "rim": "plain", "rim_shape": "rounded", "rim_gloss": 0, "markers": True, "shade": 0, "back_reflection": 0,
    "tint_mismatch": 0, "smudges": 0, "leak": 0.02, "purple": 0, "lamp_flicker": 0, "colour_mismatch": 0,
    "noise_filter": 0, "rolling_shutter": 0,
}  # fmt: skip
REAL = {name: Scene.model_fields[name].default for name in PLAIN}  # as in `clip(**REAL)`: the simulator's defaults


class Clip(NamedTuple):
    images: np.ndarray  # (frame, view, y, x, rgb) uint8, with noise but no codec
    wanted: np.ndarray  # likewise: the truth around the glasses, black elsewhere
    outlines: np.ndarray  # (frame, view, lens, 32, xy)
    rig: Rig  # .t_g, .t_b, .see_through, .times, .scene


def scene(**options) -> Scene:
    return Scene(**SMALL | PLAIN | options)


def clip(**options) -> Clip:
    """Frames as arrays, with no files."""
    return _clip(scene(**options))


def session(**options) -> Path:
    """A session folder that other tests share: use `session_copy` to change it or write beside it."""
    return _session(scene(**options))


def session_copy(folder: Path, **options) -> Path:
    return shutil.copytree(session(**options), folder, dirs_exist_ok=True)


def truth(**options) -> dict[str, np.ndarray]:
    """outlines, see_through, t_g, t_b, and per (frame, view): times, partner, visible (by lens), openness, gaze."""
    return describe_truth(Rig(scene(**options)))


@lru_cache(6)
def _clip(scene: Scene) -> Clip:
    rig = Rig(scene)
    shots = np.array(list(rig.pairs()))
    shots.flags.writeable = False
    return Clip(shots[:, :, 0], shots[:, :, 1], rig.outlines, rig)


@cache
def _session(scene: Scene) -> Path:
    folder = tempfile.mkdtemp(prefix="polarcore-rig-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return write_session(scene, Path(folder) / "simulated")
