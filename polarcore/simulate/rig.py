"""Two filtered cameras looking at the scene: frames and their truth as arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from polarcore.simulate.cast import Cast
from polarcore.simulate.filters import Filters
from polarcore.simulate.fittings import fittings, paint_fitting
from polarcore.simulate.geometry import Box, Camera, Pose, RayGrid, rotation
from polarcore.simulate.layers import lay_card
from polarcore.simulate.portrait import EYE_X
from polarcore.simulate.rims import HINGE, LENS_WIDTH
from polarcore.simulate.room import Room
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import DISTANCE, Script, Wander, camera_ticks, shutter_times
from polarcore.simulate.sensor import Sensor, expose
from polarcore.simulate.spectacles import Sample, Spectacles
from polarcore.simulate.webcam import MEMORY, filter_noise

BASELINE = 58.0
TRUTH_MARGIN = 24
LAMP_HERTZ = 100.0
# Each sample's place in the exposure and in the pixel.
SAMPLES = ((-1 / 3, (-0.3, -0.17)), (0, (0.3, -0.17)), (1 / 3, (0.0, 0.34)))


class Rendering(NamedTuple):
    """One camera's frame as 8-bit RGB. `truth` is the wanted result around the glasses, and black elsewhere."""

    image: np.ndarray
    truth: np.ndarray


