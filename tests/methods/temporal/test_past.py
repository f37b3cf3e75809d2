import numpy as np

from polarcore.methods.temporal.past import Past
from polarcore.methods.temporal.smoother import smooth, solve_chain


def test_the_filter_gives_the_last_frame_of_the_smoother():
    chance, past = np.random.default_rng(0), Past(30)
    evidence, (precision, stiffness) = chance.random((3, 6, 4, 5)), chance.random((2, 1, 6, 4, 5)) + 0.1
    for frame in range(6):
        filtered = past.smooth(*(part[:, [frame]] for part in (evidence, precision, stiffness)))
        smoothed = smooth(*(part[:, : frame + 1] for part in (evidence, precision, stiffness)))
        np.testing.assert_allclose(filtered[:, 0], smoothed[:, -1], rtol=1e-5)
        past.advance()


def test_the_chain_gives_the_last_frame_of_the_whole_chain_however_often_it_is_refined():
    chance, past = np.random.default_rng(0), Past(30, repeats=True)
    rows, pull = chance.normal(size=(6, 2, 4)), chance.normal(size=(6, 4, 1))
    normal = rows.mT @ rows + np.eye(4)
    for frame in range(6):
        past.chain(2 * normal[[frame]], -pull[[frame]], 0.9)
        filtered = past.chain(normal[[frame]], pull[[frame]], 0.9)
        whole = solve_chain(normal[: frame + 1], pull[: frame + 1], 0.9)
        np.testing.assert_allclose(filtered.ravel(), whole.ravel()[-4:])
        past.advance()
