"""Measure what the form of the footage costs, and print the tables of sources.md.

    python reports/sources.py repack SESSION WORK [FORM...]
    python reports/sources.py pairing WORK [--face PICTURE] [--room PICTURE]

SESSION is a folder with left.mp4, right.mp4, session.yaml and truth/, as `polarcore simulate` writes.
"""

import argparse
import shutil
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from polarcore.media.pixels import to_rgb
from polarcore.media.view import open_view
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.session.schema import SIDES
from polarcore.simulate.record import holds_scene, write_session
from polarcore.simulate.scene import Scene
from polarcore.simulate.score import read_truth, score
from polarcore.store import layout
from polarcore.store.store import Store

QUALITY = {
    "libx264": {"crf": "8", "preset": "veryfast"},
    "libx265": {"crf": "8", "preset": "veryfast", "x265-params": "log-level=none"},
    "mjpeg": {"qmin": "1", "qmax": "1"},
    "ffv1": {},
}
FORMS: dict[str, dict[str, Any]] = {
    "MP4, H.264": {},
    "MOV, H.264": {"suffix": ".mov"},
    "MKV, H.264": {"suffix": ".mkv"},
    "AVI, MJPEG 4:2:2": {"suffix": ".avi", "codec": "mjpeg", "layout": "yuvj422p", "matrix": 5, "full": True},
    "MP4, HEVC": {"codec": "libx265"},
    "MKV, HEVC, 10 bits": {"suffix": ".mkv", "codec": "libx265", "layout": "yuv420p10le"},
    "MKV, FFV1 4:4:4, 16 bits": {"suffix": ".mkv", "codec": "ffv1", "layout": "yuv444p16le"},
    "full range": {"full": True},
    "BT.601": {"matrix": 6},
    "untagged": {"matrix": 2},
    "rotation flag": {"turns": 1},
    "variable frame rate": {"jitter": 0.004},
    "side-by-side": {"stack": "side-by-side"},
    "top-bottom": {"stack": "top-bottom"},
    "PNG folders, 16 bits": {"suffix": ""},
}
TAKES: dict[str, dict[str, Any]] = {
    "started together": {},
    "40-frame head start, 2% dropped": {"head_start": 40, "drop_rate": 0.02},
    "the same, stamped with no gaps": {"head_start": 40, "drop_rate": 0.02, "timestamp_gaps": False},
}


def images(path: Path) -> Iterator[np.ndarray]:
    view = open_view(path)
    for frame in view.frames():
        yield np.round(to_rgb(frame.planes, view.format).clip(0, 1) * 65535).astype(np.uint16)


def encode(frames: Iterator[np.ndarray], path: Path, form: dict[str, Any]) -> None:
    """FFmpeg converts the colours here, so that an error in ours cannot cancel itself."""
    codec, matrix, full = form.get("codec", "libx264"), form.get("matrix", 1), form.get("full", False)
    flags, rng = av.video.reformatter.Interpolation, np.random.default_rng(len(path.name))
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, 30, options=QUALITY[codec])
        encoder = stream.codec_context
        encoder.pix_fmt = form.get("layout", "yuv420p")
        encoder.time_base = Fraction(1, 30_000 if "jitter" in form else 30)
        if matrix != 2:
            encoder.colorspace, encoder.color_range, encoder.color_trc = matrix, 1 + full, 13
        if "turns" in form:
            stream.set_display_rotation(90 * form["turns"])
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, -form.get("turns", 0))), "rgb48le")
            frame = frame.reformat(
                format=encoder.pix_fmt,
                dst_colorspace="ITU601" if matrix in (5, 6) else "ITU709",
                dst_color_range="JPEG" if full else "MPEG",
                interpolation=flags.BICUBIC | flags.ACCURATE_RND | flags.FULL_CHR_H_INP,
            )
            if number == 0:
                encoder.width, encoder.height = frame.width, frame.height
            frame.time_base = encoder.time_base
            frame.pts = round((number / 30 + rng.uniform(0, form.get("jitter", 0))) / encoder.time_base)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))


def repack(session: Path, folder: Path, form: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    suffix, views = form.get("suffix", ".mp4"), [images(session / f"{side}.mp4") for side in SIDES]
    keys = [line for line in (session / "session.yaml").read_text().splitlines() if not line.startswith(SIDES)]
    if stack := form.get("stack"):
        axis = int(stack == "side-by-side")
        encode((np.concatenate(pair, axis) for pair in zip(*views, strict=True)), folder / "both.mp4", form)
        keys += ["stereo: both.mp4", f"layout: {stack}"]
    elif suffix:
        for side, frames in zip(SIDES, views, strict=True):
            encode(frames, folder / f"{side}{suffix}", form)
    else:
        for side, frames in zip(SIDES, views, strict=True):
            (folder / side).mkdir()
            for number, image in enumerate(frames):
                cv2.imwrite(str(folder / side / f"{number}.png"), image[..., ::-1])
        keys.append("fps: 30")
    (folder / "session.yaml").write_text("\n".join(keys))


def process(session: Path, out: Path) -> tuple[Store, Path]:
    job = open_job(session, out)
    run_stages(job, [stage for stage in STAGES if stage not in ("measure", "report")])
    return job.store, job.folder / job.label


def repack_table(arguments: argparse.Namespace) -> None:
    session, scratch = arguments.session, arguments.work / "repacked"
    original = score(session, process(session, arguments.work / "out")[1])
    print("| Form | `eye` | Loss | `around` | `frame` |\n|---|---|---|---|---|")
    print(f"| as recorded | {original['eye']:.2f} | | {original['around']:.2f} | {original['frame']:.2f} |")
    for name in arguments.forms or FORMS:
        shutil.rmtree(scratch, ignore_errors=True)
        repack(session, scratch / "séance 1", FORMS[name])
        scores = score(session, process(scratch / "séance 1", scratch / "out")[1])
        figures = scores["eye"], original["eye"] - scores["eye"], scores["around"], scores["frame"]
        print(f"| {name} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |", flush=True)


def pairing_table(arguments: argparse.Namespace) -> None:
    print("| Take | Offset found, frames | Right partners | `eye` | `flicker` |\n|---|---|---|---|---|")
    for number, (name, options) in enumerate(TAKES.items()):
        scene = Scene(seed=7, frames=600, face=arguments.face, room=arguments.room, **options)
        if not holds_scene(session := arguments.work / f"take-{number}", scene):
            write_session(scene, session)
        store, result = process(session, arguments.work / "out")
        rows, partner = store.read(layout.PAIRS, "source_index"), read_truth(session)["partner"][:, 0]
        right = (rows[rows[:, 0] >= 0, 1] == partner)[partner >= 0].mean()
        offset, scores = store.attrs(layout.PAIRS)["offset"] * scene.fps, score(session, result)
        print(f"| {name} | {offset:.2f} | {right:.1%} | {scores['eye']:.2f} | {scores['flicker']:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    forms, takes = commands.add_parser("repack"), commands.add_parser("pairing")
    forms.add_argument("session", type=Path)
    for command, table in ((forms, repack_table), (takes, pairing_table)):
        command.add_argument("work", type=Path)
        command.set_defaults(table=table)
    forms.add_argument("forms", nargs="*", help="names from the table; all by default")
    takes.add_argument("--face", type=Path)
    takes.add_argument("--room", type=Path)
    arguments = parser.parse_args()
    arguments.table(arguments)


if __name__ == "__main__":
    main()
