"""Simulated lens clips with their truth, to fit the default method's weights on. They need nothing but this package.

python training/footage.py FOLDER [COUNT]
"""

import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import skimage

from polarcore.enhance.footage import Footage, cut_to_glasses, patch_size_for, read_lens, read_points
from polarcore.enhance.parallax import estimate_parallax
from polarcore.enhance.rig import describe_optics, optics_from_json
from polarcore.glasses.picture import Shot
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve
from polarcore.simulate.cast import Cast
from polarcore.simulate.layers import Card
from polarcore.simulate.pictures import read_picture
from polarcore.simulate.rig import Rig
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import Wander
from polarcore.simulate.sensor import LIGHT_OF_BYTE
from polarcore.simulate.variety import random_scene

FIRST_SEED = 500_000  # far from the random scenes that anybody tests on
PICTURES = Path(skimage.__file__).parent / "data"
ROOMS = ("motorcycle_left.png", "coffee.png", "rocket.jpg", "astronaut.png", "camera.png", "chelsea.png")
GRAINS = ("chelsea.png", "grass.png", "gravel.png", "moon.png", "ihc.png")


class WeatheredCast(Cast):
    """The drawn face is too clean and too stiff. This one has grain, shadows and make-up, and it moves."""

    def __init__(self, scene: Scene, density: float) -> None:
        super().__init__(scene, density)
        random = scene.random("weathering")
        sheet, self._box = super().head(0, 0, 0).sheet.part(-85, -50, 85, 55)
        self._density, (x, y) = sheet.density, sheet.millimetres()

        def noise(size: float, channels: int = 1) -> np.ndarray:
            cells = np.maximum(np.divide(sheet.shape, size * sheet.density), 2).astype(int)
            field = cv2.resize(random.standard_normal((*cells, channels), "f"), sheet.shape[::-1], interpolation=2)
            return field.reshape(*sheet.shape, channels)

        def socket(width: float, height: float, down: float) -> np.ndarray:
            return np.exp(-(((np.abs(x) - 31.5) / width) ** 2) - ((y - down) / height) ** 2)[..., None]

        photo = cv2.resize(read_picture(PICTURES / random.choice(GRAINS))[..., 1] ** 0.45, sheet.shape[::-1])
        grain = (photo - cv2.GaussianBlur(photo, (0, 0), 4))[..., None]
        tone = grain / grain.std() * random.uniform(0, 0.04) * (0.4 + 2 * socket(22, 12, -2))
        tone = tone + sum(noise(size) * random.uniform(0, depth) for size, depth in ((2, 0.02), (6, 0.03), (25, 0.07)))
        tone = tone + noise(30, 3) * random.uniform(0, 0.025) + noise(6, 3) * random.uniform(0, 0.012)
        tone += x[..., None] / 60 * (random.normal(0, 0.13) + random.normal(0, 0.025, 3)) + random.normal(0, 0.035, 3)
        tone -= socket(*random.uniform((13, 5, -4), (22, 13, 0))) * (random.uniform(0, 0.5) + random.normal(0, 0.05, 3))
        self._tone = np.exp(tone - random.uniform(0.08, 0.35)).astype("f")
        self._whitest, self._black = random.uniform(0.95, 1.6), random.uniform(0, 22)
        self._drab, self._blur = socket(14, 6, 0) * random.uniform(0, 0.8), max(random.uniform(-0.2, 0.6), 0.01)
        liveliness = random.uniform(0, 1.4) * (random.random() < 0.75)
        bends = [np.broadcast_to(axis, (*sheet.shape, 2)) for axis in np.eye(2)]
        self._bends = liveliness * np.array([*bends, *(0.3 * noise(size, 2) for size in (50, 35, 20, 14))], "f")
        self._shading = liveliness * np.array([0.012 * noise(size) for size in (40, 15, 5)], "f")
        self._wander = Wander(random, 9, (0.3, 4))

    def head(self, wearer: int, time: float, take: int) -> Card:
        card = super().head(wearer, time, take)
        picture, now = card.picture.copy(), self._wander.at(time / self._scene.fps).astype("f")
        face = self._box.of(picture)[..., :3].astype("f")
        face += self._drab * (face.mean(-1, keepdims=True) * np.array([1.1, 0.95, 0.9], "f") - face)
        face = np.minimum(face, self._whitest * face[::8, ::8].mean((0, 1)).max())
        face = self._black + face * (1 - self._black / 255) * self._tone * (1 + np.tensordot(now[6:], self._shading, 1))
        where = np.dstack(np.indices(face.shape[:2], "f")[::-1]) + self._density * np.tensordot(now[:6], self._bends, 1)
        face = cv2.remap(face.astype("f"), where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        self._box.of(picture)[..., :3] = cv2.GaussianBlur(face, (0, 0), self._blur * self._density).clip(0, 255)
        return card._replace(picture=picture)


def varied_room(random: np.random.Generator, path: Path) -> Path:
    """A photo, given the range of a real room: a bright side and some lamps."""
    room = cv2.resize(read_picture(PICTURES / random.choice(ROOMS)), (500, 400))[:, :: random.choice([1, -1])]
    room = (room + random.uniform(0, 0.1)) ** random.uniform(0.6, 1.3)
    grey = room.mean(-1, keepdims=True)
    room = np.ascontiguousarray((grey + random.uniform(0.2, 1) * (room - grey)) * random.uniform(0.8, 1.2, 3), "f")
    for x, y, width, height in random.integers((50, 0, 60, 60), (350, 150, 250, 160), (random.integers(3), 4)):
        room[y : y + height, x : x + width] += room.mean() * random.uniform(1, 8) * random.uniform(0.8, 1.2, 3)
    for x, y, width in random.integers((50, 50, 4), (450, 250, 40), (random.integers(5), 3)):
        room[y : y + 5, x : x + width] = room.mean() * random.uniform(10, 60)
    cv2.imwrite(str(path), room)
    return path


def training_scene(number: int, folder: Path) -> Scene:
    """A random scene, with a wider range of everything."""
    random = np.random.default_rng([FIRST_SEED, number])
    width, fps = int(np.exp(random.uniform(np.log(48), np.log(135)))), random.choice([15, 24, 30, 30, 30, 30, 60, 120])
    start = int(random.integers(5, 35))
    events = [("blink", start, start + 3), ("saccade", start), ("light", start), ("cut", start)]
    options: dict[str, Any] = {
        "width": 2 * (2 * width + 8),
        "height": 2 * (width + 20),
        "frames": 48,
        "fps": float(fps),
        "lens_pixels": width,
        "glare": float(np.exp(random.uniform(np.log(0.1), np.log(1.3)))) * (random.random() < 0.94),
        "screen": bool(random.random() < 0.6),
        "crf": int(random.integers(13, 24)),
        "filter_cancelled": False,
        "skin": random.random() ** 1.4,
        "events": [
            event for event, chance in zip(events, (0.3, 0.3, 0.06, 0.04), strict=True) if random.random() < chance
        ],
    }
    if random.random() < 0.4:
        options |= {"shade": 0, "back_reflection": 0, "smudges": 0, "noise_filter": 0, "purple": 0, "leak": 0.02}
        options["glare"] *= 1.6
    if random.random() < 0.12:
        options |= {"contrast": random.uniform(0, 0.15), "sharpening": random.uniform(0, 0.7), "exposure_wander": 0.03}
    if random.random() < 0.7:
        options["room"] = varied_room(random, folder / "room.hdr")
    if random.random() < 0.1:
        options |= {"face": PICTURES / "astronaut.png", "events": [], "exposure": 0.8}
    return random_scene(FIRST_SEED + number, **options)


def record(rig: Rig, folder: Path) -> tuple[Footage, np.ndarray]:
    """The footage after its codec, with outlines that jitter as tracked ones do, and its truth (view, frame, ...)."""
    scene, views, truth = rig.scene, [], []
    random = scene.random("tracking")
    outlines = (rig.outlines + random.uniform(0, 0.15) * random.standard_normal((scene.frames, 2, 1, 1, 2))).astype("f")
    size = patch_size_for(np.concatenate(outlines), np.array([scene.width, scene.height]))
    for view in (0, 1):
        images, wanted = zip(*(rig.shot(view, index) for index in range(scene.frames)), strict=True)
        with VideoWriter(folder / f"{view}.mp4", scene.width, scene.height, scene.fps, crf=scene.crf) as writer:
            for index, image in enumerate(images):
                writer.write_rgb(image, index / scene.fps)
        video = open_view(folder / f"{view}.mp4")
        shots = (Shot(frame.planes, video.format, (0, 0)) for frame in video.frames())
        views.append([cut_to_glasses(*pair, size) for pair in zip(shots, outlines[:, view], strict=True)])
        truth.append(wanted)
    usable, borrowed = np.ones((scene.frames, 2), bool), np.zeros((scene.frames, 2), int)
    return Footage(list(zip(*views, strict=True)), outlines, usable, borrowed), np.array(truth)


def lens_clips(scene: Scene, folder: Path) -> list[dict[str, Any]]:
    """For each lens: its `clip`, its `truth` in linear light, and the `gain` with which that is recorded."""
    rig = Rig(scene, WeatheredCast)
    clean = Rig(scene.model_copy(update={"glare": 0, "noise": 0, "smudges": 0, "noise_filter": 0}), lambda *_: rig.cast)
    footage, truth = record(rig, folder)
    curve, frames, clips = Curve.named("srgb"), range(scene.frames), []
    optics = optics_from_json(
        describe_optics(np.concatenate(footage.outlines), [curve] * 2, rig.see_through, scene.fps)
    )
    for lens, grid in enumerate(optics.grids):
        view = optics.clear_view(lens)
        maps = grid.homography(footage.outlines[:, view, lens])
        wanted = [
            read_points(truth[view, k] / np.float32(255), maps[k], grid.on_glass, cv2.INTER_CUBIC) for k in frames
        ]
        pairs = [
            [read_points(LIGHT_OF_BYTE[p], maps[k], grid.on_glass) for p in clean.shot(view, k)] for k in frames[6::12]
        ]
        recorded, bare = (
            cv2.GaussianBlur(p * (grid.depth > 2.5)[..., None], (0, 0), 3) + 1e-12 for p in np.sum(pairs, 0)
        )
        reading = read_lens(footage, optics, lens, frames, estimate_parallax(footage, optics, lens, frames[::4]))
        gain = (recorded / bare).clip(0.05, 1).astype("f")
        # The pipeline's idea of the skin behind the lens is somewhat off, too.
        random = scene.random("skin", lens)
        skin = np.median(reading.face, (0, 1)) * np.median(gain[grid.glass], 0) / rig.t_g.sum(1)
        skin *= np.exp(random.normal(0, 0.13) + random.normal(0, 0.025, 3))
        clip = vars(reading.clip) | {"skin": skin.astype("f")}
        clips.append({"clip": clip, "truth": curve.to_light(np.array(wanted)), "gain": gain})
    return clips


def main(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        if not (folder / f"{number:03}-1.clip").exists():
            with tempfile.TemporaryDirectory() as scratch:
                for lens, clip in enumerate(lens_clips(training_scene(number, Path(scratch)), Path(scratch))):
                    (folder / f"{number:03}-{lens}.clip").write_bytes(pickle.dumps(clip))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 120)
