"""The key: the study's design, and what each blinded video shows. Participants and the server never see it."""

import hmac
from typing import Self

from pydantic import BaseModel, ValidationError

from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.study.database import Records, Trial
from polarcore.study.folder import StudyFolder
from polarcore.study.framing import Framing
from polarcore.study.plan import ORDERS, Showing, participant_name, plan_trials
from polarcore.study.spec import TEXTS, StudyFile

_TITLES = {
    "dark": "Simulated dark",
    "reversal": "Darkness reversed",
    "paper": "Enhanced (paper)",
    "temporal": "Enhanced (temporal)",
}


class Clip(BaseModel):
    """A stretch of a session, resolved to frames."""

    name: str
    session: str
    start: int
    stop: int
    times: tuple[float, float]
    framing: Framing
    content: str  # changes when anything does that the pictures depend on
    flicker: tuple[float | None, ...]  # by version


class Key(BaseModel):
    """`clips` ends with the practice clip, if the study file names one."""

    spec: StudyFile
    versions: tuple[str, ...]
    clips: list[Clip]
    salt: str
    videos: dict[str, Showing] = {}

    def with_videos(self) -> Self:
        """Name every order of every clip and mode, so that adding participants never needs another video."""
        showings = [Showing(c, m, o) for c in range(len(self.clips)) for m in self.spec.modes for o in ORDERS]
        return self.model_copy(update={"videos": {self._video_name(showing): showing for showing in showings}})

    @property
    def titles(self) -> tuple[str, ...]:
        """The versions' names in tables and talks."""
        return self.spec.titles or tuple(_TITLES.get(version, version) for version in self.versions)

    @property
    def ranked_clips(self) -> list[Clip]:
        return self.clips[:-1] if self.spec.practice else self.clips

    @property
    def design(self) -> str:
        """Changes when any participant would be shown anything else."""
        return self._digest(list(self.videos), self.spec.model_dump(include={"seed", *TEXTS}, exclude_none=True))

    def trials(self, participant: int) -> list[Trial]:
        """A participant's trials, blinded."""
        names = {showing: name for name, showing in self.videos.items()}
        count, spec = len(self.ranked_clips), self.spec
        plan = plan_trials(participant, count, spec.modes, spec.seed, practice_clip=count if spec.practice else None)
        return [Trial(participant_name(participant), n, shown.mode, names[shown]) for n, shown in enumerate(plan)]

    def write(self, folder: StudyFolder) -> None:
        write_text(folder.key, self.model_dump_json(indent=1))

    def _video_name(self, showing: Showing) -> str:
        panels = [self.versions[version] for version in showing.order]
        # The letter keeps spreadsheets from ever reading a name as a number.
        return "v" + self._digest(self.clips[showing.clip].content, showing.mode, self.spec.view, panels)

    def _digest(self, *parts: object) -> str:
        return hmac.digest(self.salt.encode(), repr(parts).encode(), "sha256")[:12].hex()


def read_key(folder: StudyFolder) -> Key:
    """The key as it is on the disk."""
    try:
        return Key.model_validate_json(folder.key.read_bytes())
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else "damaged"
        raise InputError(folder.key, f"{cause}. Only this file says what the videos show; put it back") from error


def matching_key(folder: StudyFolder, records: Records) -> Key:
    """The key, once it is known to belong to the database."""
    if not records.participants():
        raise InputError(folder.root, "this study was not made to the end; run `polarcore study make` again")
    key = read_key(folder)
    if key.design != records.texts()["design"]:
        raise InputError(folder.key, f"not the key of {folder.database.name}; put back the one that was made with it")
    return key
