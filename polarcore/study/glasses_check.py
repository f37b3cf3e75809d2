"""The check before 3D: a random-dot anaglyph in which one square floats forward and one sinks back.

One eye alone sees only noise, and glasses worn the wrong way round exchange the two squares.
"""

import io
import random
from typing import Literal

import numpy as np
from PIL import Image

from polarcore.study.database import Participant

ROWS, COLUMNS = 2, 3
STREAK = 2  # right answers in a row that pass
MAX_TRIES = 6  # some people have no stereo vision; they go on, and the analysis says so
CELL, SQUARE, SHIFT, DOT = 72, 40, 2, 3  # in dots, but for DOT itself, in pixels


def outcome(participant: Participant) -> Literal["passed", "failed"] | None:
    """How the check ended, if it has."""
    if participant.glasses_streak >= STREAK:
        return "passed"
    return "failed" if participant.glasses_tries >= MAX_TRIES else None


def squares(participant: Participant) -> tuple[int, int]:
    """The cells, counted from 1 in reading order, that hold the near and the far square on this try."""
    near, far = _chance(participant).sample(range(1, ROWS * COLUMNS + 1), 2)
    return near, far


def picture(participant: Participant) -> bytes:
    """This try's stereogram as a PNG, red for the left eye."""
    dots = np.random.default_rng(_chance(participant).getrandbits(64))
    left = dots.integers(0, 2, (ROWS * CELL, COLUMNS * CELL), np.uint8) * 255
    # The ground has a disparity too, or the squares would show as coloured patches without glasses.
    right = np.roll(left, SHIFT, axis=1)
    for cell, shift in zip(squares(participant), (-SHIFT, 3 * SHIFT), strict=True):
        row, column = divmod(cell - 1, COLUMNS)
        y, x = row * CELL + (CELL - SQUARE) // 2, column * CELL + (CELL - SQUARE) // 2
        right[y : y + SQUARE, x : x + SQUARE] = left[y : y + SQUARE, x - shift : x - shift + SQUARE]
    file = io.BytesIO()
    Image.fromarray(np.dstack([left, right, right]).repeat(DOT, 0).repeat(DOT, 1)).save(file, "PNG")
    return file.getvalue()


def _chance(participant: Participant) -> random.Random:
    return random.Random(f"{participant.token}/{participant.glasses_tries}")
