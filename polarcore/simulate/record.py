"""Writing a simulated capture as a session folder."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from polarcore.errors import InputError
from polarcore.files import atomic, write_text
from polarcore.media.writer import VideoWriter
from polarcore.session.schema import SIDES
from polarcore.simulate.encode import add_soundtrack, lossless_video
from polarcore.simulate.rig import Rig
from polarcore.simulate.scene import Scene
from polarcore.simulate.truth import describe_truth

FILES = ("session.yaml", "left.mp4", "right.mp4", "truth/lenses.npz", "truth/left.mp4", "truth/right.mp4")
CLICK_ERROR = 0.6  # pixels, before rounding
CHART_ERROR = 0.015


def write_session(scene: Scene, folder: Path, progress: Callable[[int, int], None] | None = None) -> Path:
    """Render the footage, session.yaml and truth/ into `folder`. `progress` hears of frames done and due."""
    _check_free(folder)
    rig = Rig(scene)
    for stale in FILES:
        (folder / stale).unlink(missing_ok=True)
    write_text(folder / "truth" / "scene.json", _description(scene))
    for view in (0, 1):
        _record_view(rig, view, folder, progress)
    truth = describe_truth(rig)
    with atomic(folder / "truth" / "lenses.npz") as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **truth)
    write_text(folder / "session.yaml", _session_text(rig, truth["visible"][0].all()))
    return folder


def holds_scene(folder: Path, scene: Scene) -> bool:
    """Whether this very scene has been written there, and is still whole."""
    description = folder / "truth" / "scene.json"
    whole = all(path.is_file() for path in (description, *(folder / name for name in FILES)))
    return whole and description.read_bytes() == _description(scene).encode()


def _description(scene: Scene) -> str:
    return scene.model_dump_json(indent=2) + "\n"


def _check_free(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / "truth" / "scene.json").exists():
        raise InputError(folder, "holds files that the simulator did not write; name a new or empty folder")


def _record_view(rig: Rig, view: int, folder: Path, progress: Callable[[int, int], None] | None) -> None:
    scene, name = rig.scene, f"{SIDES[view]}.mp4"
    ticks = rig.ticks[:, view] - rig.ticks[0, view] if scene.timestamp_gaps else np.arange(scene.frames)
    with (
        VideoWriter(folder / name, scene.width, scene.height, scene.fps, crf=scene.crf) as camera,
        lossless_video(folder / "truth" / name, scene.width, scene.height, scene.fps) as write_truth,
    ):
        for index, tick in enumerate(ticks.tolist()):
            shot = rig.shot(view, index)
            camera.write_rgb(shot.image, tick / scene.fps)
            write_truth(shot.truth)
            if progress:
                progress(view * scene.frames + index + 1, 2 * scene.frames)
    if scene.audio:
        add_soundtrack(folder / name, rig.times[0, view] / scene.fps, (ticks[-1] + 1) / scene.fps)


def _session_text(rig: Rig, lenses_in_view: bool) -> str:
    """As a careful person would fill it in: matrices a percent or two off, outlines clicked to the pixel."""
    random = rig.scene.random("session file")
    lines = ["# Simulated footage. truth/scene.json says how it was made.", "left: left.mp4", "right: right.mp4"]
    matrices = {
        name: matrix * (1 + np.eye(3) * random.normal(0, error, 3))
        for name, matrix, error in (("t_g", rig.t_g, CHART_ERROR / 4), ("t_b", rig.t_b, CHART_ERROR))
    }
    if rig.scene.calibration:
        lines += ["calibration:", *(f"  {name}: {json.dumps(m.round(4).tolist())}" for name, m in matrices.items())]
    if rig.scene.outlines and lenses_in_view:
        lines.append("lenses:")
        for side, outlines in zip(SIDES, rig.outlines[0, :, :, ::2], strict=True):
            clicked = np.round(outlines + random.normal(0, CLICK_ERROR, outlines.shape)).astype(int)
            lines += [f"  {side}:", *(f"    - {json.dumps(outline)}" for outline in clicked.tolist())]
    return "\n".join(lines) + "\n"
