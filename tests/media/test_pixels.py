import json
from dataclasses import asdict

import numpy as np
import pytest
from footage import pictures, played, psnr, write_video

from polarcore.media.anaglyph import anaglyph
from polarcore.media.finish import OUTPUT, Finisher, paste
from polarcore.media.pixels import PixelFormat, crop, luma, to_output_planes, to_rgb, to_rgb8
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve

IMAGE = pictures(1)[0]
MATRIX = np.array([[2.5, 0.1, 0], [-0.05, 2.4, 0.1], [0, -0.1, 2.9]])


def flat(format, samples):
    return tuple(
        np.full(shape, value, format.dtype) for shape, value in zip(format.plane_shapes(4, 4), samples, strict=True)
    )


@pytest.mark.parametrize(
    ("format", "red"),
    [
        (PixelFormat(), (63, 102, 240)),
        (PixelFormat(matrix="bt601"), (81, 90, 240)),
        (PixelFormat(matrix="bt601", full_range=True), (76, 85, 255)),
        (PixelFormat(depth=10), (250, 409, 960)),
        (PixelFormat.rgb(16), (65535, 0, 0)),
    ],
)
def test_the_standards_red(format, red):
    assert to_rgb(flat(format, red), format) == pytest.approx(np.broadcast_to((1, 0, 0), (4, 4, 3)), abs=0.005)
    assert PixelFormat(**json.loads(json.dumps(asdict(format)))) == format
    assert int(luma(flat(format, red), format)[0, 0]) == pytest.approx(70, abs=12)


def test_a_round_trip_through_a_file_adds_no_tint(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 96, 64, 30, crf=1) as writer:
        writer.write_rgb(IMAGE)
        writer.write_rgb(IMAGE / 255, time=0.25)
    times, frames = played(tmp_path / "a.mp4")
    assert times == pytest.approx([0, 0.25])
    assert abs((np.array(frames, float) - IMAGE).mean(axis=(1, 2))).max() < 0.2
    assert psnr(frames[1], IMAGE) > 45


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4", 96, 64, 30) as writer:
        writer.write_rgb(IMAGE)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_crop_converts_like_the_whole():
    planes = to_output_planes(IMAGE)
    part = to_rgb(crop(planes, OUTPUT, 10, 20, 31, 21), OUTPUT)
    assert part.shape == (21, 31, 3)
    assert part[4:-4, 4:-4] == pytest.approx(to_rgb(planes, OUTPUT)[24:37, 14:37])


@pytest.mark.parametrize("matrix", [MATRIX, np.eye(3)])
@pytest.mark.parametrize(
    "form", [{}, {"layout": "yuv420p10le"}, {"matrix": 6, "full": True}, {"layout": "yuv422p", "rotation": 180}]
)
def test_finishing_on_the_planes_agrees_with_doing_it_in_rgb(tmp_path, form, matrix):
    view, curve = open_view(write_video(tmp_path / "a.mp4", pictures(3), **form)), Curve(np.linspace(0, 1, 9) ** 2)
    finish = Finisher(view.format, matrix, curve)
    for frame in view.frames():
        wanted = 255 * curve.to_code(curve.to_light(to_rgb(frame.planes, view.format)) @ matrix.T)
        result = to_rgb8(finish(frame.planes), OUTPUT)
        assert psnr(result, wanted) > 41
        assert abs((result - wanted).mean(axis=(0, 1))).max() < 0.75  # even with a third of the picture clipped


@pytest.mark.parametrize("origin", [(10, 10), (-8, -6), (84, 56), (200, 0), (-40, 0)])
def test_paste_blends_by_alpha_and_may_overhang(origin):
    planes = to_output_planes(np.zeros((64, 96, 3), np.uint8))
    paste(planes, np.full((16, 20, 4), (200, 200, 200, 128), np.uint8), origin)
    y, x = np.mgrid[:64, :96] - np.array(origin[::-1])[:, None, None]
    inside = (x >= 0) & (x < 20) & (y >= 0) & (y < 16)
    assert abs(to_rgb8(planes, OUTPUT) - 100.0 * inside[..., None]).max() <= 1


def test_the_anaglyph_gives_red_to_the_left_eye_and_keeps_grey():
    white, black, grey = (np.full((2, 2, 3), value, np.uint8) for value in (255, 0, 100))
    assert anaglyph(white, black)[0, 0].tolist() == [255, 0, 0]
    assert anaglyph(black, white)[0, 0].tolist() == [0, 255, 255]
    assert anaglyph(grey, grey)[0, 0] == pytest.approx([100] * 3, abs=1)
