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


class Clip(NamedTuple):
    images: np.ndarray  # (frame, view, y, x, rgb) uint8, with noise but no codec
    wanted: np.ndarray  # likewise: the truth around the glasses, black elsewhere
    outlines: np.ndarray  # (frame, view, lens, 32, xy)
    rig: Rig  # .t_g, .t_b, .see_through, .times, .scene


def scene(**options) -> Scene:
    return Scene(**SMALL | options)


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
