"""Find the wearer in both views, with or without outlines, and refuse footage that is not from the rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from pydantic import ValidationError

from polarcore.errors import InputError, PolarcoreError
from polarcore.glasses.follow import WELL_FITTED, Target, find_all, find_target, refit, window_for
from polarcore.glasses.look import RimLook
from polarcore.glasses.matching import Seen, Wearer, match_wearers
from polarcore.glasses.meters import Meters, pool_meters, read_meters
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, Outlines, Rim, overlap, pose_from_outlines, size_of
from polarcore.glasses.sampling import read_frames, sample_rounds
from polarcore.glasses.wearers import CERTAIN, LIKELY, sight_wearers
from polarcore.media.view import View
from polarcore.pairing.mirror import refuse_flipped
from polarcore.session.schema import SIDES, Correction, Lenses, Session

NO_GLASSES = (
    "no glasses were found in it. If they are there, outline the lenses with `polarcore annotate` or under `lenses` "
    "in the session file, and check that the cameras wear crossed polarizing filters"
)
NOT_CROSSED = (
    "no glasses were found with one lens dark in this view and clear in the other, so the cameras do not seem to wear "
    "crossed polarizing filters. Check the filters, or set `see_through` in the session file to go on regardless"
)
ENOUGH_CLARITY = (0.8, 0.7, 0.7, 0)
"""For each round of frames, the `clarity` of a wearer that ends the survey."""
FIRST_SUPPORT = 0.7
"""How much of a look that was learnt from one frame is usually seen in the others."""


@dataclass(frozen=True, eq=False)
class Finding:
    rim: Rim
    targets: tuple[Target, Target]
    """The wearer as each view shows them."""
    see_through: tuple[int, int]
    warnings: tuple[str, ...]

    @property
    def frames(self) -> tuple[int, int]:
        """The source frame that each view's outlines belong to."""
        return self.targets[0].frame, self.targets[1].frame

    @property
    def outlines(self) -> np.ndarray:
        """(view, lens, 32, xy)."""
        return np.stack([self.rim.outlines(target.pose) for target in self.targets])

    @property
    def other_wearers(self) -> int:
        """How many more people were seen in the rig's glasses. They are not enhanced."""
        return len(self.targets[0].others)

    @property
    def window(self) -> tuple[int, int]:
        """The (width, height) that is stored of each frame, unless the frame is smaller or the wearer comes closer."""
        return window_for(max(size_of(target.pose) for target in self.targets))


def find_glasses(views: Sequence[View], session: Session) -> Finding:
    """Find the wearer in a few frames of each view. The views need not be paired."""
    refuse_flipped(views, session.file)
    if session.lenses:
        finding = _survey(views, session, [{0: session.lenses.left}, {0: session.lenses.right}])
    else:
        # Corrections only settle what the footage leaves open, so that adding one changes little else.
        try:
            finding = _survey(views, session, [{}, {}])
        except InputError:
            if not session.corrections:
                raise
        else:
            if not _on_another_wearer(finding, views, session.corrections):
                return finding
        by_view = [sorted((fix for fix in session.corrections if fix.view == view), key=_frame) for view in (0, 1)]
        finding = _survey(views, session, [{fix.frame: fix.lenses for fix in fixes[:1]} for fixes in by_view])
    if fix := _on_another_wearer(finding, views, session.corrections):
        raise InputError(
            session.file,
            f"the correction at frame {fix.frame} of the {SIDES[fix.view]} view lies on another person than the "
            "outlines before it. One wearer is enhanced in a session: move or delete that correction, or use `start` "
            "and `end` to make a session for each wearer",
        )
    return finding


def find_in_pair(
    left: np.ndarray,
    right: np.ndarray,
    *,
    outlines: Sequence[Outlines] | np.ndarray | None = None,
    see_through: tuple[int, int] | None = None,
) -> Finding:
    """Find the wearer in two sRGB pictures, uint8 or floats from 0 to 1. `outlines` are [view][lens]."""
    drawn = (None, None) if outlines is None else _checked(outlines)
    seen = ([sight_wearers(Shot.from_rgb(left), 0, drawn[0])], [sight_wearers(Shot.from_rgb(right), 0, drawn[1])])
    if finding := _conclude(seen, see_through, 0):
        return finding
    view, cause = _refusal(seen)
    raise PolarcoreError(f"the {SIDES[view]} picture: {cause}")


def outline_frame(finding: Finding, view: int, rgb: np.ndarray) -> np.ndarray | None:
    """The outlines (lens, 32, xy) of a finding's wearer in any frame of a view, or None if they are not in it."""
    fit = find_target(finding.rim, finding.targets[view], Shot.from_rgb(rgb))
    return None if fit is None else finding.rim.outlines(fit.pose)


def survey_meters(views: Sequence[View], session: Session, finding: Finding) -> Meters:
    """The meters, pooled over a few frames that are spread through the session."""
    left, right = (_sights(view, number, session, finding) for number, view in enumerate(views))
    readings = []
    for time, own in left.items():
        other = right[min(right, key=lambda at: abs(at + (session.offset or 0) - time))]
        readings.append(read_meters(finding.rim, [own[0], other[0]], [own[1], other[1]], finding.see_through))
    return pool_meters(readings)


