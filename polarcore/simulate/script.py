"""What happens when: shutters, head, eyes and scripted events. Time is in frames of the scene's clock."""

import numpy as np

from polarcore.simulate.geometry import Pose, rotation
from polarcore.simulate.scene import EventKind, Scene

DISTANCE = 640.0
NECK = np.array([0.0, 50.0, 80.0])  # the head turns about this point, below and behind the eyes
LAMP = np.array([1.7, 1.55, 1.35])
GLANCE = 4.5  # how far a scripted saccade moves the iris


def camera_ticks(scene: Scene, view: int) -> np.ndarray:
    """For each frame in a view's file, which tick of that camera's own clock took it."""
    lost = [tick for camera, tick in scene.drops if camera == view]
    ticks = np.arange(3 * scene.frames + len(lost) + 50)
    kept = scene.random("drops", view).random(len(ticks)) >= scene.drop_rate
    kept[0] = True
    return ticks[kept & ~np.isin(ticks, lost)][: scene.frames]


def shutter_times(scene: Scene, view: int) -> np.ndarray:
    """The middle of each exposure."""
    ticks = camera_ticks(scene, view).astype(float)
    if view == 0:
        return ticks + max(-scene.head_start, 0)
    return ticks * (1 + scene.drift) + max(scene.head_start, 0) + scene.shutter_offset


class Wander:
    """Smooth random signals of about unit amplitude that never repeat."""

    def __init__(self, random: np.random.Generator, count: int, hertz: tuple[float, float]) -> None:
        bands = np.geomspace(*hertz, 5)
        self.rates = 2 * np.pi * bands * random.uniform(0.8, 1.25, (count, len(bands)))
        self.phases = random.uniform(0, 2 * np.pi, self.rates.shape)
        self.weights = 0.6 * (bands / bands[0]) ** -0.75

    def at(self, seconds: float) -> np.ndarray:
        return np.sin(self.rates * seconds + self.phases) @ self.weights


def _ease(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)


class Script:
    """One wearer's performance. Wearer 0 follows the scene's events; wearer 1 sits further back."""

    def __init__(self, scene: Scene, wearer: int = 0) -> None:
        self.scene = scene if wearer == 0 else scene.model_copy(update={"events": ()})
        self.seat = np.array([(0, 0, DISTANCE), (165, -15, 1.4 * DISTANCE)][wearer], float)
        self.seat[0] -= 60 * (scene.second_wearer and wearer == 0)
        self.sway = Wander(scene.random("sway", wearer), 6, (0.14, 1.5))
        count = 2 * (scene.frames + abs(scene.head_start)) // max(round(0.3 * scene.fps), 1) + 8
        self.blinks = scene.fps * (np.cumsum(scene.random("blinks", wearer).uniform(1.6, 4.5, count)) - 1.2)
        self.glances = scene.fps * np.cumsum(scene.random("glances", wearer).uniform(0.35, 1.5, count))
        self.targets = scene.random("targets", wearer).normal(0, (1.5, 0.5), (count + 1, 2)).clip(-3, 3)

    def take(self, time: float) -> int:
        """How many cuts have passed."""
        return sum(time >= event.start - 0.5 for event in self.scene.happenings("cut"))

    def active(self, kind: EventKind, time: float) -> bool:
        return any(event.start - 0.5 <= time < event.stop - 0.5 for event in self.scene.happenings(kind))

    def swell(self, kind: EventKind, time: float, seconds: float) -> float:
        """Rises from 0 to 1 after an event starts, and is back at 0 when it stops."""
        levels = [0.0]
        for _, start, stop in self.scene.happenings(kind):
            ramp = min(seconds * self.scene.fps, (stop - start) / 3)
            levels.append(_ease(min(time - start, stop - time) / ramp))
        return max(levels)

    def head(self, time: float, take: int) -> Pose:
        """The take is passed in so that no exposure straddles a cut."""
        scene = self.scene
        sway = self.sway.at(time / scene.fps + 101.3 * take) * scene.motion
        yaw = sway[0] * scene.head_turn + 62 * self.swell("turn", time, 0.4)
        turn = rotation(yaw, sway[1] * (1.5 + 0.2 * scene.head_turn), sway[2] * 2)
        position = self.seat + sway[3:] * (6, 4, 10) + take % 2 * np.array([22, -9, 0])
        position[2] -= 0.28 * DISTANCE * self.swell("lean", time, 0.8)
        position[0] += (26 * scene.width / scene.lens_width_in_pixels + 330) * self.swell("leave", time, 0.5)
        return Pose(turn, position + NECK - turn @ NECK)

    def openness(self, time: float) -> float:
        """1 for open eyes and 0 for shut. A scripted blink is shut on exactly its own frames."""
        if self.active("blink", time):
            return 0.0
        if not self.scene.lively:
            return 1.0
        since = (time - self.blinks[np.abs(self.blinks - time).argmin()]) / self.scene.fps
        return _ease(max(-since / 0.07, (since - 0.02) / 0.13))

    def gaze(self, time: float) -> tuple[float, float]:
        """How far the iris is from the middle of the eye."""
        target = np.zeros(2)
        if self.scene.lively and (done := int(np.searchsorted(self.glances, time))):
            before, after = self.targets[done - 1] * (done > 1), self.targets[done]
            target = before + (after - before) * _ease((time - self.glances[done - 1]) / self.scene.fps / 0.04)
        return float(target[0]) + GLANCE * self.active("saccade", time), float(target[1])

    def hand(self, time: float) -> Pose | None:
        """A hand rises, sweeps across both lenses and drops again."""
        for _, start, stop in self.scene.happenings("hand"):
            if start < time < stop:
                across = 130 * (time - start) / (stop - start) - 65
                drop = 330 * (1 - self.swell("hand", time, 0.15))
                return Pose(rotation(0, 0, across / 8), self.seat + np.array([across, drop, -80]))
        return None

    def lighting(self, time: float) -> np.ndarray:
        return LAMP if self.active("light", time) else np.ones(3)
