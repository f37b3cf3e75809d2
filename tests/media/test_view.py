import pickle

import av
import cv2
import numpy as np
import pytest
from footage import pictures, psnr, write_video
from PIL import Image

from polarcore.errors import InputError
from polarcore.media import limits
from polarcore.media.pixels import to_rgb8
from polarcore.media.timing import Timing
from polarcore.media.view import open_view

IMAGES = pictures(40)

FORMS = {
    "plain.mp4": {},
    "é t é: 100%.MOV": {},
    "matroska.mkv": {},
    "transport.ts": {},
    "h264.avi": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1"}},
    "fragments.mp4": {"container": {"movflags": "frag_keyframe+empty_moov"}},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj422p", "matrix": 5, "full": True},
    "mjpeg420.avi": {"codec": "mjpeg", "layout": "yuvj420p", "matrix": 5, "full": True},
    "hevc.mp4": {"codec": "libx265"},
    "hevc10.mkv": {"codec": "libx265", "layout": "yuv420p10le"},
    "deep.mkv": {"codec": "ffv1", "layout": "yuv444p16le"},
    "deep-rgb.mkv": {"codec": "ffv1", "layout": "gbrp12le", "matrix": 0, "full": True},
    "packed-rgb.mov": {"codec": "png", "layout": "rgb24", "matrix": 0, "full": True},
    "packed-yuv.avi": {"codec": "rawvideo", "layout": "yuyv422", "matrix": 2},
    "bottom-up.avi": {"codec": "rawvideo", "layout": "bgr24", "matrix": 0, "full": True},
    "nv12.nut": {"codec": "rawvideo", "layout": "nv12", "matrix": 2},
    "full.mp4": {"full": True},
    "bt601.mp4": {"matrix": 6},
    "untagged.mp4": {"matrix": 2},
}


def rgb(view, start=0, stop=None):
    return {frame.index: to_rgb8(frame.planes, view.format) for frame in view.frames(start, stop)}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pictures_from_any_start(tmp_path, name):
    view = pickle.loads(pickle.dumps(open_view(write_video(tmp_path / name, IMAGES, **FORMS[name]))))
    assert view.timestamps == pytest.approx(np.arange(40) / 30, abs=1e-3)
    assert view.fps == pytest.approx(30, abs=0.02)
    whole = rgb(view)
    assert list(whole) == list(range(40))
    assert min(psnr(whole[n], IMAGES[n]) for n in whole) > 38
    for start in (1, 11, 12, 13, 23, 25, 38):
        part = rgb(view, start, start + 3)
        assert list(part) == list(range(start, min(start + 3, 40)))
        assert all(np.array_equal(part[n], whole[n]) for n in part)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p"])
def test_a_rotation_flag_is_applied(tmp_path, turns, layout):
    lying = [np.rot90(image, -turns) for image in IMAGES[:2]]
    view = open_view(write_video(tmp_path / "a.mp4", lying, rotation=90 * turns, layout=layout))
    assert (view.width, view.height) == (96, 64)
    assert psnr(rgb(view)[1], IMAGES[1]) > 40


def test_odd_sizes_are_kept(tmp_path):
    images = pictures(2, 97, 65)
    assert psnr(rgb(open_view(write_video(tmp_path / "a.mkv", images, codec="ffv1")))[1], images[1]) > 38


def test_variable_rate_keeps_its_timestamps(tmp_path):
    times = np.delete(np.arange(43) / 30 + np.random.default_rng(0).uniform(0, 0.004, 43), [7, 20, 21])
    view = open_view(write_video(tmp_path / "a.mp4", IMAGES, times=times + 2))
    assert view.timestamps == pytest.approx(times - times[0], abs=1e-4)
    assert view.fps == pytest.approx(30, abs=0.2)


@pytest.mark.parametrize(("layout", "axis"), [("side-by-side", 1), ("top-bottom", 0)])
@pytest.mark.parametrize("size", [(96, 64), (97, 65)])
def test_stacked_halves(tmp_path, layout, axis, size):
    size = (size[0], 64) if axis else (96, size[1])
    first, second = pictures(1, *size), pictures(1, *size, seed=1)
    left, right = open_view(write_video(tmp_path / "a.mp4", [np.concatenate(first + second, axis)])).halves(layout)
    assert psnr(rgb(left)[0][4:-4, 4:-4], first[0][4:-4, 4:-4]) > 40
    assert psnr(rgb(right)[0][4:-4, 4:-4], second[0][4:-4, 4:-4]) > 35
    assert left.fingerprint != right.fingerprint


