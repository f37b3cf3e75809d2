import numpy as np

from polarcore.store.timeline import bridge


def test_short_gaps_borrow_their_nearest_neighbour_and_others_do_not():
    right = [-1, 0, -1, 1, -1, -1, 2, -1, -1, -1, 3, -1]
    borrowed = bridge(np.column_stack([np.arange(12), right]))
    assert borrowed[:, 1].tolist() == [0, 0, -1, 0, -1, 1, 0, 0, 0, 0, 0, 0]
    assert not borrowed[:, 0].any()
