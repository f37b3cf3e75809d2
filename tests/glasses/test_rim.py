import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from polarcore.glasses.rim import Rim, plain_pose, pose_from_outlines, rim_from_outlines
from polarcore.glasses.search import oval


def drawn(count, pose):
    lenses = oval(0.44, 0.33, 3, count) + np.array([[[-0.56, 0]], [[0.56, 0]]])
    return lenses @ pose[1:3] + pose[0]


@settings(max_examples=25, deadline=None)
@given(st.integers(16, 60), st.integers(0, 15), st.booleans(), st.floats(-0.5, 0.5), st.floats(40, 300))
def test_outlines_give_the_same_points_however_they_are_drawn(count, first, anticlockwise, roll, size):
    pose = plain_pose((400, 300), size, roll)
    rim, placed = rim_from_outlines(drawn(200, pose))
    other = np.roll(drawn(count, pose), first, axis=1)[::-1, :: -1 if anticlockwise else 1]
    assert np.abs(rim.outlines(pose_from_outlines(rim, other)) - rim.outlines(placed)).max() < 0.025 * size


def test_outlines_run_clockwise_from_the_right_and_the_rim_lies_outside_them():
    rim, pose = rim_from_outlines(drawn(40, plain_pose((200, 100), 100, 0)))
    outlines = rim.outlines(pose)
    assert outlines.shape == (2, 32, 2)
    np.testing.assert_allclose(outlines[:, [0, 8]], [[(188, 100), (144, 133)], [(300, 100), (256, 133)]], atol=0.5)
    np.testing.assert_allclose(rim.beyond(0.05)[1, 0], (1.05, 0), atol=0.005)


def test_a_rim_survives_json():
    rim, _ = rim_from_outlines(drawn(40, plain_pose((0, 0), 100, 0)))
    again = Rim.from_json(rim.to_json())
    assert np.array_equal(again.glass, rim.glass)