def test_an_image_folder_is_read_in_natural_order_without_strays(tmp_path):
    for number, image in enumerate(IMAGES[:12], 1):
        Image.fromarray(image).save(tmp_path / f"prise é {number}.{'PNG' if number % 2 else 'png'}")
    Image.fromarray(IMAGES[30]).save(tmp_path / "cover.jpg")
    for stray in ("Thumbs.db", "._prise é 1.png", "notes.txt"):
        (tmp_path / stray).write_text("x")
    (tmp_path / "prise é 5.PNG").write_bytes((tmp_path / "prise é 5.PNG").read_bytes()[:300])
    view = open_view(tmp_path, 25)
    assert view.timestamps[-1] == pytest.approx(11 / 25)
    assert list(frames := rgb(view)) == [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]
    assert all(np.array_equal(frames[n], IMAGES[n]) for n in frames)


def test_two_series_in_one_folder_are_refused(tmp_path):
    for name in ("l_1", "l_2", "r_1", "r_2"):
        Image.fromarray(IMAGES[0]).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="mixes image series"):
        open_view(tmp_path, 30)


def test_stills_keep_their_depth_and_follow_exif(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), IMAGES[0][..., ::-1].astype(np.uint16) * 257)
    deep = open_view(tmp_path / "deep.png")
    assert deep.format.depth == 16
    assert np.array_equal(rgb(deep)[0], IMAGES[0])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(IMAGES[0])).save(tmp_path / "phone.JPG", exif=exif, quality=98)
    assert psnr(rgb(open_view(tmp_path / "phone.JPG"))[0], IMAGES[0]) > 38


@pytest.mark.parametrize("name", ["mjpeg.avi", "plain.mp4", "hevc.mp4", "matroska.mkv"])
def test_a_damaged_frame_is_left_out_and_the_rest_keep_their_numbers(tmp_path, name):
    path = write_video(tmp_path / name, IMAGES, **FORMS[name])
    with av.open(str(path)) as container:
        packet = bytes([packet for packet in container.demux(video=0) if packet.size][20])
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    frames = rgb(open_view(path))
    assert 35 <= len(frames) <= 39
    assert psnr(frames[39], IMAGES[39]) > 38


@pytest.mark.parametrize("name", ["plain.mp4", "faststart.mp4", "matroska.mkv", "mjpeg.avi"])
@pytest.mark.parametrize("percent", [15, 60, 80])
def test_a_cut_off_file_is_refused(tmp_path, name, percent):
    path = write_video(tmp_path / name, IMAGES, **FORMS.get(name, {"container": {"movflags": "+faststart"}}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * percent // 100])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        open_view(path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"transfer": 9}, "log100"),
        ({"options": {"x264-params": "tff=1"}}, "interlaced"),
        ({"mirrored": True}, "mirrored"),
        ({"rotation": 45}, "quarter turns"),
    ],
)
def test_unsupported_footage_is_refused_by_name(tmp_path, options, cause):
    with pytest.raises(InputError, match=f"{cause}.*: ffmpeg -i '.*/it is.mp4' .*converted.mp4'$"):
        open_view(write_video(tmp_path / "it is.mp4", IMAGES[:3], **options))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "no such file"),
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"not a video" * 50, "not a readable video"),
        ("a.png", b"not a picture", "not a readable image"),
    ],
)
def test_other_files_are_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_view(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_SIDE", 80, "96x64"),
        ("MAX_FRAMES", 30, "30 frames"),
        ("MAX_HOURS", 1e-4, "hours"),
        ("MAX_GIGABYTES", 1e-6, "GB"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=cause):
        open_view(write_video(tmp_path / "a.mp4", IMAGES))


def test_the_fingerprint_follows_the_content_not_the_file(tmp_path):
    names = [
        open_view(write_video(tmp_path / f"{n}.mp4", IMAGES[start:][:5])).fingerprint
        for n, start in enumerate((0, 0, 1))
    ]
    assert names[0] == names[1] != names[2]


def test_an_hours_timing_travels_small():
    timing = Timing(np.arange(108_000) * 512, np.arange(108_000) % 250 == 0, 1, 512)
    assert len(timing.seconds) == 108_000
    assert len(pickle.dumps(timing)) < 10_000
