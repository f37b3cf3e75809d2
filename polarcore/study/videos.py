"""Encoding a clip's videos. Its pictures are made once and wait on the disk, so that one encoder is open at a time."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from polarcore.media.pixels import Planes
from polarcore.media.writer import VideoWriter
from polarcore.store import layout
from polarcore.store.delivery import source_views
from polarcore.store.store import Store
from polarcore.study.key import Clip, Key
from polarcore.study.plan import Mode, Order
from polarcore.study.stimuli import panels
from polarcore.study.triptych import Triptych, assemble

ENCODER_THREADS = 4  # x264's output depends on their number, so it does not follow the machine


class Target(NamedTuple):
    """A video to write."""

    path: Path
    mode: Mode
    order: Order
    labels: Sequence[str]


def write_videos(
    store: Store, key: Key, clip: Clip, targets: Sequence[Target], scratch: Path, on_frame: Callable[[], None]
) -> None:
    """Write the targets, by way of nameless files in `scratch`. `on_frame` follows each frame rendered or encoded."""
    source, triptych = source_views(store)[key.spec.view], Triptych(*clip.framing.panel)
    transfer, primaries = source.format.transfer, source.format.primaries
    open_video = partial(VideoWriter, fps=source.fps, transfer=transfer, primaries=primaries, threads=ENCODER_THREADS)
    source_times = store.read(layout.PAIRS, "source_time", clip.start, clip.stop)[:, key.spec.view]
    with ExitStack() as stack:
        files = {mode: stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for mode in key.spec.modes}
        times = []
        for row, by_mode in panels(store, key, clip):
            for mode, versions in by_mode.items():
                _save(files[mode], [triptych.cell(panel) for panel in versions])
            times.append(source_times[row - clip.start] - source_times[0])
            on_frame()
        for target in targets:
            heading, file = triptych.heading(target.labels), files[target.mode]
            file.seek(0)
            with open_video(target.path, *triptych.size) as writer:
                for time in times:
                    cells = _load(file)
                    writer.write_planes(assemble(heading, [cells[version] for version in target.order]), time)
                    on_frame()


def _save(file: IO[bytes], cells: Sequence[Planes]) -> None:
    for planes in zip(*cells, strict=True):
        np.save(file, np.stack(planes))


def _load(file: IO[bytes]) -> list[Planes]:
    """The next frame's three cells."""
    return list(zip(*(np.load(file) for _ in "YUV"), strict=True))
