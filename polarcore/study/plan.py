"""Who sees what, in which order. A participant's trials depend on their number, never on how many take part."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

Mode = Literal["2d", "3d"]
Order = tuple[int, int, int]  # the versions in panels A, B and C

PANELS = "ABC"
PLACES = ("best", "middle", "worst")
PRACTICE = 0  # the practice trial's number; those that count start at 1
# Two Latin squares: within each, every version stands in every panel once.
ORDERS: tuple[Order, ...] = ((0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (2, 1, 0), (1, 0, 2))


class Showing(NamedTuple):
    """One three-panel video."""

    clip: int
    mode: Mode
    order: Order


def participant_name(index: int) -> str:
    """The pseudonym of the participant at a zero-based index."""
    return f"P{index + 1:03d}"


def plan_trials(
    participant: int, clips: int, modes: Sequence[Mode], seed: int, *, practice_clip: int | None = None
) -> list[Showing]:
    """A participant's trials, the practice first. It borrows their last clip unless it has one of its own."""
    columns = _shuffled(range(clips), seed, "columns")
    trials = [
        Showing(clip, mode, _panel_order(participant, columns[clip], modes.index(mode), seed))
        for mode in _mode_order(participant, modes)
        for clip in _shuffled(range(clips), seed, participant, mode)
    ]
    borrowed = trials[clips - 1]
    other_order = random.Random(f"{seed}/{participant}").choice([o for o in ORDERS if o != borrowed.order])
    return [Showing(borrowed.clip if practice_clip is None else practice_clip, borrowed.mode, other_order), *trials]


def _panel_order(participant: int, column: int, mode: int, seed: int) -> Order:
    """Every three participants, and every three clips, complete a Latin square; every six complete both."""
    square = (participant // 3 + column // 3 + mode) % 2
    versions = _shuffled(range(3), seed, "versions")
    a, b, c = ORDERS[3 * square + (participant + column) % 3]
    return versions[a], versions[b], versions[c]


def _mode_order(participant: int, modes: Sequence[Mode]) -> Sequence[Mode]:
    # Panel orders repeat every six participants; skipping a beat there keeps the two from being confounded.
    return modes[::-1] if (participant + participant // 6) % 2 else modes


def _shuffled(items: range, *seed: object) -> list[int]:
    return random.Random("/".join(map(str, seed))).sample(items, len(items))
