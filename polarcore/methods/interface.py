"""What every method is given, and what it must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from pydantic import BaseModel

    from polarcore.methods.layers import Layers
    from polarcore.methods.skin import SkinPrior
    from polarcore.methods.temporal.clip import LensClip, LensModel


@dataclass(frozen=True)
class Problem:
    """One lens over consecutive frames, with what is known of it from the whole clip."""

    clip: LensClip
    wanted: range  # of the clip's frames; the others are the halo
    time: np.ndarray  # (frame,), in seconds
    eye: int  # 0 is on the picture's left
    model: LensModel
    t_b: np.ndarray  # (3, 3), times the level of the shade
    skin: SkinPrior
    white: float  # the recorded light that is delivered as white


class Method(ABC):
    """A way to recover the eye. It is small, so that it can be sent to workers."""

    name: str
    """Its results' label, unless the user gives another."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when its code does."""

    @abstractmethod
    def settings_model(self) -> type[BaseModel]:
        """Its own settings, with their defaults."""

    @abstractmethod
    def halo(self, fps: float) -> int:
        """How many frames it wants on each side of those that it solves."""

    @abstractmethod
    def recover(self, problem: Problem, settings: Mapping[str, Any]) -> Iterator[Layers]:
        """The layers of each wanted frame."""