def _sights(view: View, number: int, session: Session, finding: Finding) -> dict[float, tuple[Shot, np.ndarray]]:
    """A few of a view's frames that show the wearer, with their poses, by time."""
    *early, _ = sample_rounds(view, *frame_range(view, session, number))
    target, sights = finding.targets[number], {}
    for frame, shot in read_frames(view, chain([target.frame], *early)):
        near = refit(finding.rim, target, shot, target.pose)
        sure = frame == target.frame or (near.support > WELL_FITTED * target.support).all()
        if fit := near if sure else find_target(finding.rim, target, shot):
            sights[float(view.timestamps[frame])] = shot, fit.pose
    return sights


def frame_range(view: View, session: Session, index: int, margin: float = 0) -> tuple[int, int]:
    """A view's frames between the session's start and end, widened by `margin` seconds, as far as that is known."""
    late = (session.offset or 0) if index else 0
    begin, end = -np.inf if session.start is None else session.start, np.inf if session.end is None else session.end
    start, stop = np.searchsorted(view.timestamps, (begin - late - margin, end - late + margin)).tolist()
    return (start, stop) if start < stop else (0, len(view.timestamps))


def _survey(views: Sequence[View], session: Session, drawn: Sequence[Mapping[int, Outlines]]) -> Finding:
    seen: Seen = ([], [])
    rounds = list(
        zip(*(sample_rounds(view, *frame_range(view, session, i)) for i, view in enumerate(views)), strict=True)
    )
    for number, samples in enumerate(rounds):
        for view, frames, outlined, so_far in zip(views, samples, drawn, seen, strict=True):
            for frame, shot in read_frames(view, [*frames, *(outlined if number == 0 else ())]):
                so_far.append(sight_wearers(shot, frame, outlined.get(frame)))
        if finding := _conclude(seen, session.see_through, ENOUGH_CLARITY[number]):
            return finding
    index, cause = _refusal(seen)
    raise InputError(views[index].path, cause)


def _checked(outlines: Sequence[Outlines] | np.ndarray) -> tuple[Outlines, Outlines]:
    """As a session file's outlines are checked."""
    given = {side: [np.asarray(loop).tolist() for loop in pair] for side, pair in zip(SIDES, outlines, strict=False)}
    try:
        lenses = Lenses.model_validate(given)
    except ValidationError as error:
        raise PolarcoreError("; ".join(f"outlines, {one['loc'][0]}: {one['msg']}" for one in error.errors())) from None
    return lenses.left, lenses.right


def _frame(fix: Correction) -> int:
    return fix.frame


def _on_another_wearer(finding: Finding, views: Sequence[View], fixes: Sequence[Correction]) -> Correction | None:
    """The first correction that lies on glasses while the finding's wearer sits elsewhere in the same frame."""
    for number, (view, target) in enumerate(zip(views, finding.targets, strict=True)):
        drawn = {fix.frame: (fix, pose_from_outlines(finding.rim, fix.lenses)) for fix in fixes if fix.view == number}
        moved = [frame for frame, (_, pose) in drawn.items() if not overlap(pose, target.pose)]
        for frame, shot in read_frames(view, moved):
            fix, pose = drawn[frame]
            if not target.could_be(pose):
                return fix
            distance = np.hypot(*(pose[0] - target.pose[0]))
            elsewhere = [fit.pose for fit in find_all(finding.rim, target, shot) if not overlap(fit.pose, pose)]
            if any(np.hypot(*(other[0] - target.pose[0])) < distance for other in elsewhere) and any(
                seen.score > LIKELY and overlap(seen.pose, pose) for seen in sight_wearers(shot, frame)
            ):
                return fix
    return None


def _refusal(seen: Seen) -> tuple[int, str]:
    for view, frames in enumerate(seen):
        if not any(sighting.score > CERTAIN for frame in frames for sighting in frame):
            return view, NO_GLASSES
    return 0, NOT_CROSSED


def _conclude(seen: Seen, see_through: tuple[int, int] | None, enough_clarity: float) -> Finding | None:
    """Choose the wearer. Unless they were drawn, hold out for a clear enough sight of them."""
    wearers = match_wearers(seen, trusting=see_through is not None)
    if not wearers:
        return None
    chosen = max(wearers, key=lambda wearer: (wearer.drawn_views, size_of(wearer.poses[0])))
    if not (chosen.drawn_views or chosen.clarity > enough_clarity):
        return None
    warnings = []
    if len(wearers) > 1:
        which = "outlined" if chosen.drawn_views else "largest" if len(wearers) > 2 else "larger"
        warnings.append(f"{len(wearers)} people wear the glasses. Only the {which} one is enhanced.")
    if not chosen.drawn_views and any(sighting.drawn for frames in seen for frame in frames for sighting in frame):
        warnings.append(
            "The outlines given do not hold a lens that is dark in one view and clear in the other, so the lenses "
            "were found without them. Redraw them, or set `see_through` to use them regardless."
        )
    if see_through and chosen.filtered and tuple(see_through) != chosen.see_through:
        warnings.append("`see_through` is used as given, but the footage shows the opposite.")
    targets = _targets(chosen, [wearer for wearer in wearers if wearer is not chosen])
    return Finding(chosen.rim, targets, see_through or chosen.see_through, tuple(warnings))


def _targets(chosen: Wearer, others: list[Wearer]) -> tuple[Target, Target]:
    looks = [RimLook.learn(chosen.rim, [chosen.pair[view].picture], [chosen.poses[view]]) for view in (0, 1)]
    left, right = (
        Target(
            seen.frame,
            chosen.poses[view],
            looks[view].helped_by(looks[1 - view], 0.4),
            np.full(2, FIRST_SUPPORT),
            np.reshape([wearer.poses[view] for wearer in others], (-1, TERMS, 2)),
        )
        for view, seen in enumerate(chosen.pair)
    )
    return left, right
