import cv2
import numpy as np
import pytest
import rigs

from polarcore import LiveEnhancer, PolarcoreError

WARM, BLINK = 18, 27


@pytest.fixture(scope="module")
def clip():
    return rigs.clip(frames=36, lively=False, events=[("blink", BLINK - 2, BLINK + 2)])


def played(clip, pairs):
    enhancer = LiveEnhancer(calibration={"t_g": clip.rig.t_g.tolist(), "t_b": clip.rig.t_b.tolist()})
    results = [(enhancer(*pair), enhancer.enhanced.all()) for pair in pairs]
    return *map(np.array, zip(*results, strict=True)), enhancer


@pytest.fixture(scope="module")
def whole(clip):
    return played(clip, clip.images)


def in_lens(clip, pictures, frame, view=0, *, blocked=False):
    outline = clip.outlines[frame, view, clip.rig.see_through[view] ^ blocked]
    mask = cv2.fillPoly(np.zeros(pictures.shape[-3:-1], np.uint8), [np.rint(outline).astype(np.int32)], 1)
    return pictures[view][cv2.erode(mask, np.ones((7, 7))) > 0].astype(float)


def decibels(clip, pictures, frame, **where):
    error = in_lens(clip, pictures, frame, **where) - in_lens(clip, clip.wanted[frame], frame, **where)
    return 10 * np.log10(255**2 / np.mean(error**2))


def test_both_lenses_of_both_views_show_the_eyes_within_a_second(clip, whole):
    pictures, enhanced, _ = whole
    assert enhanced[WARM:].all() and not enhanced[0]
    for view, blocked in np.ndindex(2, 2):
        assert decibels(clip, pictures[0], 0, view=view, blocked=blocked) < 20
        assert min(decibels(clip, pictures[k], k, view=view, blocked=blocked) for k in range(WARM, 36)) > 23


def test_changing_later_frames_never_changes_earlier_output(clip, whole):
    pictures, _, _ = played(clip, [*clip.images[:22], *clip.images[:3]])
    np.testing.assert_array_equal(pictures[:22], whole[0][:22])
    assert (pictures[22] != whole[0][22]).any()


def test_a_blink_keeps_its_frames(clip, whole):
    def closing(pictures):
        """How much brighter each frame's darkest part, the iris, is than before the blink."""
        dark = np.array([np.quantile(in_lens(clip, pictures[k], k).mean(1), 0.04) for k in range(BLINK - 6, BLINK + 7)])
        return dark - dark[0]

    shown, true = closing(whole[0]), closing(clip.wanted)
    likeness = {late: np.corrcoef(np.roll(true, late), shown)[0, 1] for late in (-1, 0, 1)}
    assert max(likeness, key=likeness.get) == 0
    assert shown.max() > 0.6 * true.max() > 5


@pytest.mark.slow
def test_a_wearer_who_leaves_is_left_alone_and_found_again_elsewhere(clip):
    empty = np.broadcast_to(clip.images[0].mean((1, 2), keepdims=True).astype(np.uint8), clip.images[0].shape)
    pictures, enhanced, _ = played(clip, [*clip.images[:16], *[empty] * 8, *np.roll(clip.images[16:30], 90, 3)])
    assert enhanced[15] and not enhanced[16:24].any() and enhanced[-6:].all()
    assert np.ptp(pictures[16:24], axis=(2, 3)).max() == 0
    assert decibels(clip, np.roll(pictures[-1], -90, 2), 29, blocked=True) > 22


def test_the_meters_agree_with_the_simulator(clip, whole):
    meters = whole[2].meters
    assert meters.lens_width == pytest.approx(np.ptp(clip.outlines[..., 0], axis=-1).mean(), rel=0.05)
    assert meters.leak.max() < 0.1 and meters.clipped.max() < 0.01
    leaky, bright = rigs.clip(frames=2, leak=0.2, glare=0.05), rigs.clip(frames=2, glare=6)
    assert played(leaky, leaky.images)[2].meters.leak == pytest.approx([0.2, 0.2], abs=0.06)
    true = max((in_lens(bright, bright.images[1], 1, view).max(1) == 255).mean() for view in (0, 1))
    assert true > 0.03 and played(bright, bright.images)[2].meters.clipped.max() == pytest.approx(true, rel=0.35)


@pytest.mark.slow
def test_without_filters_the_meters_say_so_and_nothing_is_painted():
    bare = rigs.clip(frames=2, filters=False)
    enhancer = LiveEnhancer()
    for pair in [*bare.images] * 7:
        np.testing.assert_array_equal(enhancer(*pair), pair)
    assert not enhancer.crossed and enhancer.meters.leak.min() > 0.35


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.zeros((32, 32), np.uint8), r"must be \(y, x, 3\)"),
        (np.full((32, 32, 3), 200.0), "floats from 0 to 1"),
        (np.zeros((48, 32, 3), np.uint8), "must keep the format and the size"),
    ],
)
def test_unusable_pictures_are_refused(picture, cause):
    enhancer, good = LiveEnhancer(), np.zeros((32, 32, 3), np.uint8)
    enhancer(good, good)
    with pytest.raises(PolarcoreError, match=f"the right picture.*{cause}"):
        enhancer(good, picture)
