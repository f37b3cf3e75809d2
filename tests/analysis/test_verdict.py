"""The verdict on the true picture, and on that picture with one kind of damage at a time."""

import cv2
import made_up
import numpy as np
import pytest
import rigs

from polarcore.analysis.picture_quality import PictureMeter
from polarcore.analysis.verdict import judge
from polarcore.store.layout import PICTURE_MEASURES

FRAMES = 5


def blotch(picture, source, centre):
    spot = cv2.circle(np.zeros(picture.shape[:2], np.float32), centre, 9, 1, -1)
    return picture + cv2.GaussianBlur(spot, (0, 0), 3)[..., None] * (90, -40, -40)


DAMAGE = {
    "stains": blotch,
    "smear": lambda picture, *_: cv2.GaussianBlur(picture, (0, 0), 3),
    "too dark": lambda picture, *_: picture * 0.65,
    "too bright": lambda picture, *_: picture * 1.3,
    "colour cast": lambda picture, *_: picture * (0.8, 1.05, 1.35),
}


def judged(change=None, glare=0.3):
    """`change` alters the right lens."""
    clip, traces = rigs.clip(frames=FRAMES, glare=glare), made_up.traces(FRAMES)
    meter = PictureMeter(clip.outlines, np.ones((FRAMES, 2), bool), clip.rig.see_through, 0)
    for frame, pictures in enumerate(clip.wanted.astype(np.float32)):
        for picture, source, outline in zip(pictures, clip.images[frame], clip.outlines[frame, :, 1], strict=True):
            glass = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [outline.round().astype(np.int32)], 1) > 0
            if change:
                picture[glass] = change(picture, source, outline.mean(0).astype(int).tolist())[glass]
        meter.add(frame, pictures.clip(0, 255).astype(np.uint8), clip.images[frame])
    traces.values.update(meter.traces(), flicker=np.zeros((FRAMES, 2)))
    return judge(traces)


def test_the_truth_is_good():
    judgement = judged()
    assert (judgement.verdict, judgement.faults) == ("good", [])


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_that_does_not_flicker_is_named_with_its_eye(name):
    judgement = judged(DAMAGE[name])
    assert judgement.verdict != "good"
    assert judgement.faults[0].name == name
    assert "in the right eye at frame" in judgement.faults[0].description


def test_a_reflection_that_is_left_in_is_named():
    judgement = judged(lambda picture, source, _: source * 1.6, glare=1)
    assert "reflection" in [fault.name for fault in judgement.faults]


def test_overwhelming_glare_is_never_good():
    assert judged(glare=6).faults[0].name == "glare"


def test_brief_damage_in_a_long_clip_is_found():
    traces = made_up.traces(600)
    traces.values["smear"][300:360, 0] = 8
    (fault,) = judge(traces).faults
    assert (fault.name, fault.where) == ("smear", (300, 0))


@pytest.mark.parametrize(
    ("name", "traces", "frames", "value"),
    [
        ("clipping", ["clipped"], slice(None), 0.15),
        ("low confidence", ["eye_confidence"], slice(None), 0.2),
        ("gaps", ["strength"], slice(50, 55), 0.75),
        ("not judged", PICTURE_MEASURES, slice(None), np.nan),
    ],
)
def test_what_the_picture_may_not_show_counts_too(name, traces, frames, value):
    result = made_up.traces()
    for trace in traces:
        result.values[trace][frames] = value
    judgement = judge(result)
    assert (judgement.verdict, [fault.name for fault in judgement.faults]) == ("fair", [name])


def test_a_second_wearer_keeps_a_result_from_being_good():
    judgement = judge(made_up.traces(), other_wearers=1)
    assert (judgement.verdict, judgement.faults[0].name) == ("fair", "other wearer")
