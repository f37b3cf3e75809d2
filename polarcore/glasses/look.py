"""How the rim looks in one view of this clip: its edges, whatever their colour, width or pattern."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter

from polarcore.glasses.picture import Picture
from polarcore.glasses.rim import MIRRORED, RAYS, Rim
from polarcore.glasses.strips import STEP, read_slopes

FIRST, LAST = -6, 27
"""The steps outside the glass that a look spans: from just inside it to beyond a heavy brow bar."""
DISTANCES = np.arange(FIRST, LAST + 1) * STEP
_WORTH = np.interp(DISTANCES, (-0.04, -0.012, 0.03, 0.12, 0.17), (0.1, 1, 1, 0.9, 0.25)).astype(np.float32)
"""Further from the glass's edge, an edge is more likely a reflection's or the face's, and moves by itself."""
UNSTEADY = 0.15
"""The variance over time at which a slope counts for half."""
_UNIT = 64


@dataclass(frozen=True, eq=False)
class RimLook:
    slopes: np.ndarray
    """(lens, ray, sample, 3): the mean of `read_slopes`, in which glints and passing reflections cancel."""
    steadiness: np.ndarray
    """(lens, ray, sample): 1 where the slope never changes, and towards 0 where gloss or glare play on it."""

    @staticmethod
    def learn(rim: Rim, pictures: Sequence[Picture], poses: Sequence[np.ndarray]) -> RimLook:
        seen = [read_slopes(rim, picture, pose, FIRST, LAST) for picture, pose in zip(pictures, poses, strict=True)]
        variance = uniform_filter(np.var(seen, axis=0).sum(axis=-1), (1, 3, 5))
        return RimLook(np.mean(seen, axis=0), UNSTEADY / (UNSTEADY + variance))

    def helped_by(self, other_view: RimLook, share: float) -> RimLook:
        """Mixed with the other view's mirror image, which has its clear and its blocked lens on the same sides."""
        mirrored = other_view.slopes[::-1, MIRRORED]
        return RimLook(self.slopes + np.float32(share) * (mirrored - self.slopes), self.steadiness)

    @cached_property
    def template(self) -> np.ndarray:
        """(lens and ray, sample, 3): what is sought. Faint slopes are the face's, or noise."""
        strength = np.linalg.norm(self.slopes, axis=-1)
        return (self.slopes * (np.minimum(strength, 1) * self.steadiness * _WORTH)[..., None]).reshape(2 * RAYS, -1, 3)

    @cached_property
    def full_match(self) -> np.ndarray:
        """(lens, ray): what a picture that is just like the look scores. Low where the rim has no steady edge."""
        return (self.template.reshape(self.slopes.shape) * self.slopes).sum(axis=(2, 3))

    @cached_property
    def middle(self) -> np.ndarray:
        """(lens, ray): how far outside the glass the edges lie, on average."""
        power = np.square(self.template).sum(axis=-1).reshape(2, RAYS, -1)
        power = uniform_filter(power, (1, 7, 1), mode="wrap") + 1e-6
        return power @ DISTANCES / power.sum(axis=-1)

    def to_json(self) -> str:
        both = np.concatenate([self.slopes, self.steadiness[..., None]], axis=-1)
        return b64encode(np.rint(both * _UNIT).clip(-127, 127).astype(np.int8).tobytes()).decode()

    @staticmethod
    def from_json(saved: str) -> RimLook:
        both = np.frombuffer(b64decode(saved), np.int8).reshape(2, RAYS, -1, 4) / np.float32(_UNIT)
        return RimLook(both[..., :3], both[..., 3])
