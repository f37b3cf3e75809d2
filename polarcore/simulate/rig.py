"""Two filtered cameras looking at the scene: frames and their truth as arrays."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.faces import DrawnFace, Face, relief
from polarcore.simulate.geometry import Box, Camera, Pose, RayGrid, Sheet, rotation
from polarcore.simulate.layers import Card, lay_card
from polarcore.simulate.photo import PhotoFace
from polarcore.simulate.portrait import Looks, draw_hand
from polarcore.simulate.room import Room
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import DISTANCE, Script, Wander, camera_ticks, shutter_times
from polarcore.simulate.sensor import Sensor, expose
from polarcore.simulate.spectacles import LENS_WIDTH, Sample, Spectacles

BASELINE = 58.0
BARE_LENS = 0.4  # what a lens passes of unpolarised light
TRUTH_MARGIN = 24
# Each sample's place in the exposure and in the pixel.
SAMPLES = ((-1 / 3, (-0.3, -0.17)), (0, (0.3, -0.17)), (1 / 3, (0.0, 0.34)))


class Shot(NamedTuple):
    """One camera's frame as 8-bit RGB. `truth` is the wanted result around the glasses, and black elsewhere."""

    image: np.ndarray
    truth: np.ndarray


class Rig:
    """Renders any frame of a scene, in any order, always the same."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.density = scene.lens_width_in_pixels / LENS_WIDTH
        self.cameras = [self._mount(view) for view in (0, 1)]
        self.see_through = (1, 0) if scene.swapped_filters else (0, 1)
        self.t_g, self.t_b = _filter_matrices(scene)
        self.ticks = np.stack([camera_ticks(scene, view) for view in (0, 1)], 1)
        self.times = np.stack([shutter_times(scene, view) for view in (0, 1)], 1)
        self.scripts = [Script(scene, wearer) for wearer in range(1 + scene.second_wearer)]
        self.spectacles = Spectacles(scene, 2 * self.density)
        self._sensor = Sensor(scene)
        self._wander = Wander(scene.random("exposure"), 2, (0.25, 2))
        self._face = lru_cache(4)(self._make_face)
        self._room = lru_cache(2)(lambda take: Room(scene, take))
        self._backdrop = lru_cache(4)(lambda view, take: self._room(take).backdrop(self.cameras[view]))
        self._empty_room = lru_cache(2)(self._expose_backdrop)
        self._face(0, 0), self._room(0)  # so that a bad picture is refused before anything is written

    def pairs(self) -> Iterator[tuple[Shot, Shot]]:
        """The two files' frames in step. With a head start or drops, they show different moments."""
        for index in range(self.scene.frames):
            yield self.shot(0, index), self.shot(1, index)

    def shot(self, view: int, index: int) -> Shot:
        time = float(self.times[index, view])
        take = self.scripts[0].take(time)
        camera, window = self.cameras[view], self.truth_windows[view]
        gain = tuple(self.gain(view, time) * self.scripts[0].lighting(time))
        light = self._backdrop(view, take).copy()
        wanted = window.of(light)
        changed = []
        for wearer in reversed(range(len(self.scripts))):
            changed.append(lay_card(light, camera, self._head(wearer, time, take)))
            if wearer == 0:
                wanted = window.of(light).copy()
            if self.scene.glasses:
                changed.append(self._lay_glasses(light, wanted if wearer == 0 else None, view, wearer, time, take))
        if hand := self.hand(time):
            changed.append(lay_card(light, camera, hand))
            lay_card(wanted, camera, hand, window)

        charge = self._empty_room(view, take, gain).copy()
        if boxes := [box for box in changed if not box.empty]:
            moving = Box.around(np.array(boxes), 0, camera.frame)
            moving.of(charge)[:] = expose(moving.of(light), self.t_g * gain)
        image = self._sensor.read_out(charge, self.scene.random("noise", view, int(self.ticks[index, view])))
        truth = np.zeros(image.shape, np.uint8)
        if not window.empty:
            window.of(truth)[:] = self._sensor.read_out(expose(wanted, np.diag(gain)), None)
        return Shot(image, truth)

    def gain(self, view: int, time: float) -> float:
        scene = self.scene
        wander = scene.exposure_wander * self._wander.at(time / scene.fps)[view]
        return float(scene.exposure * (1 + view * scene.gain_mismatch) * np.exp(wander))

    def head_pose(self, time: float) -> Pose:
        return self.scripts[0].head(time, self.scripts[0].take(time))

    @cached_property
    def outlines(self) -> np.ndarray:
        """The first wearer's lens edges in pixels: (frame, view, lens, point, xy)."""
        edges = self.spectacles.outlines()
        seen = [
            [
                camera.project(self.head_pose(time).to_room(edges))
                for camera, time in zip(self.cameras, times, strict=True)
            ]
            for times in self.times
        ]
        return np.array(seen, np.float32)

    @cached_property
    def truth_windows(self) -> list[Box]:
        return [Box.around(self.outlines[:, view], TRUTH_MARGIN, self.cameras[view].frame) for view in (0, 1)]

    def hand(self, time: float) -> Card | None:
        script, half = self.scripts[0], self.scene.shutter / 2
        if (pose := script.hand(time)) is None:
            return None
        return Card(*self._hand_picture, None, pose, script.hand(time + half) or pose)

    @cached_property
    def _hand_picture(self) -> tuple[np.ndarray, Sheet]:
        sheet = Sheet(-76, -82, 48, 200, self.density)
        return draw_hand(sheet, self._looks(0, 0), self.scene.random("hand")).to_bytes(), sheet

    def _mount(self, view: int) -> Camera:
        random = self.scene.random("mount", view)
        askew = rotation(*random.uniform(-1, 1, 3) * (0.25, 0.25, 0.5))
        position = np.array([(view - 0.5) * BASELINE, random.uniform(-1, 1), 0])
        focal = self.density * (DISTANCE - 17) * random.uniform(0.995, 1.005)
        return Camera(Pose(askew, position), focal, Box(0, 0, self.scene.width, self.scene.height))

    def _looks(self, wearer: int, take: int) -> Looks:
        return Looks.choose(self.scene.random("looks", wearer, take), self.scene.skin)

    def _make_face(self, wearer: int, take: int) -> Face:
        if wearer == 0 and self.scene.face is not None:
            return self._face(0, 0) if take else PhotoFace(self.scene.face, self.scene.eyes, 1.15 * self.density)
        return DrawnFace(self._looks(wearer, take), 1.15 * self.density, self.scene.random("face", wearer, take))

    def _head(self, wearer: int, time: float, take: int) -> Card:
        script, face = self.scripts[wearer], self._face(wearer, take)
        picture = face.picture(time / self.scene.fps + 3.7 * take, script.openness(time), script.gaze(time))
        return Card(
            picture, face.sheet, relief, script.head(time, take), script.head(time + self.scene.shutter / 2, take)
        )

    def _expose_backdrop(self, view: int, take: int, gain: tuple[float, ...]) -> np.ndarray:
        return expose(self._backdrop(view, take), self.t_g * gain)

    def _lay_glasses(
        self, light: np.ndarray, wanted: np.ndarray | None, view: int, wearer: int, time: float, take: int
    ) -> Box:
        """Put the glasses into the frame's light, and their rim alone into the wanted result."""
        camera, script, window = self.cameras[view], self.scripts[wearer], self.truth_windows[view]
        box = self.spectacles.box(camera, script.head(time, take))
        if box.empty:
            return box
        sign = (1 - 2 * self.see_through[view]) * self.scene.filters
        samples = [
            self.spectacles.trace(
                RayGrid(box, 4, jitter),
                camera,
                script.head(time + when * self.scene.shutter, take),
                self._room(take),
                sign,
            )
            for when, jitter in SAMPLES
        ]
        rim, glass, reflection = Sample(
            *(sum(parts[1:], parts[0]) / len(samples) for parts in zip(*samples, strict=True))
        )
        face = box.of(light)
        clear = rim[..., :3] + face * (1 - rim[..., 3:])
        passed = glass @ np.array(self._lens_shares(view), np.float32)
        face[:] = (
            clear
            - face * (glass[..., :1] + glass[..., 1:])
            + cv2.transform(face, self._lens_tint) * passed[..., None]
            + reflection
        )
        if wanted is not None:
            shared = Box.around(np.array([box[:2], np.array(box[2:]) - 1]), 0, window)
            shared.shifted(window).of(wanted)[:] = shared.shifted(box).of(clear)
        return box

    @cached_property
    def _lens_tint(self) -> np.ndarray:
        """T_b acts on filtered light, and here the camera's filter is yet to come."""
        return np.linalg.inv(self.t_g) @ self.t_b @ self.t_g

    def _lens_shares(self, view: int) -> list[float]:
        if not self.scene.filters:
            return [BARE_LENS / float(self.t_b[1, 1])] * 2
        return [1.0 if lens == self.see_through[view] else self.scene.leak for lens in (0, 1)]


def _filter_matrices(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    random = scene.random("filters")
    crosstalk = random.uniform(0, 1, (2, 3, 3)) * (1 - np.eye(3))
    t_g = np.diag(np.array([0.39, 0.41, 0.355]) * random.uniform(0.97, 1.03, 3)) + 0.008 * crosstalk[0]
    t_b = np.diag(np.array([0.68, 0.69, 0.615]) * random.uniform(0.95, 1.05)) + 0.016 * crosstalk[1]
    return t_g if scene.filters and not scene.filter_cancelled else np.eye(3), t_b
