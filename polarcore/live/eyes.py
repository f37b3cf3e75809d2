"""From the glasses in one pair of frames to the patches that show the eyes, by the batch's reading and painting."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace

import cv2
import numpy as np

from polarcore.enhance.footage import CLEAR_SIGHTS, Footage, Optics, cut_to_glasses, patch_size_for, read_lens
from polarcore.enhance.painting import FADE, Painted, paint
from polarcore.enhance.rig import Rig
from polarcore.enhance.shade import Shade
from polarcore.glasses.fingers import Cover
from polarcore.glasses.grid import LensGrid
from polarcore.glasses.picture import Shot
from polarcore.live.helper import Inline
from polarcore.live.pursuit import Sight
from polarcore.methods.temporal.causal import CausalLens
from polarcore.methods.temporal.clip import LensClip, LensModel
from polarcore.methods.temporal.past import Past
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.settings import Finishing

EASING = 0.4  # seconds in which the picture follows a new measurement of the lenses' tint and shade
FORGET = 1.0  # seconds without a lens, after which its past is no guide

Clear = tuple[list[Shot], np.ndarray]  # the shots and outlines of a frame in which a lens was not covered


@dataclass(frozen=True)
class Moment(Footage):
    """Footage of one frame. What it would ask of its neighbours, it asks of the past."""

    _: KW_ONLY
    past: Past
    velocity: np.ndarray  # (view, lens, xy)
    clear: list[list[Clear]]  # by lens
    _worked_out: dict = field(default_factory=dict)

    def speeds(self, frames: range, lens: int) -> np.ndarray:
        return self.velocity[None, :, lens]

    def calm(self, values: np.ndarray, frames: float) -> np.ndarray:
        return self.past.running_mean(values, 1 + 1.5 * frames)

    def homographies(self, grid: LensGrid, frames: range, view: int, lens: int) -> dict[int, np.ndarray]:
        if (view, lens) not in self._worked_out:
            self._worked_out[view, lens] = super().homographies(grid, frames, view, lens)
        return self._worked_out[view, lens]

    def covers(self, optics: Optics, lens: int, view: int, frames: range) -> dict[int, Cover]:
        if not self.covered[0, lens]:
            return {}
        shots, outlines = zip(*self.clear[lens], (self.shots[0], self.outlines[0]), strict=True)
        last, covered = len(shots) - 1, np.zeros((len(shots), 2), bool)
        covered[last] = True
        lately = Footage(shots, np.array(outlines), np.ones_like(covered), np.zeros(covered.shape, int), covered)
        return {0: lately.covers(optics, lens, view, range(last + 1))[last]}

    def code(self, frame: int, view: int) -> np.ndarray:
        if view not in self._worked_out:
            self._worked_out[view] = super().code(frame, view)
        return self._worked_out[view]


Task = tuple[LensClip, LensModel, bool]  # and whether to start afresh


def recover_lenses(methods: dict[int, CausalLens], fps: float, tasks: dict[int, Task]) -> dict[int, np.ndarray]:
    """Each lens's transmission. The helper keeps the `methods`."""
    transmissions = {}
    for lens, (clip, model, afresh) in tasks.items():
        if afresh or lens not in methods:
            methods[lens] = CausalLens(fps, TemporalSettings(), turn=lens)
        transmissions[lens] = methods[lens].recover(clip, model)
        if not np.isfinite(transmissions[lens]).all():  # It would stay in the past for good.
            del methods[lens]
            transmissions[lens] = clip.composite[0]
    return transmissions


class Eyes:
    """Both lenses on one pair of grids. The `helper` keeps a dict, and can recover one frame while the next is read."""

    def __init__(self, rig: Rig, fps: float, helper: Inline) -> None:
        self._rig, self._fps, self._helper = rig, fps, helper
        self._skins = np.array([rig.skin_behind(lens) for lens in (0, 1)])
        self._reading, self._painting, self.painted = Past(fps), Past(fps), np.zeros(2, bool)
        self._shown, self._hidden = np.zeros(2), np.full(2, np.inf)  # frames in a row
        self._centres = np.full((2, 2, 2), np.nan)
        self._clear = [deque[Clear](maxlen=CLEAR_SIGHTS) for _ in (0, 1)]

    def begin(self, sight: Sight, rig: Rig) -> Callable[[], Painted] | None:
        """What will paint this frame, to be called once and in the frames' order. None if no lens can be used."""
        usable = sight.usable | (sight.paintable & [bool(sights) for sights in self._clear])
        centres, afresh = sight.outlines.mean(2), self._hidden > FORGET * self._fps
        velocity, self._centres = np.nan_to_num(centres - self._centres), centres
        self._shown, self._hidden = np.where(usable, self._shown + 1, 0), np.where(usable, 0, self._hidden + 1)
        if (usable != self.painted).any():  # They would be asked other questions.
            self._reading, self._painting, self.painted = Past(self._fps), Past(self._fps), usable
        if not usable.any():
            return None
        rig, strength = self._eased(rig), np.minimum(self._shown / FADE, 1)
        size = patch_size_for(sight.outlines, np.min([shot.shape for shot in sight.shots], 0))
        shots = [cut_to_glasses(shot, lenses, size) for shot, lenses in zip(sight.shots, sight.outlines, strict=True)]
        for lens in np.flatnonzero(sight.usable).tolist():
            self._clear[lens].append((shots, sight.outlines))
        moment = Moment(
            [shots],
            sight.outlines[None],
            usable[None],
            sight.borrowed[None],
            (usable & ~sight.usable)[None],
            past=self._reading,
            velocity=velocity,
            clear=[list(sights) for sights in self._clear],
        )
        tasks, ratios = {}, np.ones((1, 2, 3), np.float32)
        for lens in np.flatnonzero(usable).tolist():
            reading = read_lens(moment, rig.optics, lens, range(1), rig.parallax[lens], self._skins[lens].copy())
            tasks[lens], ratios[0, lens] = (reading.clip, rig.lenses[lens], bool(afresh[lens])), reading.exposure[0]
        self._reading.advance()
        recovered, later = self._helper.submit(recover_lenses, self._fps, tasks), replace(moment, past=self._painting)

        def finish() -> Painted:
            eyes = np.zeros((1, 2, *rig.optics.grids[0].shape, 3), np.float32)
            for lens, transmission in recovered.result().items():
                eyes[0, lens] = cv2.transform(transmission, np.linalg.inv(rig.passage(lens)))
            painted = paint(later, rig, Finishing(), range(1), size, eyes, ratios, strength=strength)
            later.past.advance()
            return painted

        return finish

    def _eased(self, rig: Rig) -> Rig:
        old, share = self._rig, min(1 / (EASING * self._fps), 1)

        def towards(before: np.ndarray, after: np.ndarray) -> np.ndarray:
            return before + share * (after - before)

        self._rig = replace(
            rig,
            t_b=towards(old.t_b, rig.t_b),
            parallax=towards(old.parallax, rig.parallax),
            shade=Shade(*map(towards, old.shade, rig.shade)),  # type: ignore[arg-type]
        )
        # This is the unit in which the past is kept, so it must change more slowly than that is forgotten.
        self._skins += share / 10 * ([rig.skin_behind(lens) for lens in (0, 1)] - self._skins)
        return self._rig
