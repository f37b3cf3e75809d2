"""The methods behind one interface: a lens's frames in, the layers of each out."""

from collections.abc import Iterator

import cv2
import numpy as np

from polarcore.enhance.rig import Rig
from polarcore.methods.layers import Layers
from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.em import recover_eyes
from polarcore.methods.temporal.matching import sampling_map
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at
from polarcore.settings import Settings

DARK = "dark"
"""The study's simulation of ordinary cameras. It removes nothing, so it is not offered as a method."""


def recover(clip: LensClip, wanted: range, rig: Rig, lens: int, method: str, settings: Settings) -> Iterator[Layers]:
    """The layers of a clip's `wanted` frames."""
    view = rig.optics.clear_view(lens)
    t_b, skin = rig.t_b[view], rig.skins[lens]
    if method == "temporal":
        return recover_eyes(clip, rig.lenses[lens], wanted, t_b=t_b, skin=skin, settings=settings.temporal)
    if method == "paper":
        from polarcore.methods.paper.em import recover_eye

        white = 1 / float(LUMA @ rig.deliver[view].sum(1))
        return (
            recover_eye(
                clip.composite[k],
                clip.reflection[k],
                clip.outside == 0,
                t_b=t_b,
                skin=skin,
                white=white,
                settings=settings.paper,
            )
            for k in wanted
        )
    reverse = np.linalg.inv(t_b)
    return _recolour(clip, wanted, rig.t_g[view] @ reverse if method == DARK else reverse, rig.lenses[lens].shape)


def _recolour(clip: LensClip, wanted: range, matrix: np.ndarray, usual_warp: np.ndarray) -> Iterator[Layers]:
    """Darkness reversal. The lens's usual warp serves only to measure how much reflection is left."""
    shape = clip.outside.shape
    where, unknown = sampling_map(usual_warp, shape), np.full((1, 1, 3), np.nan, np.float32)
    for k in wanted:
        yield Layers(
            eye=cv2.transform(clip.composite[k], matrix),
            warped=read_at(clip.reflection[k], where),
            scale=unknown,
            disparity=unknown[..., :2],
            unobserved=np.zeros(shape, bool),
            confidence=np.zeros(shape, np.float32),
            iterations=0,
            residual=np.nan,
        )
