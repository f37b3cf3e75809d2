"""What is learnt from past frames while later ones are shown. These are the batch's survey, study and estimate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from polarcore.enhance.footage import Footage, glasses_width
from polarcore.enhance.rig import (
    Json,
    Rig,
    describe_optics,
    measure_lens,
    measure_response,
    optics_from_json,
    pool_response,
    pool_rig,
)
from polarcore.errors import PolarcoreError
from polarcore.glasses.find import NOT_CROSSED, find_in_pair
from polarcore.glasses.follow import find_target
from polarcore.glasses.picture import Shot
from polarcore.glasses.stretches import stretches
from polarcore.glasses.study import Glasses, study_glasses
from polarcore.glasses.tracker import Status, track_frames
from polarcore.live.pursuit import Sight
from polarcore.media.pixels import to_rgb8
from polarcore.model.colour import Curve
from polarcore.session.calibration import CameraCalibration

FEWEST_FRAMES = 6  # in a row, that a lens can be measured on
ENOUGH_FRAMES = 32  # that are worth keeping a measurement for
POOLED = 8  # the latest measurements, of both lenses together
RESIZED = 1.35  # times nearer or farther, from which the lenses get new grids
LEAST_MARGIN = 2  # pixels between an outline and its grid's edge


@dataclass(frozen=True)
class Knowledge:
    """What is known so far of one wearer on the rig."""

    glasses: list[Glasses]
    see_through: tuple[int, int]
    crossed: bool  # whether the filters were seen to be; if not, `see_through` is a guess
    optics: Json | None = None
    measured: tuple[Json, ...] = ()
    rig: Rig | None = None
    new_grids: bool = False  # so that what was carried on the old ones is void
    knows_response: bool = False


def search(lost: Sequence[Glasses] | None, anew: bool, shots: Sequence[Shot]) -> Knowledge | list[np.ndarray] | None:
    """The poses of the `lost` glasses or, failing that and if to look `anew`, any wearer."""
    return (_find_again(lost, shots) if lost else None) or (_find_wearer(shots) if anew else None)


def _find_wearer(shots: Sequence[Shot]) -> Knowledge | None:
    """Glasses are also found while the filters are not yet crossed, so that the meters can guide the turning."""
    left, right = (to_rgb8(shot.planes, shot.format) for shot in shots)
    for guess in (None, (0, 1)):
        try:
            finding = find_in_pair(left, right, see_through=guess)
        except PolarcoreError as error:
            if NOT_CROSSED not in str(error):
                break
        else:
            glasses = [Glasses(finding.rim, target, np.zeros(0, np.float32)) for target in finding.targets]
            return Knowledge(glasses, finding.see_through, crossed=guess is None)
    return None


def _find_again(glasses: Sequence[Glasses], shots: Sequence[Shot]) -> list[np.ndarray] | None:
    """The known wearer's pose in each view, if both show them."""
    poses = []
    for one, shot in zip(glasses, shots, strict=True):
        if not (fit := find_target(one.rim, one.target, shot)):
            return None
        poses.append(fit.pose)
    return poses


def learn(
    known: Knowledge,
    recent: Sequence[Sight],
    samples: Sequence[Sight],
    cameras: Sequence[CameraCalibration],
    fps: float,
) -> Knowledge | None:
    """Study the glasses in `samples`, if there are any, and measure the lenses on the `recent` consecutive frames."""
    earlier, glasses = footage_of(recent), known.glasses
    footage = earlier
    if samples:
        glimpses = [[sight.glimpse(view) for sight in samples] for view in (0, 1)]
        glasses = study_glasses(glasses[0].rim, [one.target for one in glasses], known.see_through, glimpses)
        footage = _tracked_again(earlier, recent, glasses)
    frames = max(stretches(np.asarray((footage.usable & earlier.usable).all(1))), key=len, default=range(0))
    if len(frames) < FEWEST_FRAMES:
        return None
    outlines = [np.concatenate(one.outlines[frames]) for one in (earlier, footage)]
    known = _with_grids(replace(known, glasses=glasses), outlines[0], outlines[1], _curves(recent[0], cameras), fps)
    assert known.optics
    optics, measured, enough = known.optics, known.measured, len(frames) >= ENOUGH_FRAMES
    # Matrices that were given belong to the curve that they were measured with.
    if enough and not known.knows_response and not any(one.t_b or one.t_g or one.response for one in cameras):
        optics = pool_response(optics, [measure_response(footage, optics_from_json(optics), n, frames) for n in (0, 1)])
    pooled = (*measured, *(measure_lens(footage, optics_from_json(optics), n, frames) for n in (0, 1)))[-POOLED:]
    return replace(
        known,
        optics=optics,
        measured=pooled if enough else measured,
        rig=Rig.from_json(pool_rig(optics, pooled, cameras)),
        knows_response=known.knows_response or enough,
    )


def footage_of(sights: Sequence[Sight]) -> Footage:
    outlines, usable, borrowed = (
        np.array([getattr(sight, name) for sight in sights]) for name in ("outlines", "usable", "borrowed")
    )
    return Footage([sight.shots for sight in sights], outlines, usable, borrowed)


def _tracked_again(footage: Footage, sights: Sequence[Sight], glasses: Sequence[Glasses]) -> Footage:
    tracks = [track_frames(glasses[view], (sight.glimpse(view) for sight in sights), {}) for view in (0, 1)]
    usable = np.all([one.status == Status.USABLE for one in tracks], 0)
    return replace(footage, outlines=np.stack([one.outline for one in tracks], 1), usable=usable)


def _curves(sight: Sight, cameras: Sequence[CameraCalibration]) -> list[Curve]:
    return [
        Curve(camera.response) if camera.response else Curve.named(shot.format.transfer)
        for camera, shot in zip(cameras, sight.shots, strict=True)
    ]


def _with_grids(
    known: Knowledge, before: np.ndarray, after: np.ndarray, curves: Sequence[Curve], fps: float
) -> Knowledge:
    """Grids for outlines (sample, lens, point, xy) that were `before` and are now `after`.

    Where it can, the new shape is drawn into the old grids, so that the eye stays where the method remembers it.
    """
    if known.optics:
        old = optics_from_json(known.optics)
        outlines = np.array([_on_grid(old.grids[n].homography(before[:, n]), after[:, n]) for n in (0, 1)])
        room = min(outlines.min(), (np.subtract(old.grids[0].shape[::-1], 1) - outlines).min())
        nearness = np.median(glasses_width(after)) / old.usual_width
        if room >= LEAST_MARGIN and 1 / RESIZED < nearness < RESIZED:
            moved = {} if np.array_equal(before, after) else {"outlines": list(outlines)}
            return replace(known, optics=known.optics | moved, new_grids=False)
        curves = old.curves
    return replace(known, optics=describe_optics(after, curves, known.see_through, fps), measured=(), new_grids=True)


def _on_grid(homographies: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    pairs = zip(outlines.astype(float), np.linalg.inv(homographies), strict=True)
    return np.mean([cv2.perspectiveTransform(outline[None], back)[0] for outline, back in pairs], 0)
