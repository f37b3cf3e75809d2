from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import rigs
from enhancing import Bench, rms

from polarcore.enhance.footage import Footage
from polarcore.methods.temporal.planes import HALO


@cache
def bench(**options):
    return Bench(rigs.clip(**options))


def test_it_has_less_error_and_flicker_than_the_other_methods():
    scene = bench(frames=32)
    errors = {method: scene.error(scene.run(method)) for method in ("temporal", "paper", "reversal")}
    for other in ("paper", "reversal"):
        assert rms(errors["temporal"]) < 0.8 * rms(errors[other])
        assert rms(np.diff(errors["temporal"], axis=0)) < 0.75 * rms(np.diff(errors[other], axis=0))


def test_the_iris_is_where_it_should_be_through_a_saccade():
    scene = bench(**rigs.REAL | {"shade": 0, "glare": 0.6}, events=(("saccade", 8, 16),))
    result, offsets = scene.run(), np.mgrid[-9:10, -9:10][::-1]

    def centre(picture, near):
        """Of what is darker than the lids around the iris's true place."""
        grey = cv2.getRectSubPix(picture[..., :3].mean(-1, dtype="f"), (19, 19), near.tolist())
        darkness = (np.median(grey) - grey).clip(0) * (np.hypot(*offsets) < 9)
        return (darkness * offsets).sum((1, 2)) / darkness.sum()

    errors = [
        centre(result.patch[k, view], iris - result.patch_origin[k, view]) - centre(scene.clip.wanted[k, view], iris)
        for view in (0, 1)
        for k, irises in enumerate(scene.clip.rig.irises[:, view])
        for iris in irises
    ]
    assert rms(np.hypot(*np.transpose(errors))) < 0.5  # pixels


def test_a_brown_iris_stays_brown_at_120_frames_a_second():
    scene = bench(fps=120, skin=0.6, lively=False)
    result, iris = scene.run(), scene.clip.rig.irises[12, 0, 0]
    shown, wanted = (
        cv2.getRectSubPix(picture[..., :3].copy(), (9, 9), place.tolist()).mean((0, 1))
        for picture, place in (
            (result.patch[12, 0], iris - result.patch_origin[12, 0]),
            (scene.clip.wanted[12, 0], iris),
        )
    )
    assert shown[0] - shown[2] == pytest.approx(wanted[0] - wanted[2], abs=10)


def progress(values, wanted, start, end):
    """How far along the way from the wanted picture at `start` to that at `end` each frame is, noise aside."""
    way = wanted[end] - wanted[start]
    return (values - values[start - 2]) @ way / (way @ way)


@pytest.mark.parametrize("skin", [None, 0.9])
@pytest.mark.parametrize("view", [0, 1])
@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize(("event", "peak"), [(("blink", 10, 13), 11), (("saccade", 10), 12)])
def test_a_blink_or_a_saccade_keeps_its_timing_and_contrast(event, peak, view, blocked, skin):
    scene = bench(events=(event,), lively=False, motion=0.3, skin=skin)
    wanted = scene.wanted(view=view, blocked=blocked)
    shown = scene.shown(temporal_result(event, skin), view=view, blocked=blocked)
    ours, true = progress(shown, wanted, 8, peak), progress(wanted, wanted, 8, peak)
    assert ours[peak] >= 0.9 * true[peak]
    assert np.abs(ours - true)[7:16].max() < 0.12


@cache
def temporal_result(event, skin):
    return bench(events=(event,), lively=False, motion=0.3, skin=skin).run()


@pytest.mark.parametrize("kind", ["cut", "light"])
def test_a_sudden_change_leaves_no_ghost(kind):
    scene = bench(events=((kind, 12),), lively=False)
    wanted, error = scene.wanted(), scene.error(scene.run())
    jump = wanted[12] - wanted[11]
    assert rms(jump) > 8
    # A ghost is error that looks like the other side of the change, and fades with distance from it.
    for near, far in ((11, 4), (12, 19)):
        assert abs((error[near] - error[far]) @ jump / (jump @ jump)) < 0.08


def test_block_edges_leave_no_step():
    edge = HALO + 12
    scene = bench(frames=2 * edge)

    def block(read, own):
        part = Footage(*(values[read.start : read.stop] for values in vars(scene.footage).values()))
        result = scene.run(footage=part, wanted=range(own.start - read.start, own.stop - read.start))
        return scene.shown(result, first=own.start)

    joined = np.vstack(
        [block(range(edge + HALO), range(edge)), block(range(edge - HALO, 2 * edge), range(edge, 2 * edge))]
    )
    departure = joined - scene.shown(scene.run())
    usual = rms(np.diff(scene.error(scene.run()), axis=0))
    assert rms(departure[edge] - departure[edge - 1]) < min(0.4 * usual, 1)  # grey levels


def test_a_dropped_frame_is_bridged_from_its_neighbour():
    scene = bench(frames=16)
    shots, outlines, borrowed = (
        [list(pair) for pair in scene.footage.shots],
        scene.footage.outlines.copy(),
        np.zeros((16, 2), int),
    )
    shots[8][1], outlines[8, 1], borrowed[8, 1] = shots[7][1], outlines[7, 1], -1
    bridged = scene.run(footage=replace(scene.footage, shots=shots, outlines=outlines, borrowed=borrowed))
    assert rms(scene.error(bridged)[8]) < 1.2 * rms(scene.error(scene.run())[8])


def test_traces_show_a_frame_that_smoothing_overrules():
    scene = bench(frames=16)
    shots = [list(pair) for pair in scene.footage.shots]
    lens, shot = scene.see_through[0], shots[8][1]
    points = (scene.footage.outlines[8, 1, lens] - shot.origin).astype(int)
    planes = tuple(plane.copy() for plane in shot.planes)
    for plane in planes:
        plane[points[:, 1].min() : points[:, 1].max(), points[:, 0].min() : points[:, 0].max()] //= 10
        plane[points[:, 1].min() : points[:, 1].max(), points[:, 0].min() : points[:, 0].max()] *= 9
    shots[8][1] = replace(shot, planes=planes)
    traces = scene.run(footage=replace(scene.footage, shots=shots)).traces
    measured, used = (traces[name][7:9, lens] for name in ("scale_g_measured", "scale_g"))
    assert np.diff(measured) > 0.05 > 2 * abs(np.diff(used))


def test_confidence_is_low_where_nothing_was_recorded():
    scene = bench(frames=16)
    lens = scene.see_through[0]
    shots = [list(pair) for pair in scene.footage.shots]
    for pair, outlines in zip(shots, scene.footage.outlines, strict=True):
        x, y = (outlines[0, lens].mean(0) - pair[0].origin).astype(int)
        pair[0] = replace(pair[0], planes=tuple(plane.copy() for plane in pair[0].planes))
        for plane in pair[0].planes:
            plane[y - 8 : y + 8, x - 8 : x + 8] = 255
    clean, burnt = (scene.run(footage=replace(scene.footage, shots=s)) for s in (scene.footage.shots, shots))
    v, u = np.array(scene.rig.optics.grids[lens].shape) // 2
    assert burnt.fields["confidence"][8, lens, v, u] < 40 < 128 < clean.fields["confidence"][8, lens, v, u]
    assert scene.shown(burnt).max() < scene.shown(clean).max() + 10
    assert (burnt.traces["clipped"][:, lens] > clean.traces["clipped"][:, lens] + 0.05).all()
