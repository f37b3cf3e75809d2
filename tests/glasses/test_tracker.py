from functools import cache

import cv2
import numpy as np
import pytest
import rigs
from outlines import edge_error

from polarcore.glasses.find import find_in_pair
from polarcore.glasses.picture import Shot
from polarcore.glasses.rim import pose_from_outlines
from polarcore.glasses.study import Glimpse, study_glasses
from polarcore.glasses.tracker import Status, track_frames

SCENE = {"frames": 12, "markers": False, "glare": 2, "events": (("blink", 4, 7),)}


def glimpses(rim, images, outlines):
    """As the follower leaves them: a pixel or two off."""
    off = np.random.default_rng(0).normal(0, 1, (len(images), 2))
    return [
        Glimpse(Shot.from_rgb(image), pose_from_outlines(rim, lenses + shift))
        for image, lenses, shift in zip(images, outlines, off, strict=True)
    ]


@cache
def studied():
    clip = rigs.clip(**SCENE)
    found = find_in_pair(*clip.images[0])
    samples = [glimpses(found.rim, clip.images[::3, view], clip.outlines[::3, view]) for view in (0, 1)]
    return clip, study_glasses(found.rim, found.targets, found.see_through, samples)[0]


def track(images=None, corrections=None):
    clip, glasses = studied()
    seen = glimpses(glasses.rim, clip.images[:, 0] if images is None else images, clip.outlines[:, 0])
    return track_frames(glasses, seen, corrections or {})


def test_a_blink_and_moving_glare_leave_the_lenses_usable():
    tracks = track()
    assert (tracks.status == Status.USABLE).all()
    assert tracks.confidence.min() > 0.8
    assert edge_error(tracks.outline, studied()[0].outlines[:, 0]) < 0.2


@pytest.mark.parametrize("lens", [0, 1])
@pytest.mark.parametrize("colour", [(150, 110, 90), (70, 48, 38)])
@pytest.mark.parametrize("direction", [(0, 1), (0.3, -1)])
def test_a_finger_flags_the_lens_that_it_covers_and_no_other(lens, colour, direction):
    clip, _ = studied()
    images = clip.images[:, 0].copy()
    for frame in (5, 6, 7):
        tip = clip.outlines[frame, 0, lens].mean(axis=0) + 14 * np.array(direction)
        cv2.line(images[frame], tip.astype(int), (tip + 100 * np.array(direction)).astype(int), colour, 18)
    status = track(images).status
    assert (status[5:8, lens] == Status.COVERED).all()
    assert not status[:4].any() and not status[9:].any() and not status[:, 1 - lens].any()


def test_a_glint_on_the_rim_is_not_a_finger():
    clip, _ = studied()
    images = clip.images[:, 0].copy()
    glint = clip.outlines[6, 0, 1, 23:26] - (0, 2.2)
    cv2.polylines(images[6], [np.rint(glint).astype(np.int32)], False, (230, 230, 230), 2)
    assert not track(images).status.any()


def test_frames_without_glasses_have_no_outline_and_tracking_resumes():
    images = studied()[0].images[:, 0].copy()
    images[4:7] = 90
    tracks = track(images)
    assert (tracks.status[4:7] == Status.NOT_FOUND).all()
    assert np.isnan(tracks.outline[4:7]).all() and not tracks.confidence[4:7].any()
    assert not tracks.status[8:].any()


def test_a_damaged_frame_does_not_flag_its_neighbours():
    clip, glasses = studied()
    seen = glimpses(glasses.rim, clip.images[:, 0], clip.outlines[:, 0])
    seen[5] = Glimpse(None, None)
    assert np.flatnonzero(track_frames(glasses, seen, {}).status[:, 0]).tolist() == [5]


def test_a_correction_starts_tracking_in_both_directions_where_the_follower_saw_nothing():
    clip, glasses = studied()
    unseen = [Glimpse(Shot.from_rgb(image), None) for image in clip.images[:, 0]]
    assert (track_frames(glasses, unseen, {}).status == Status.NOT_FOUND).all()
    tracks = track_frames(glasses, unseen, {5: clip.outlines[5, 0, :, ::2] + 0.8})
    assert not tracks.status.any()
    assert edge_error(tracks.outline, clip.outlines[:, 0]) < 0.2


def test_a_correction_away_from_the_rim_stands_as_drawn():
    truth = studied()[0].outlines[:, 0]
    tracks = track(corrections={5: truth[5] + (6, 5)})
    assert edge_error(tracks.outline[5], truth[5] + (6, 5)) < 0.3
    assert not tracks.status[5].any()
    assert edge_error(tracks.outline[7:], truth[7:]) < 0.2
