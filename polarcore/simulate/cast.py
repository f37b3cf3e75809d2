"""The people in a scene, as cards to lay over a view."""

from functools import cached_property, lru_cache

import numpy as np

from polarcore.simulate.faces import DrawnFace, Face, relief
from polarcore.simulate.geometry import Sheet
from polarcore.simulate.layers import Card
from polarcore.simulate.photo import PhotoFace
from polarcore.simulate.portrait import Looks, draw_hand
from polarcore.simulate.scene import Scene
from polarcore.simulate.script import Script

FINENESS = 1.15  # texels to a pixel: enough to stay sharp, too few to alias
SKIPPED_BY_CUT = 3.7  # seconds of a face clip


class Cast:
    def __init__(self, scene: Scene, density: float) -> None:
        self.scripts = [Script(scene, wearer) for wearer in range(1 + scene.second_wearer)]
        self._scene, self._density = scene, density
        self._photo = PhotoFace(scene.face, scene.eyes, FINENESS * density) if scene.face else None
        self._face = lru_cache(4)(self._make_face)

    def head(self, wearer: int, time: float, take: int) -> Card:
        script, face = self.scripts[wearer], self._face(wearer, take)
        picture = face.picture(time / self._scene.fps + SKIPPED_BY_CUT * take, script.openness(time), script.gaze(time))
        closing = time + self._scene.shutter / 2
        return Card(picture, face.sheet, relief, script.head(time, take), script.head(closing, take))

    def hand(self, time: float) -> Card | None:
        script = self.scripts[0]
        if (pose := script.hand(time)) is None:
            return None
        return Card(*self._hand_picture, None, pose, script.hand(time + self._scene.shutter / 2) or pose)

    @cached_property
    def _hand_picture(self) -> tuple[np.ndarray, Sheet]:
        sheet = Sheet(-76, -82, 48, 200, self._density)
        return draw_hand(sheet, self._looks(0, 0), self._scene.random("hand")).to_bytes(), sheet

    def _looks(self, wearer: int, take: int) -> Looks:
        return Looks.choose(self._scene.random("looks", wearer, take), self._scene.skin)

    def _make_face(self, wearer: int, take: int) -> Face:
        if wearer == 0 and self._photo:
            return self._photo
        return DrawnFace(self._looks(wearer, take), FINENESS * self._density, self._scene.random("face", wearer, take))
