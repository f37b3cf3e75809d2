"""Making a study from processed sessions, and making it again without disturbing what has been shown."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from polarcore.engine.keys import make_key
from polarcore.errors import InputError, PolarcoreError
from polarcore.files import PARTIAL
from polarcore.session.typed import read_model
from polarcore.store.lock import locked
from polarcore.store.store import Store
from polarcore.study import clips
from polarcore.study.database import transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import Clip, Key, matching_key, read_key
from polarcore.study.plan import ORDERS, PANELS
from polarcore.study.publish import publish
from polarcore.study.spec import MAX_PARTICIPANTS, TEXTS, StudyFile
from polarcore.study.videos import Target, write_videos

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Made:
    """What a study now holds. `videos` includes those for talks, and `encoded` counts the ones that are new."""

    clips: int
    participants: int
    videos: int
    encoded: int
    notes: list[str]


def make_study(
    results: Path,
    out: Path,
    *,
    study_file: Path | None = None,
    participants: int | None = None,
    progress: Progress | None = None,
) -> Made:
    """Render the videos and plan the trials. A study remembers its file, and once it has an answer it can only grow.

    `progress` is called with the work done and the work in all.
    """
    results, folder = Path(results), StudyFolder(Path(out))
    given = read_model(Path(study_file), StudyFile) if study_file else None
    if participants is not None and not 1 <= participants <= MAX_PARTICIPANTS:
        raise PolarcoreError(f"the number of participants must be from 1 to {MAX_PARTICIPANTS}, not {participants}")
    stores = clips.session_stores(results)
    with locked(folder.root):
        previous, answered = _previous(folder)
        spec = _spec(given, previous, participants)
        key, notes = grown_key(folder, previous, spec) if previous and answered else _designed(results, spec, previous)
        if previous is None:
            key.write(folder)  # With the same salt, an interrupted run's videos keep their names.
        targets = [list(_targets(folder, key, index)) for index in range(len(key.clips))]
        missing = [[target for target in own if not target.path.is_file()] for own in targets]
        if answered:
            notes += _check_unchanged(stores, key, missing)
        _render(folder, stores, key, missing, progress or (lambda done, total: None))
        publish(folder, key)
        _sweep(folder, {target.path for own in targets for target in own})
    videos = sum(target.path.is_file() for own in targets for target in own)
    return Made(len(key.ranked_clips), spec.participants, videos, sum(map(len, missing)), notes)


def _previous(folder: StudyFolder) -> tuple[Key | None, bool]:
    """The key of the study that is there, and whether anyone has answered."""
    if folder.database.exists():
        with transaction(folder.database) as records:
            if records.has_answers():
                return matching_key(folder, records), True
    return read_key(folder) if folder.key.exists() else None, False


def _spec(given: StudyFile | None, previous: Key | None, participants: int | None) -> StudyFile:
    before = previous.spec if previous else StudyFile()
    stated = given if given and "participants" in given.model_fields_set else before
    return (given or before).model_copy(update={"participants": participants or stated.participants})


def _designed(results: Path, spec: StudyFile, previous: Key | None) -> tuple[Key, list[str]]:
    versions = clips.choose_versions(results, spec)
    chosen, notes = clips.choose_clips(results, spec, versions)
    salt = previous.salt if previous else secrets.token_hex(16)
    return Key(spec=spec, versions=versions, clips=chosen, salt=salt).with_videos(), notes


def grown_key(folder: StudyFolder, previous: Key, spec: StudyFile) -> tuple[Key, list[str]]:
    """The key of a study that has answers, under a file that may add participants and change titles."""
    # Texts that the file leaves to the defaults stay as they were shown, even if an upgrade has reworded those.
    spec = spec.model_copy(update=previous.spec.model_dump(include=set(TEXTS) - spec.model_fields_set))
    causes = [f"`{name}` cannot change" for name in spec.differences(previous.spec)]
    if spec.participants < previous.spec.participants:
        causes.append(f"its {previous.spec.participants} participants cannot become {spec.participants}")
    if causes:
        raise InputError(folder.root, f"this study has answers, so {' and '.join(causes)}. Use another --out folder")
    note = "This study has answers, so its clips and videos stay as they were shown."
    return previous.model_copy(update={"spec": spec}), [note]


def _targets(folder: StudyFolder, key: Key, index: int) -> Iterator[Target]:
    # By name, since the files' times would otherwise give away their panel orders.
    for name, showing in sorted(key.videos.items()):
        if showing.clip == index:
            yield Target(folder.video(name), showing.mode, showing.order, PANELS)
    clip = key.clips[index]
    revision = make_key(clip.content, key.versions, key.titles, key.spec.view)[:6]
    for mode in key.spec.modes:
        yield Target(folder.talks / f"{clip.name} {mode} {revision}.mp4", mode, ORDERS[0], key.titles)


def _check_unchanged(stores: dict[str, Store], key: Key, missing: list[list[Target]]) -> list[str]:
    """A lost video may be made again only from the same results. Those for talks can be done without."""
    notes = []
    for clip, targets in zip(key.clips, missing, strict=True):
        if targets and not _is_unchanged(stores.get(clip.session), key, clip):
            cause = f"the results of {clip.session} are no longer those that were shown"
            if shown := [target.path for target in targets if target.labels == PANELS]:
                raise InputError(shown[0], f"missing, and {cause}; put the video back")
            notes.append(f"No video for talks was made: {cause}.")
            targets.clear()
    return notes


def _is_unchanged(store: Store | None, key: Key, clip: Clip) -> bool:
    if store is None or set(key.versions).difference(store.labels(), clips.COMPUTED):
        return False
    return clips.content(store, key.versions, clip.start, clip.stop, clip.framing) == clip.content


def _render(
    folder: StudyFolder, stores: dict[str, Store], key: Key, missing: list[list[Target]], progress: Progress
) -> None:
    work = [(clip, targets) for clip, targets in zip(key.clips, missing, strict=True) if targets]
    total = sum((clip.stop - clip.start) * (1 + len(targets)) for clip, targets in work)
    done = count(1)
    for clip, targets in work:
        write_videos(stores[clip.session], key, clip, targets, folder.root, lambda: progress(next(done), total))


def _sweep(folder: StudyFolder, wanted: set[Path]) -> None:
    """Remove the videos of earlier designs, and nothing that the user put beside them."""
    digit = "[0-9a-f]"
    for place, ours in (folder.videos, f"v{digit * 24}.mp4"), (folder.talks, f"* [23]d {digit * 6}.mp4"):
        for path in {*place.glob(ours), *place.glob(f"*{PARTIAL}")} - wanted:
            path.unlink()
