"""Making a label of videos that were made elsewhere."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from polarcore.engine.stamps import Seal, Stamp
from polarcore.errors import InputError
from polarcore.files import atomic, remove_partial_files
from polarcore.media.container import open_container
from polarcore.media.finish import OUTPUT, Finisher
from polarcore.media.view import View, open_view
from polarcore.media.writer import VideoWriter
from polarcore.methods.registry import ADDED
from polarcore.model.colour import Curve
from polarcore.runs.folders import hide_damaged_labels, list_own_files
from polarcore.runs.index import check_index, update_index
from polarcore.runs.job import PIPELINE, Workspace
from polarcore.runs.options import check_label
from polarcore.runs.provenance import record_provenance
from polarcore.session.load import find_footage
from polarcore.stages import adopt
from polarcore.stages.report import tables
from polarcore.store import layout
from polarcore.store.lock import locked
from polarcore.store.store import STORE_NAME, Store
from polarcore.store.upgrade import is_format_1

_STAGES = tuple(adopt.STAGE if stage.name == adopt.STAGE.name else stage for stage in PIPELINE)
_FINE_CRF = 4  # for videos that a browser could not play as they are
_WORTH_WORKERS = 1000  # frames


def add_videos(folder: Path, source: Path, label: str, tell: Callable[[str], None] = lambda _: None) -> Path:
    """Take `source`'s left.* and right.* into a session's output folder, measure them, and return their folder."""
    work = Workspace(folder=folder.resolve(), label=check_label(label), stages=_STAGES)
    _check_session(work.store, label)
    if not source.is_dir():
        raise InputError(source, "no such folder; name the one that holds left.* and right.*")
    check_index(work.folder.parent)
    paths, group = [path.absolute() for path in find_footage(source).values()], layout.result(label)
    stamps = [Stamp.of(path) for path in paths]
    given = [open_view(path, work.store.attrs(layout.source(view))["fps"]) for view, path in enumerate(paths)]
    with locked(work.folder), ExitStack() as stack:
        _check_session(work.store, label)
        remove_partial_files(work.folder)
        list_own_files(work)
        wanted = [_wanted_frames(work.store, view, video) for view, video in enumerate(given)]
        targets = [work.folder / label / f"{side}.mp4" for side in layout.VIEWS]
        in_place = [target for target, path in zip(targets, paths, strict=True) if target.resolve() == path.resolve()]
        work.engine.deliveries.check([*tables(work.store, label), *(path for path in targets if path not in in_place)])
        work.store.set_attrs(group, method=ADDED, complete=False)
        work.engine.withdraw(adopt.STAGE.name)
        for video, frames, stamp, target in zip(given, wanted, stamps, targets, strict=True):
            _bring_in(work, video, frames, stamp, target, in_place=target in in_place)
        work.stamps = {target: Stamp.of(target) for target in targets}
        work.views = tuple(map(open_view, targets))
        if work.frame_count > _WORTH_WORKERS:
            from polarcore.engine.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(None, None, tell))
            work.execute = partial(cluster.execute, priority=0, on_progress=lambda *_: None)
        seconds = {}
        for stage in (adopt.STAGE.name, "measure"):
            started = time.monotonic()
            work.run(stage)
            seconds[stage] = time.monotonic() - started
        record_provenance(work, seconds)
        work.store.set_attrs(group, settings={"method": ADDED}, videos=list(map(Seal.of, targets)), complete=True)
        notes = hide_damaged_labels(work, but=[label])
        work.run("report")
    update_index(work.folder.parent, notes)
    for note in (*notes, *work.engine.deliveries.notes):
        tell(note)
    return work.folder / label


def _check_session(store: Store, label: str) -> None:
    store.check_version()
    folder = store.path.parent
    if not store.path.exists():
        raise InputError(folder, f"no {STORE_NAME} here; give a session's output folder, such as out/NAME")
    if is_format_1(store) or not store.labels():
        raise InputError(
            folder, "its tracking is needed, finished and from this release. Run `polarcore process` first"
        )
    if store.attrs(layout.result(label)).get("method", ADDED) != ADDED:
        raise InputError(folder / label, "this label is a method's. Choose another --label, or `polarcore remove` it")


def _wanted_frames(store: Store, view: int, video: View) -> dict[int, float]:
    """The video's frames that the session uses, with their times. It may match our videos, or the whole source."""
    source, index = store.attrs(layout.source(view)), store.read(layout.PAIRS, "source_index")[:, view]
    times, used, problems = store.read(layout.source(view), "timestamp"), index[index >= 0], []
    size = source["width"], source["height"]
    if (video.width, video.height) not in (size, tuple(side + side % 2 for side in size)):
        problems.append(f"it is {video.width}x{video.height}, and the {layout.VIEWS[view]} view is {size[0]}x{size[1]}")
    if (count := len(video.timestamps)) not in (len(used), len(times)):
        whole = f", or {len(times)} in its whole source" if len(times) != len(used) else ""
        problems.append(f"it has {count} frames, and the {layout.VIEWS[view]} view has {len(used)}{whole}")
    if problems:
        raise InputError(video.path, *problems)
    numbers = range(count) if count == len(used) else used.tolist()
    return dict(zip(numbers, (times[used] - times[used[0]]).tolist(), strict=True))


def _bring_in(
    work: Workspace, video: View, frames: dict[int, float], stamp: Stamp, target: Path, in_place: bool
) -> None:
    """Copy a video that the report's player can show in step with ours, and encode any other."""
    deliveries, times = work.engine.deliveries, list(frames.values())
    in_step = len(times) == len(video.timestamps) and np.allclose(video.timestamps, times, 0, 0.25 / video.fps)
    as_it_is = in_step and _is_playable(video)
    if in_place and not as_it_is:
        raise InputError(target, "this must be encoded again to play in the report; add it from another folder")
    if in_place:
        if not deliveries.are_intact([target]):
            deliveries.disown(target)
        return
    with deliveries.writing([target], {target: []}):  # It has no origins here, so no change withdraws it.
        if as_it_is:
            with atomic(target) as temporary:
                shutil.copyfile(video.path, temporary)
        else:
            _encode(video, frames, target)
    stamp.check()


def _is_playable(video: View) -> bool:
    form = video.format
    if video.path.suffix.lower() != ".mp4" or (form.depth, form.subsampling) != (OUTPUT.depth, OUTPUT.subsampling):
        return False
    with open_container(video.path) as container:
        return container.streams.video[0].codec_context.name == "h264"


def _encode(video: View, frames: dict[int, float], path: Path) -> None:
    form, left = video.format, dict(frames)
    convert = Finisher(form, np.eye(3), Curve.named(form.transfer))
    options = {"crf": _FINE_CRF, "transfer": form.transfer, "primaries": form.primaries}
    with VideoWriter(path, video.width, video.height, video.fps, **options) as writer:  # type: ignore[arg-type]
        for number, planes in video.frames(min(frames), max(frames) + 1):
            if number in left:
                writer.write_planes(convert(planes), left.pop(number))
        if left:
            raise InputError(video.path, f"frame {min(left)} is damaged")
