"""From a study file's choices, or none, to the versions and exact frames that the study shows."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from polarcore.analysis.folder import finished_stores, is_session, session_folders
from polarcore.analysis.jitter import rms
from polarcore.engine.blocks import spans
from polarcore.engine.keys import make_key
from polarcore.errors import InputError
from polarcore.session.typed import suggest
from polarcore.store import layout
from polarcore.store.delivery import source_views
from polarcore.store.store import STORE_NAME, Store
from polarcore.study.framing import Framing, frame_clip
from polarcore.study.key import Clip
from polarcore.study.spec import MAX_CLIPS, ClipChoice, StudyFile

COMPUTED = ("dark", "reversal")  # made as needed, and finished like the study's first stored result
DEFAULT_SECONDS = 10
MAX_SECONDS = 120


def choose_versions(results: Path, spec: StudyFile) -> tuple[str, ...]:
    """The file's versions, or else the paper's three, with the best method that the results hold."""
    labels = sorted({label for store in finished_stores(results) for label in store.labels()}.difference(COMPUTED))
    if spec.versions:
        return spec.versions
    if not labels:
        raise InputError(results, "there is no enhanced result to compare; process the sessions with another method")
    return (*COMPUTED, next(label for label in ("temporal", "paper", *labels) if label in labels))


def reference_label(versions: Sequence[str]) -> str:
    """The result that gives all three panels everything outside the lenses."""
    return next(version for version in versions if version not in COMPUTED)


def session_stores(results: Path) -> dict[str, Store]:
    folders = [results.resolve()] if is_session(results) else session_folders(results)
    return {folder.name: Store(folder / STORE_NAME) for folder in folders}


def choose_clips(results: Path, spec: StudyFile, versions: Sequence[str]) -> tuple[list[Clip], list[str]]:
    """The clips, with the practice last, and notes. A session that nobody asked for by name may be left out."""
    stores = session_stores(results)
    choices = list(spec.clips or (ClipChoice.model_construct(session=name) for name in stores))
    if len(choices) > MAX_CLIPS:
        raise InputError(results, f"a study takes at most {MAX_CLIPS} clips; list those that you want in a study file")
    clips, problems = [], []
    for choice in choices:
        try:
            clips.append(_resolve(stores, choice, spec, versions))
        except InputError as error:
            problems.append(f"{choice.session}: {_causes(error, results)}")
    if problems and (spec.clips or not clips):
        raise InputError(results, *problems)
    if spec.practice:
        practice = _resolve(stores, spec.practice, spec, versions)
        clips = [clip for clip in clips if spec.clips or clip.content != practice.content] + [practice]
        if len(clips) == 1:
            raise InputError(results, "the practice clip is the only one; leave `practice` out to rank it")
    notes = [f"Left out {problem}." for problem in problems]
    return _named(clips, results), notes + [note for clip in clips for note in _notes(stores, clip, versions)]


def shown_rows(store: Store, spec: StudyFile, start: int = 0, stop: int | None = None) -> np.ndarray:
    """The rows that have a frame in every view that the study needs."""
    present = store.read(layout.PAIRS, "source_index", start, stop) >= 0
    return start + np.flatnonzero(present.all(axis=1) if "3d" in spec.modes else present[:, spec.view])


def content(store: Store, versions: Sequence[str], start: int, stop: int, framing: Framing) -> str:
    """A digest of all that a clip's pictures are made from."""
    digest, settings = hashlib.sha256(), []
    for group in (layout.result(version) for version in versions if version not in COMPUTED):
        settings.append([store.attrs(group).get(name) for name in ("deliver", "response", "t_b", "t_g")])
        for first, last in spans(stop - start, 64):
            digest.update(store.read(group, "patch", start + first, start + last).tobytes())
    frames = store.read(layout.PAIRS, "source_index", start, stop)
    return make_key(store.path.parent.name, frames, framing, settings, digest.hexdigest())


