"""Enhancing pairs of frames as they come."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from polarcore.enhance.painting import Painted
from polarcore.errors import PolarcoreError
from polarcore.glasses.meters import Meters
from polarcore.glasses.picture import Shot
from polarcore.live.eyes import Eyes, recover_lenses
from polarcore.live.helper import Helper, Inline
from polarcore.live.learner import Learner
from polarcore.live.lessons import Knowledge
from polarcore.live.pursuit import Sight
from polarcore.live.rehearsal import rehearse
from polarcore.media.finish import Finisher, paste, paste_rgb
from polarcore.media.limits import MIN_SIDE
from polarcore.media.pixels import Planes, to_rgb
from polarcore.model.colour import Curve
from polarcore.session.calibration import Calibration
from polarcore.session.schema import SIDES
from polarcore.session.typed import read_model

FARTHEST_APART = 2  # frames
LEARNING_NICENESS = 10


class LiveEnhancer:
    """Takes pairs of frames in order and returns each at once, enhanced from itself and the pairs before it.

    Until the glasses have been found and learnt, and while they are out of sight, the lenses stay as recorded.

    Args:
        fps: The rate at which pairs are shot.
        calibration: A file from `polarcore calibrate`, or its keys.
        realtime: Learn in other processes, so that no call waits for it; `close` ends them. Otherwise a few
            calls take a second or two, and the same frames always give the same result.
    """

    def __init__(
        self,
        fps: float = 30.0,
        *,
        calibration: Path | str | Mapping[str, Any] | Calibration | None = None,
        realtime: bool = False,
    ) -> None:
        _check_rate(fps)
        if isinstance(calibration, str | Path):
            calibration = read_model(Path(calibration).expanduser(), Calibration)
        self._cameras = [Calibration.model_validate(calibration or {}).for_view(n) for n in (0, 1)]
        self._lessons = Helper(niceness=LEARNING_NICENESS) if realtime else Inline()
        self._lenses = Helper({}) if realtime else Inline({})
        self.restart(fps)
        if realtime:
            self._rehearse()

    def restart(self, fps: float) -> None:
        """Forget all frames so far. Those to come may have another rate or size."""
        self.fps, self._learner = _check_rate(fps), Learner(fps, self._cameras, self._lessons)
        self._deliver = np.array([np.linalg.inv(camera.t_g or np.eye(3)) for camera in self._cameras], np.float32)
        self._finishers: list[Finisher] = []
        self._kinds: list[tuple] = []
        self._eyes: Eyes | None = None
        self._known: Knowledge | None = None
        self.sight: Sight | None = None
        self.enhanced = np.zeros(2, bool)
        """For each lens, whether the latest pair shows the eye behind it."""

    def __call__(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each is (y, x, 3) sRGB in that order, as uint8 or floats from 0 to 1. The results are uint8."""
        shots = [_as_shot(side, picture) for side, picture in zip(SIDES, (left, right), strict=True)]
        paint = self._begin(shots, np.zeros(2, int))
        painted, pictures = paint() if paint else None, []
        for view, (shot, finisher) in enumerate(zip(shots, self._finishers, strict=True)):
            picture = cv2.convertScaleAbs(finisher.apply(to_rgb(shot.planes, shot.format)), alpha=255)
            if painted:
                picture = paste_rgb(picture, painted.patch[0, view], painted.patch_origin[0, view])
            pictures.append(picture)
        return pictures[0], pictures[1]

    def begin(self, shots: Sequence[Shot], borrowed: np.ndarray) -> Callable[[], list[Planes]]:
        """The same for video's own planes, in two halves: what is returned may run while the next pair is begun.

        `borrowed` is as in `Footage`. Frames that are too far apart get the cameras' filters undone, and no more.
        """
        paint, finishers = self._begin(shots, borrowed), self._finishers

        def finish() -> list[Planes]:
            finished = [finisher(shot.planes) for finisher, shot in zip(finishers, shots, strict=True)]
            if paint:
                painted = paint()
                for planes, patch, origin in zip(finished, painted.patch[0], painted.patch_origin[0], strict=True):
                    paste(planes, patch, origin)
            return finished

        return finish

    @property
    def meters(self) -> Meters | None:
        """How well the rig is set up, over the last second; None without a clear sight of the glasses."""
        return self._learner.meters if self.sight else None

    @property
    def crossed(self) -> bool:
        """Whether the cameras' filters were seen to block a lens each."""
        return bool(self._learner.known and self._learner.known.crossed)

    def close(self) -> None:
        self._lessons.close()
        self._lenses.close()

    def __enter__(self) -> LiveEnhancer:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _rehearse(self) -> None:
        try:
            learning = self._lessons.submit(rehearse)
            self._lenses.submit(recover_lenses, self.fps, {})  # It imports them meanwhile.
            rehearse(self._lenses)
            learning.result()
        except BaseException:
            self.close()
            raise

    def _begin(self, shots: Sequence[Shot], borrowed: np.ndarray) -> Callable[[], Painted] | None:
        self._check_kinds(shots)
        self.sight = self._learner.see(shots, borrowed) if np.abs(borrowed).max() <= FARTHEST_APART else None
        if (known := self._learner.known) is not self._known:
            self._take(known, shots)
        paint = self._eyes.begin(self.sight, known.rig) if self._eyes and self.sight and known and known.rig else None
        self.enhanced = self._eyes.painted if paint and self._eyes else np.zeros(2, bool)
        return paint

    def _take(self, known: Knowledge | None, shots: Sequence[Shot]) -> None:
        self._known = known
        if not (known and known.rig):
            self._eyes = None
            return
        if known.new_grids or not self._eyes:
            self._eyes = Eyes(known.rig, self.fps, self._lenses)
        if not np.allclose(known.rig.deliver, self._deliver):
            self._deliver = known.rig.deliver
            self._make_finishers(shots)

    def _check_kinds(self, shots: Sequence[Shot]) -> None:
        kinds = [(shot.shape, shot.format) for shot in shots]
        if not self._kinds:
            self._kinds = kinds
            self._make_finishers(shots)
        for side, now, first in zip(SIDES, kinds, self._kinds, strict=True):
            if now != first:
                raise PolarcoreError(f"the {side} picture must keep the format and the size {first[0]} of the first")

    def _make_finishers(self, shots: Sequence[Shot]) -> None:
        self._finishers = [
            Finisher(
                shot.format, matrix, Curve(camera.response) if camera.response else Curve.named(shot.format.transfer)
            )
            for shot, matrix, camera in zip(shots, self._deliver, self._cameras, strict=True)
        ]


def _check_rate(fps: float) -> float:
    if not 0 < fps <= 1000:
        raise PolarcoreError(f"fps must be above 0 and at most 1000, not {fps}")
    return fps


def _as_shot(side: str, picture: np.ndarray) -> Shot:
    picture = np.asarray(picture)
    if picture.ndim != 3 or picture.shape[2] != 3 or min(picture.shape[:2]) < MIN_SIDE:
        raise PolarcoreError(f"the {side} picture must be (y, x, 3) and {MIN_SIDE} pixels or more, not {picture.shape}")
    if picture.dtype != np.uint8 and not (picture.dtype.kind == "f" and picture.max() <= 2):
        raise PolarcoreError(f"the {side} picture must be uint8, or floats from 0 to 1")
    return Shot.from_rgb(picture)
