import numpy as np
import pytest

from polarcore.methods.temporal.clip import frame_windows
from polarcore.methods.temporal.doubt import agreement

SHAPE = (24, 39, 54)
BUMP = np.exp(-np.square(np.indices(SHAPE[1:]) - np.reshape((20, 27), (2, 1, 1))).sum(0) / 120)


def trust(height, frames, glare):
    """In the middle of frame 12, of plain skin to which a broad bump is added in some frames."""
    eye, mirrored = np.ones(SHAPE, np.float32), np.zeros(SHAPE, np.float32)
    eye[frames] += height * BUMP
    mirrored[frames] = glare
    return agreement(eye, mirrored, np.zeros(SHAPE[1:]), np.ones(SHAPE, bool), frame_windows(24, range(24)))[12, 20, 27]


def test_light_in_one_frame_alone_is_doubted_but_a_blink_is_not():
    assert trust(0.35, [12], glare=1) < 0.2
    assert trust(0.35, [11, 12, 13], glare=1) > 0.9


@pytest.mark.parametrize("frames", [[12], range(8, 17)])
def test_a_change_is_doubted_only_where_glare_could_have_made_it(frames):
    assert trust(1.0, frames, glare=3) < 0.3
    assert trust(1.0, frames, glare=0) > 0.9


def test_an_eye_that_opens_in_the_last_frame_is_no_flash():
    eye = np.ones(SHAPE, np.float32)
    eye[[*range(20), 23]] += 0.35 * BUMP
    glare, window = np.ones(SHAPE, np.float32), frame_windows(24, range(24))
    assert agreement(eye, glare, np.zeros(SHAPE[1:]), np.ones(SHAPE, bool), window)[23].min() > 0.9