def _resolve(stores: dict[str, Store], choice: ClipChoice, spec: StudyFile, versions: Sequence[str]) -> Clip:
    store = _store_with(stores, choice.session, versions)
    group, time = layout.result(reference_label(versions)), store.read(layout.PAIRS, "time")
    enhanced = store.read(group, "strength").max(axis=1) > 0
    sizes = np.array([(view.width, view.height) for view in source_views(store)])
    try:
        rows = _choose_rows(shown_rows(store, spec), time, enhanced, choice)
        start, stop = int(rows[0]), int(rows[-1]) + 1
        outlines = store.read(group, "outline", start, stop)[enhanced[start:stop]]
        framing = frame_clip(outlines, sizes, spec.view, choice.crop or spec.crop, stereo="3d" in spec.modes)
    except ValueError as error:
        raise InputError(store.path.parent, str(error)) from error
    return Clip(
        name=choice.session,
        session=choice.session,
        start=start,
        stop=stop,
        times=(round(time[start], 3), round(time[stop - 1], 3)),
        framing=framing,
        content=content(store, versions, start, stop, framing),
        flicker=tuple(_flicker(store, version, start, stop) for version in versions),
    )


def _store_with(stores: dict[str, Store], session: str, versions: Sequence[str]) -> Store:
    if session not in stores:
        raise InputError(session, f"no such session; {suggest(session, stores)}")
    store = stores[session]
    store.check_version()
    labels = store.labels()
    if missing := [version for version in versions if version not in (*labels, *COMPUTED)]:
        has = f"it has {', '.join(labels)}" if labels else "its processing did not finish"
        raise InputError(store.path.parent, f"no result named {' or '.join(map(repr, missing))}; {has}")
    return store


def _choose_rows(rows: np.ndarray, time: np.ndarray, enhanced: np.ndarray, choice: ClipChoice) -> np.ndarray:
    times, start, end = time[rows] + 1e-4, choice.start, choice.end
    if start is None and end is None:
        # The earliest stretch with the most enhanced frames. How good they look plays no part.
        before = np.concatenate([[0], enhanced[rows].cumsum()])
        counts = before[np.searchsorted(times, times + DEFAULT_SECONDS - 1e-4)] - before[:-1]
        start = time[rows[np.argmax(counts >= 0.99 * counts.max())]]
    end = (start or 0) + DEFAULT_SECONDS if end is None else end
    chosen = rows[(times >= (-np.inf if start is None else start)) & (times < end)]
    if not len(chosen):
        raise ValueError(f"no frame lies in that range; the footage runs from {times[0]:.2f} to {times[-1]:.2f} s")
    if time[chosen[-1]] - time[chosen[0]] > MAX_SECONDS:
        raise ValueError(f"a clip may last at most {MAX_SECONDS} s")
    if not enhanced[chosen].any():
        raise ValueError("no frame of the clip is enhanced, so its three versions would be the same")
    return chosen


def _flicker(store: Store, version: str, start: int, stop: int) -> float | None:
    group = layout.measures(version)
    if version not in store.labels() or "flicker" not in store.names(group):
        return None
    level = rms(store.read(group, "flicker", start, stop))
    return None if np.isnan(level) else level


def _named(clips: list[Clip], results: Path) -> list[Clip]:
    """Tell apart the clips of one session."""
    numbers: Counter[str] = Counter()
    sessions, contents = Counter(clip.session for clip in clips), Counter(clip.content for clip in clips)
    for clip in clips:
        if contents[clip.content] > 1:
            raise InputError(results, f"{clip.session}: the same frames and crop are chosen twice")
        numbers[clip.session] += 1
        if sessions[clip.session] > 1:
            clip.name = f"{clip.session} #{numbers[clip.session]}"
    return clips


def _notes(stores: dict[str, Store], clip: Clip, versions: Sequence[str]) -> Iterator[str]:
    store = stores[clip.session]
    strength = store.read(layout.result(reference_label(versions)), "strength", clip.start, clip.stop)
    if (idle := np.mean(~(strength > 0).any(axis=1))) > 0.1:
        yield f"{clip.name}: {idle:.0%} of the frames are not enhanced, and look the same in all three versions."


def _causes(error: InputError, results: Path) -> str:
    """An error about a session, naming the file only if it lies elsewhere, as a source does."""
    own = error.path.parent in (results.absolute(), Path())
    return "; ".join(error.causes) if own else str(error)
