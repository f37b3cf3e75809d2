"""Two filtered cameras looking at the scene: frames and their truth as arrays."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from polarcore.simulate.cast import Cast
from polarcore.simulate.filters import Filters
from polarcore.simulate.geometry import Box, Camera, Pose, RayGrid, rotation
from polarcore.simulate.layers import lay_card
from polarcore.simulate.room import Room
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import DISTANCE, Script, Wander, camera_ticks, shutter_times
from polarcore.simulate.sensor import Sensor, expose
from polarcore.simulate.spectacles import LENS_WIDTH, Spectacles

BASELINE = 58.0
TRUTH_MARGIN = 24
# Each sample's place in the exposure and in the pixel.
SAMPLES = ((-1 / 3, (-0.3, -0.17)), (0, (0.3, -0.17)), (1 / 3, (0.0, 0.34)))


class Shot(NamedTuple):
    """One camera's frame as 8-bit RGB. `truth` is the wanted result around the glasses, and black elsewhere."""

    image: np.ndarray
    truth: np.ndarray


class Rig:
    """Renders any frame of a scene, in any order, always the same. One thread at a time."""

    def __init__(self, scene: Scene) -> None:
        density = scene.lens_width_in_pixels / LENS_WIDTH
        self.scene = scene
        self.cameras = [_mount(scene, view, density) for view in (0, 1)]
        self.ticks = np.stack([camera_ticks(scene, view) for view in (0, 1)], 1)
        self.times = np.stack([shutter_times(scene, view) for view in (0, 1)], 1)
        self.cast = Cast(scene, density)
        self.script = self.cast.scripts[0]
        self._filters = Filters(scene)
        self.t_g, self.t_b, self.see_through = self._filters.t_g, self._filters.t_b, self._filters.see_through
        self._spectacles = Spectacles(scene, 2 * density)
        self._sensor = Sensor(scene)
        self._wander = Wander(scene.random("exposure"), 2, (0.25, 2))
        self._room = lru_cache(2)(lambda take: Room(scene, take))
        self._backdrop = lru_cache(4)(lambda view, take: self._room(take).backdrop(self.cameras[view]))
        self._empty_room = lru_cache(2)(lambda view, take, gain: expose(self._backdrop(view, take), self.t_g * gain))
        self._room(0)  # so that a bad picture is refused before anything is written

    def pairs(self) -> Iterator[tuple[Shot, Shot]]:
        """The two files' frames in step. With a head start or drops, they show different moments."""
        for index in range(self.scene.frames):
            yield self.shot(0, index), self.shot(1, index)

    def shot(self, view: int, index: int) -> Shot:
        time = float(self.times[index, view])
        take, gain, window = self.script.take(time), self._gain(view, time), self.truth_windows[view]
        light, wanted, touched = self._compose(view, time, take)
        charge = self._empty_room(view, take, gain).copy()
        if boxes := [box for box in touched if not box.empty]:
            moving = Box.around(np.array(boxes), 0, self.cameras[view].frame)
            moving.of(charge)[:] = expose(moving.of(light), self.t_g * gain)
        image = self._sensor.read_out(charge, self.scene.random("noise", view, int(self.ticks[index, view])))
        truth = np.zeros(image.shape, np.uint8)
        if not window.empty:
            window.of(truth)[:] = self._sensor.read_out(expose(wanted, np.diag(gain)), None)
        return Shot(image, truth)

    def head_pose(self, time: float) -> Pose:
        return self.script.head(time, self.script.take(time))

    @cached_property
    def outlines(self) -> np.ndarray:
        """The first wearer's lens edges in pixels: (frame, view, lens, point, xy)."""
        edges = self._spectacles.outlines()
        seen = np.empty((*self.times.shape, *edges.shape[:2], 2), np.float32)
        for (index, view), time in np.ndenumerate(self.times):
            seen[index, view] = self.cameras[view].project(self.head_pose(time).to_room(edges))
        return seen

    @cached_property
    def truth_windows(self) -> list[Box]:
        return [Box.around(self.outlines[:, view], TRUTH_MARGIN, self.cameras[view].frame) for view in (0, 1)]

    def _gain(self, view: int, time: float) -> tuple[float, ...]:
        scene = self.scene
        wander = np.exp(scene.exposure_wander * self._wander.at(time / scene.fps)[view])
        return tuple(scene.exposure * (1 + view * scene.gain_mismatch) * wander * self.script.lighting(time))

    def _compose(self, view: int, time: float, take: int) -> tuple[np.ndarray, np.ndarray, list[Box]]:
        """From back to front: the frame's light, the wanted light in the truth's window, and the boxes painted."""
        camera, window = self.cameras[view], self.truth_windows[view]
        light, touched = self._backdrop(view, take).copy(), []
        for wearer, script in reversed(list(enumerate(self.cast.scripts))):
            touched.append(lay_card(light, camera, self.cast.head(wearer, time, take)))
            box = self._spectacles.box(camera, script.head(time, take))
            worn = self.scene.glasses and not box.empty
            lens_effect = self._lay_rim(box.of(light), box, view, script, time, take) if worn else 0
            wanted = window.of(light).copy()  # the last one stands, so only the nearest wearer loses the lenses
            box.of(light)[:] += lens_effect
            touched.append(box)
        if hand := self.cast.hand(time):
            touched.append(lay_card(light, camera, hand))
            lay_card(wanted, camera, hand, window)
        return light, wanted, touched

    def _lay_rim(self, face: np.ndarray, box: Box, view: int, script: Script, time: float, take: int) -> np.ndarray:
        """Paint the rim over `face`, and return the light that the glass would add to it or take away."""
        camera, room, sign = self.cameras[view], self._room(take), self._filters.sign(view)
        poses = [(script.head(time + when * self.scene.shutter, take), jitter) for when, jitter in SAMPLES]
        samples = [self._spectacles.trace(RayGrid(box, 4, jitter), camera, pose, room, sign) for pose, jitter in poses]
        rim, cover, reflection = (sum(parts[1:], parts[0]) / len(samples) for parts in zip(*samples, strict=True))
        effect = reflection - self._filters.taken_by_lenses(view, face, cover)
        face[:] = rim + face * (1 - cover[..., 2:])
        return effect


def _mount(scene: Scene, view: int, density: float) -> Camera:
    """Slightly askew, as cameras on a bar are."""
    random = scene.random("mount", view)
    askew = rotation(*random.uniform(-1, 1, 3) * (0.25, 0.25, 0.5))
    position = np.array([(view - 0.5) * BASELINE, random.uniform(-1, 1), 0])
    focal = density * (DISTANCE - 17) * random.uniform(0.995, 1.005)
    return Camera(Pose(askew, position), focal, Box(0, 0, scene.width, scene.height))
