"""A session's report as one file, with its videos inside, cut down to the player's box."""

import base64
import tempfile
from pathlib import Path

from polarcore.analysis.pictures import LayerSource
from polarcore.analysis.player import write_result_clip, write_source_clip
from polarcore.analysis.report import render_report, report_context
from polarcore.errors import InputError
from polarcore.files import write_text
from polarcore.store import layout
from polarcore.store.store import Store

MAX_FRAMES = 18_000  # over all labels; a browser cannot open a page of many hundred megabytes
MARK = b'<meta name="generator" content="polarcore bundle">'
PRESET = "veryfast"


def write_bundle(store: Store, layers_of: LayerSource, path: Path) -> None:
    """Write the page to `path`. It needs no other file, and names no folder of this machine."""
    _check_destination(path)
    if (frames := store.shape(layout.PAIRS, "time")[0] * len(store.labels())) > MAX_FRAMES:
        cause = f"its labels hold {frames} frames, and a bundle at most {MAX_FRAMES}. Process a shorter stretch"
        raise InputError(store.path.parent, f"{cause}, with `start` and `end`")
    clips = []
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.mp4"
        for label in (None, *store.labels()):
            for view in (0, 1):
                if label is None:
                    write_source_clip(store, view, clip, PRESET)
                else:
                    write_result_clip(store, label, view, clip, PRESET)
                clips.append((label, view, base64.b64encode(clip.read_bytes()).decode()))
    try:
        write_text(path, render_report(report_context(store, layers_of), bundled=clips))
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from None


def _check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(path, "a bundle is one web page; give a file name that ends in .html")
    if path.exists():
        with path.open("rb") as file:
            if MARK not in file.read(1000):
                raise InputError(path, "this file is not an earlier bundle, so it is kept. Choose another name")
