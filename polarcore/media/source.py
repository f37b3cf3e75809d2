"""What every kind of footage offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from polarcore.media.pixels import PixelFormat, Planes
from polarcore.media.timing import Timing


@dataclass(frozen=True)
class Sound:
    """A file that may hold audio, and the time on its clock at which a view's first frame is shown."""

    path: Path
    origin: float
    shifts: tuple[float, ...] = (0.0,)
    """Where the clock restarts in mid-file: the seconds that were added to each part's video."""


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """Numbered, upright frames of one size and format."""

    path: Path
    width: int
    height: int
    format: PixelFormat
    timing: Timing
    fingerprint: str
    has_rate: bool = field(default=True, kw_only=True)
    """False where the timing comes from the `fps` that was given: for images, and for a bare stream."""
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What was assumed or converted in reading it."""

    @property
    def sound(self) -> Sound | None:
        return None

    @abstractmethod
    def decode(self, start: int, stop: int) -> Iterator[tuple[int, Planes]]:
        """Frames start..stop with their numbers, leaving out damaged ones."""
