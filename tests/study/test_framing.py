import numpy as np
import pytest

from polarcore.study.framing import frame_clip

HD = np.array([(1280, 720)] * 2)


def outlines(offset=(-41, 7), scale=1, centre=(640, 330)):
    angle = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    lens = np.column_stack([50 * np.cos(angle), 35 * np.sin(angle)])
    left = np.array([lens - (60, 0), lens + np.array([60, 0])]) + centre
    return np.array([[left, scale * left + offset], np.full((2, 2, 32, 2), np.nan)])


@pytest.mark.parametrize("view", [0, 1])
@pytest.mark.parametrize("crop", ["face", "frame", (0, 101, 901, 400)])
@pytest.mark.parametrize(("scale", "centre"), [(1, (640, 330)), (1, (170, 60)), (1.5, (640, 330))])
def test_the_glasses_fall_on_the_same_spot_in_both_boxes(view, crop, scale, centre):
    glasses, sizes = outlines(scale=scale, centre=np.add(centre, (0, 80))), (HD * [[1], [scale]]).astype(int)
    crop = crop if isinstance(crop, str) or scale == 1 or view == 0 else (0, 101, 1301, 700)
    framing = frame_clip(glasses, sizes, view, crop, stereo=True)
    boxes = np.array(framing.boxes)
    shown = (glasses[0].mean(axis=(1, 2)) - boxes[:, :2]) / boxes[:, 2:] * framing.panel
    assert shown[0] == pytest.approx(shown[1], abs=1)
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= sizes).all()
    assert framing.panel[0] <= 624
    assert framing.panel[0] / framing.panel[1] == pytest.approx(boxes[0, 2] / boxes[0, 3], rel=0.01)


def test_2d_alone_keeps_the_whole_frame():
    assert frame_clip(outlines(), HD, 0, "frame", stereo=False).boxes[0] == (0, 0, 1280, 720)


@pytest.mark.parametrize(("crop", "cause"), [((900, 0, 400, 400), "outside the 1280x720"), ((0, 0, 99, 99), "neither")])
def test_a_useless_crop_is_refused(crop, cause):
    with pytest.raises(ValueError, match=cause):
        frame_clip(outlines(), HD, 0, crop, stereo=True)
