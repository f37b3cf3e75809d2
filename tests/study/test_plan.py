from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from polarcore.study.plan import plan_trials

MODES = ("2d", "3d")
designs = given(people=st.integers(1, 25), clips=st.integers(1, 11), seed=st.integers(0, 10**6))


def spread(orders):
    """The largest gap between how often two versions stand in one panel."""
    counts = Counter((panel, version) for order in orders for panel, version in enumerate(order))
    cells = [counts[panel, version] for panel in range(3) for version in range(3)]
    return max(cells) - min(cells)


@designs
@settings(max_examples=30, deadline=None)
def test_panels_are_balanced_within_each_clip_and_each_participant(people, clips, seed):
    plans = [plan_trials(person, clips, MODES, seed)[1:] for person in range(people)]
    for mode in MODES:
        for plan in plans:
            assert sorted(trial.clip for trial in plan if trial.mode == mode) == list(range(clips))
            assert spread(trial.order for trial in plan if trial.mode == mode) == bool(clips % 3)
        for clip in range(clips):
            orders = [trial.order for plan in plans for trial in plan if (trial.clip, trial.mode) == (clip, mode)]
            assert spread(orders) == bool(people % 3)
            assert max(Counter(orders).values()) == -(-people // 6)


def test_mode_order_is_counterbalanced_and_crossed_with_panel_order():
    plans = [plan_trials(person, 1, MODES, 0) for person in range(20)]
    assert Counter(plan[1].mode for plan in plans) == {"2d": 10, "3d": 10}
    flat = [(plan[1].mode, next(t.order for t in plan[1:] if t.mode == "2d")) for plan in plans[:12]]
    assert len(set(flat)) == 12


def test_clip_order_follows_the_seed_and_the_participant():
    def clips(person, seed):
        return tuple(trial.clip for trial in plan_trials(person, 9, MODES, seed))

    assert clips(3, 1) == clips(3, 1)
    assert len({clips(person, seed) for person in range(10) for seed in range(3)}) == 30


def test_a_clip_never_comes_back_in_the_same_order():
    for person in range(12):
        plan = plan_trials(person, 4, MODES, 5)
        assert len({(trial.clip, trial.order) for trial in plan[1:]}) == 8
        assert plan[0] not in plan[1:]
        assert plan[0].mode == plan[1].mode


def test_practice_uses_its_own_clip_when_there_is_one():
    assert [trial.clip == 2 for trial in plan_trials(0, 2, ("2d",), 0, practice_clip=2)] == [True, False, False]
