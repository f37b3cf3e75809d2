"""Where a study keeps things."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StudyFolder:
    """The paths in a study. Participants may see the videos, playlists and form, and nothing else."""

    root: Path

    @property
    def database(self) -> Path:
        return self.root / "answers.sqlite"

    @property
    def key(self) -> Path:
        return self.root / "private" / "key.json"

    @property
    def links(self) -> Path:
        return self.root / "private" / "links.csv"

    @property
    def talks(self) -> Path:
        return self.root / "private" / "talks"

    @property
    def videos(self) -> Path:
        return self.root / "videos"

    @property
    def paper(self) -> Path:
        return self.root / "paper"

    @property
    def results(self) -> Path:
        return self.root / "results"

    def video(self, name: str) -> Path:
        return self.videos / f"{name}.mp4"
