"""Find the wearer in both views, with or without outlines, and refuse footage that is not from the rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polarcore.errors import InputError, PolarcoreError
from polarcore.glasses.filters import CROSSED, crossing
from polarcore.glasses.fit import NEAR, WIDE, Fit, best_fit, fit_pose
from polarcore.glasses.follow import Target, find_target, window_for
from polarcore.glasses.matching import Pair, Seen, drawn_views, likeness, match_wearers
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import TERMS, Outlines, Rim, plain_pose, pose_from_outlines, size_of
from polarcore.glasses.sampling import read_frames, sample_rounds
from polarcore.glasses.shape import learn_shape
from polarcore.glasses.wearers import CERTAIN, sight_wearers
from polarcore.media.view import View
from polarcore.pairing.mirror import refuse_flipped
from polarcore.session.schema import SIDES, Session

NO_GLASSES = (
    "no glasses were found in it. If they are there, outline the lenses with `polarcore annotate` or under `lenses` "
    "in the session file"
)
NOT_CROSSED = (
    "no glasses were found with one lens dark in this view and clear in the other, so the cameras do not seem to wear "
    "crossed polarizing filters. Check the filters, or set `see_through` in the session file to go on regardless"
)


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
    def window(self) -> tuple[int, int]:
        """The (width, height) that is stored of each frame, unless the frame is smaller or the wearer comes closer."""
        return window_for(max(size_of(target.pose) for target in self.targets))


def find_glasses(views: Sequence[View], session: Session) -> Finding:
    """Find the wearer in a few frames of each view. The views need not be paired."""
    if session.lenses:
        return _survey(views, session, [{0: session.lenses.left}, {0: session.lenses.right}])
    # Corrections only settle what the footage leaves open, so that adding one changes little else.
    by_view = [[fix for fix in session.corrections if fix.view == view] for view in (0, 1)]
    drawn = [{fix.frame: fix.lenses for fix in sorted(fixes, key=lambda fix: fix.frame)[:1]} for fixes in by_view]
    try:
        finding = _survey(views, session, [{}, {}])
    except InputError:
        if not session.corrections:
            raise
    else:
        poses = [(fix.view, pose_from_outlines(finding.rim, fix.lenses)) for fix in session.corrections]
        if all(finding.targets[view].could_be(pose) for view, pose in poses):
            return finding
    return _survey(views, session, drawn)


def find_in_pair(
    left: np.ndarray,
    right: np.ndarray,
    *,
    outlines: Sequence[Outlines] | np.ndarray | None = None,
    see_through: tuple[int, int] | None = None,
) -> Finding:
    """Find the wearer in two sRGB pictures, uint8 or floats from 0 to 1. `outlines` are [view][lens]."""
    drawn = (None, None) if outlines is None else outlines
    seen = ([sight_wearers(Shot.from_rgb(left), 0, drawn[0])], [sight_wearers(Shot.from_rgb(right), 0, drawn[1])])
    if finding := _conclude(seen, see_through, last=True):
        return finding
    view, cause = _refusal(seen)
    raise PolarcoreError(f"the {SIDES[view]} picture: {cause}")


def outline_frame(finding: Finding, view: int, rgb: np.ndarray) -> np.ndarray | None:
    """The outlines (lens, 32, xy) of a finding's wearer in any frame of a view, or None if they are not in it."""
    fit = find_target(finding.rim, finding.targets[view], Shot.from_rgb(rgb))
    return None if fit is None else finding.rim.outlines(fit.pose)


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
        if finding := _conclude(seen, session.see_through, last=number == len(rounds) - 1):
            return finding
    refuse_flipped(views, session.file)
    index, cause = _refusal(seen)
    raise InputError(views[index].path, cause)


def _refusal(seen: Seen) -> tuple[int, str]:
    for view, frames in enumerate(seen):
        if not any(
            sighting.score > CERTAIN and sighting.fit.support.min() > 0.45 for frame in frames for sighting in frame
        ):
            return view, NO_GLASSES
    return 0, NOT_CROSSED


def _conclude(seen: Seen, see_through: tuple[int, int] | None, *, last: bool) -> Finding | None:
    """Choose the wearer. Until the `last` round, hold out for a clear sight of them."""
    wearers = match_wearers(seen, trusting=see_through is not None)
    if not wearers:
        return None
    chosen = max(wearers, key=lambda pair: (drawn_views(pair), size_of(pair[0].pose)))
    detected, evidence = crossing(chosen)
    if not (last or drawn_views(chosen) or likeness(chosen) > CERTAIN or evidence > 3 * CROSSED):
        return None
    warnings = []
    if len(wearers) > 1:
        which = "outlined" if drawn_views(chosen) else "largest" if len(wearers) > 2 else "larger"
        warnings.append(f"{len(wearers)} people wear the glasses. Only the {which} one is enhanced.")
    if not drawn_views(chosen) and any(sighting.drawn for frames in seen for frame in frames for sighting in frame):
        warnings.append("The outlines given do not lie on the rig's glasses, so the lenses were found without them.")
    if see_through and evidence > CROSSED and tuple(see_through) != detected:
        warnings.append("`see_through` is used as given, but the footage shows the opposite.")
    rim, targets = _describe(chosen, [pair for pair in wearers if pair is not chosen])
    return Finding(rim, targets, see_through or detected, tuple(warnings))


def _describe(chosen: Pair, others: list[Pair]) -> tuple[Rim, tuple[Target, Target]]:
    """One shape for both views."""
    rim, fits = max(
        (_share_shape(sighting.rim, chosen) for sighting in chosen),
        key=lambda shared: sum(fit.merit for fit in shared[1]),
    )
    others_poses = [np.reshape([pair[view].pose for pair in others], (-1, TERMS, 2)) for view in (0, 1)]
    left, right = (
        Target(seen.frame, fit.pose, fit.support, poses, seen.red)
        for seen, fit, poses in zip(chosen, fits, others_poses, strict=True)
    )
    return rim, (left, right)


def _share_shape(rim: Rim, pair: Pair) -> tuple[Rim, list[Fit]]:
    poses = []
    for seen in pair:
        start = pose_from_outlines(rim, seen.rim.outlines(seen.pose))
        # If this view's sketch was too short or too long, the other's shape says by how much.
        resized = plain_pose(start[0], np.hypot(*start[2]), np.arctan2(start[1, 1], start[1, 0]))
        fits = [
            fit_pose(rim, seen.picture, pose, reaches, seen.fit.colour)
            for pose, reaches in ((start, NEAR), (resized, WIDE))
        ]
        poses.append(best_fit(*fits).pose)
    return learn_shape(rim, [seen.picture for seen in pair], poses)