class Rig:
    """Renders any frame of a scene, in any order, always the same. One thread at a time."""

    def __init__(self, scene: Scene, cast: Callable[[Scene, float], Cast] = Cast) -> None:
        density = scene.lens_width_in_pixels / LENS_WIDTH
        self.scene = scene
        self.cameras = [_mount(scene, view, density) for view in (0, 1)]
        self.ticks = np.stack([camera_ticks(scene, view) for view in (0, 1)], 1)
        self.times = np.stack([shutter_times(scene, view) for view in (0, 1)], 1)
        self.cast = cast(scene, density)
        self.script = self.cast.scripts[0]
        self._filters = Filters(scene)
        self.t_g, self.t_b, self.see_through = self._filters.t_g, self._filters.t_b, self._filters.see_through
        self._spectacles = Spectacles(scene, 2 * density)
        self._sensor = Sensor(scene)
        self._wander = Wander(scene.random("exposure"), 2, (0.25, 2))
        self._room = lru_cache(2)(lambda take: Room(scene, take))
        self._backdrop = lru_cache(4)(lambda view, take: self._room(take).backdrop(self.cameras[view]))
        self._exposure = lru_cache(2 * MEMORY + 2)(self._expose)
        self._room(0)  # so that a bad picture is refused before anything is written

    def pairs(self) -> Iterator[tuple[Rendering, Rendering]]:
        """The two files' frames in step. With a head start or drops, they show different moments."""
        for index in range(self.scene.frames):
            yield self.shot(0, index), self.shot(1, index)

    def shot(self, view: int, index: int) -> Rendering:
        if not self.scene.noise_filter:
            return self._expose(view, index)
        shots = [self._exposure(view, earlier) for earlier in range(max(index - MEMORY, 0), index + 1)]
        return Rendering(filter_noise([shot.image for shot in shots], self.scene.noise_filter), shots[-1].truth.copy())

    def _expose(self, view: int, index: int) -> Rendering:
        time, window = float(self.times[index, view]), self.truth_windows[view]
        light, wanted = self._compose(view, time, self.script.take(time))
        gain, lamps = self._gain(view, time), self._lamps(time)
        noise = self.scene.random("noise", view, int(self.ticks[index, view]))
        image = self._sensor.read_out(expose(self._focused(view, light, lamps), self.t_g * gain), noise)
        truth = np.zeros(image.shape, np.uint8)
        if not window.empty:
            wanted = self._focused(view, wanted, lamps[window.top : window.bottom])
            window.of(truth)[:] = self._sensor.read_out(expose(wanted, np.diag(gain)), None)
        return Rendering(image, truth)

    def camera(self, view: int, time: float) -> Camera:
        """With the skew that its rolling shutter gives the first wearer."""
        camera, take = self.cameras[view], self.script.take(time)
        before, after = (camera.project(self.script.head(time + step, take).position) for step in (-0.5, 0.5))
        return replace(camera, skew=tuple(((after - before) * self.scene.rolling_shutter / self.scene.height).tolist()))

    def head_pose(self, time: float) -> Pose:
        return self.script.head(time, self.script.take(time))

    @cached_property
    def outlines(self) -> np.ndarray:
        """The first wearer's lens edges in pixels: (frame, view, lens, point, xy)."""
        return self._project(lambda time: self._spectacles.outlines())

    @cached_property
    def irises(self) -> np.ndarray:
        """The centres of a drawn face's irises in pixels: (frame, view, lens, xy)."""
        eyes = np.array([(-EYE_X, -0.3, 0), (EYE_X, -0.3, 0)])
        return self._project(lambda time: eyes + np.array([*self.script.gaze(time), 0]))

    def _project(self, on_head: Callable[[float], np.ndarray]) -> np.ndarray:
        seen = [
            self.camera(view, time).project(self.head_pose(time).to_room(on_head(time)))
            for (_, view), time in np.ndenumerate(self.times)
        ]
        return np.array(seen, np.float32).reshape(*self.times.shape, *seen[0].shape)

    @cached_property
    def truth_windows(self) -> list[Box]:
        return [Box.around(self.outlines[:, view], TRUTH_MARGIN, self.cameras[view].frame) for view in (0, 1)]

    def _gain(self, view: int, time: float) -> np.ndarray:
        scene = self.scene
        wander = np.exp(scene.exposure_wander * self._wander.at(time / scene.fps)[view])
        mismatch = (1 + view * scene.gain_mismatch) * (1 + view * scene.colour_mismatch * np.array([1, 0, -1]))
        return scene.exposure * mismatch * wander * self.script.lighting(time)

    def _lamps(self, time: float) -> np.ndarray:
        """The brightness of the lamps as each row is exposed."""
        scene = self.scene
        seconds = (time + scene.rolling_shutter * np.linspace(-0.5, 0.5, scene.height)) / scene.fps
        return (1 + scene.lamp_flicker * np.sin(2 * np.pi * LAMP_HERTZ * seconds)).astype(np.float32)

    def _focused(self, view: int, light: np.ndarray, lamps: np.ndarray) -> np.ndarray:
        light *= lamps[:, None, None]
        return cv2.GaussianBlur(light, (0, 0), self.scene.softness) if view and self.scene.softness else light

    def _compose(self, view: int, time: float, take: int) -> tuple[np.ndarray, np.ndarray]:
        """From back to front: the frame's light, and the wanted light in the truth's window."""
        camera, window = self.camera(view, time), self.truth_windows[view]
        light = self._backdrop(view, take).copy()
        for wearer, script in reversed(list(enumerate(self.cast.scripts))):
            lay_card(light, camera, self.cast.head(wearer, time, take))
            box, lens_effect = self._lay_frame(light, camera, view, script, time, take)
            wanted = window.of(light).copy()  # the last one stands, so only the nearest wearer loses the lenses
            box.of(light)[:] += lens_effect
        if hand := self.cast.hand(time):
            lay_card(light, camera, hand)
            lay_card(wanted, camera, hand, window)
        return light, wanted

    def _lay_frame(
        self, light: np.ndarray, camera: Camera, view: int, script: Script, time: float, take: int
    ) -> tuple[Box, np.ndarray | float]:
        """Paint the glasses without their glass. Returns a box, and the light that the glass adds to it or takes."""
        glasses, pose = self._spectacles, script.head(time, take)
        parts = fittings(self.scene, camera, pose, float(glasses.depth(*HINGE)))
        box = Box.around(np.vstack([glasses.corners(camera, pose), *(part.corners for part in parts)]), 2, camera.frame)
        if box.empty or not self.scene.glasses:
            return box, 0
        seen = self._room(take), self._filters.sign(view), time / self.scene.fps
        samples = [
            glasses.trace(RayGrid(box, 4, jitter), camera, script.head(time + when * self.scene.shutter, take), *seen)
            for when, jitter in SAMPLES
        ]
        sample = Sample(*(sum(each[1:], each[0]) / len(samples) for each in zip(*samples, strict=True)))
        face = box.of(light)
        face *= sample.lighting[..., :1]
        for part in parts:
            paint_fitting(face, box[:2], part)
        towards = camera.pose.position - pose.position
        facing = float(pose.rotation[:, 2] @ towards / np.linalg.norm(towards))
        glass = sample.cover[..., :1] + sample.cover[..., 1:2]
        effect = self._filters.through_lenses(view, face, sample, facing) - face * glass
        face[:] = sample.rim + face * (1 - sample.cover[..., 2:])
        return box, effect


def _mount(scene: Scene, view: int, density: float) -> Camera:
    """Slightly askew, as cameras on a bar are."""
    random = scene.random("mount", view)
    askew = rotation(*random.uniform(-1, 1, 3) * (0.25, 0.25, 0.5))
    position = np.array([(view - 0.5) * BASELINE, random.uniform(-1, 1), 0])
    focal = density * (DISTANCE - 17) * random.uniform(0.995, 1.005)
    return Camera(Pose(askew, position), focal, Box(0, 0, scene.width, scene.height))
