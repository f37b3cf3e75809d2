"""Opening a session with its footage, or with the frames that were kept of it."""

from pathlib import Path
from typing import NamedTuple

from polarcore.engine.stamps import Stamp
from polarcore.errors import InputError
from polarcore.media.view import View, open_view
from polarcore.session.batch import Entry
from polarcore.session.load import load_session
from polarcore.session.schema import Session
from polarcore.session.views import check_views, open_views
from polarcore.store import layout
from polarcore.store.kept import KeptView, kept_views, other_footage, reading_of, shows_the_same


class Recording(NamedTuple):
    session: Session
    views: tuple[View, View]
    stamps: dict[Path, Stamp]


def open_recording(entry: Entry, out: Path) -> Recording:
    """Where the footage is gone but its frames were kept under `out`, those serve."""
    try:
        session = load_session(entry.path, entry.defaults)
    except InputError as error:
        try:
            session = load_session(entry.path, entry.defaults, need_footage=False)
        except InputError:
            raise error from None
        if not (recording := _from_kept_frames(session, out.absolute() / session.name)):
            raise
        return recording
    stamps = {path: Stamp.of(path) for path in session.sources}
    return Recording(session, open_views(session), stamps)


def _from_kept_frames(session: Session, folder: Path) -> Recording | None:
    """The same name is not enough: the frames must have come from the very paths that the session names."""
    kept = kept_views(folder)
    if len(kept) < 2 or all(view.path.exists() for view in kept):
        return None
    if not session.sources:  # A folder that held just left.* and right.*
        own = session.file if session.file.is_dir() else session.file.parent
        sides = {view.path.stem.lower(): view.path for view in kept if view.path.parent == own}
        session = session.model_copy(update={side: sides.get(side) for side in layout.VIEWS})
    if session.stereo:
        kept.sort(key=lambda view: view.fingerprint)  # which ends with the half's number
    elif session.left == kept[1].path:
        kept.reverse()
    if [view.path for view in kept] != [session.stereo or session.left, session.stereo or session.right]:
        return None
    then, now = KeptView(folder, layout.VIEWS[0]).reading(), reading_of(session.model_dump(mode="json"))
    if changed := [key for key in then | now if then.get(key) != now.get(key)]:
        cause = (
            "has changed since the frames were kept, and the footage is gone. Change it back, or restore the footage"
        )
        raise InputError(session.file, *(f"{key}: {cause}" for key in changed))
    if not all(shows_the_same(open_view(view.path, session.fps), view) for view in kept if view.path.exists()):
        raise other_footage(folder)
    return Recording(session, check_views(session, (kept[0], kept[1])), {})
