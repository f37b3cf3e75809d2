"""What speed.py runs on: simulated sessions of any length, chart shots and a filled-in study form."""

import csv
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from polarcore.calibrate.chart import reference_codes
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve
from polarcore.simulate.record import holds_scene, write_session
from polarcore.simulate.scene import Scene

FPS = 30
RENDERED_FRAMES = 180
SEED = 8128
"""Used nowhere else, so nothing was tuned to this face, room or pair of glasses."""


def session(folder: Path, height: int, seconds: int, noise: int = 1) -> Path:
    """Two videos and nothing else: the rendered clip, played forwards and backwards for as long as is needed."""
    scene = Scene(seed=SEED, width=height * 16 // 9, height=height, frames=RENDERED_FRAMES, noise=noise)
    kind = f"{height}p" + "-grainy" * (noise > 1)
    rendered, made = folder / f"rendered-{kind}", folder / f"{kind}-{seconds}s"
    if not holds_scene(rendered, scene):
        write_session(scene, rendered)
    for name in ("left.mp4", "right.mp4"):
        if not (made / name).exists():
            frames = [frame.planes for frame in open_view(rendered / name).frames()]
            with VideoWriter(made / name, scene.width, height, FPS, crf=scene.crf, threads=2) as writer:
                for planes in islice(cycle(frames + frames[-2:0:-1]), seconds * FPS):
                    writer.write_planes(planes)
    return made


def chart_shots(folder: Path) -> list[Path]:
    """A colour chart at 1080p: bare, through a filter, and through a filter and a lens."""
    srgb, light = Curve.named("srgb"), np.full((1080, 1920, 3), 0.25, np.float32)
    light[230:850, 500:1420] = 0.015
    for colour, (row, column) in zip(srgb.to_light(reference_codes()), np.ndindex(4, 6), strict=True):
        light[250 + 150 * row :, 520 + 150 * column :][:130, :130] = colour
    shots = {folder / "bare.png": 0.85, folder / "filter.png": 0.35, folder / "both.png": 0.22}
    for path, share in shots.items():
        cv2.imwrite(str(path), cv2.convertScaleAbs(srgb.to_code(light * share), alpha=255)[..., ::-1])
    return list(shots)


def filled_form(study: Path) -> Path:
    """Random rankings, only so that there is something to import and analyse."""
    with (study / "paper" / "blank-form.csv").open(encoding="utf-8-sig") as blank:
        rows = list(csv.DictReader(blank))
    chance, path = np.random.default_rng(0), study.with_suffix(".csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow(row | dict(zip(("best", "middle", "worst"), chance.permutation(list("ABC")), strict=True)))
    return path
