"""Which files count as a session's footage, and what is said of them."""

import numpy as np
import pytest
from footage import pictures, write_video
from PIL import Image

from polarcore.errors import InputError
from polarcore.session.batch import find_sessions
from polarcore.session.load import load_session
from polarcore.session.views import describe_view, footage_warnings, open_sources, open_views


def record(folder, suffix, text=None, change=lambda image: image, **form):
    for seed, side in enumerate(("left", "right")):
        write_video(folder / f"{side}.{suffix}", map(change, pictures(4, seed=seed)), **form)
    if text:
        (folder / "session.yaml").write_text(text)
    return folder


@pytest.mark.parametrize(
    ("suffix", "form"),
    [
        ("wmv", {"codec": "wmv2"}),
        ("FLV", {}),
        ("h264", {}),
        ("3gp", {}),
        ("mpg", {"codec": "mpeg2video"}),
        ("mjpeg", {"codec": "mjpeg", "layout": "yuvj420p", "full": True}),
    ],
)
def test_a_batch_finds_whatever_ffmpeg_reads_among_other_files(tmp_path, suffix, form):
    take = record(tmp_path / "take", suffix, **form)
    for stray in ("left.txt", "left.srt", "left.xmp", "right.csv"):
        (take / stray).write_text("1\n00:00:01,000 --> 00:00:02,000\nnote\n" * 40)
    assert [entry.path for entry in find_sessions(tmp_path)] == [take]
    views = open_views(load_session(take, {"fps": 30}))
    assert [(view.path.name, len(view.timestamps)) for view in views] == [(f"left.{suffix}", 4), (f"right.{suffix}", 4)]


def test_a_view_that_cannot_be_read_fails_and_other_files_are_no_session(tmp_path):
    for name in ("raw/left.braw", "raw/right.braw", "notes/left.txt", "notes/read me.txt", "notes/data.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"some words\n" * 500)
    assert [entry.path.name for entry in find_sessions(tmp_path)] == ["raw"]
    with pytest.raises(InputError, match=r"left\.braw: not a readable video"):
        open_views(load_session(tmp_path / "raw"))


def test_a_proxy_does_not_compete_with_its_video(tmp_path):
    (record(tmp_path, "mp4") / "left.LRV").write_bytes((tmp_path / "left.mp4").read_bytes())
    assert load_session(tmp_path).left.name == "left.mp4"


@pytest.mark.parametrize("named", ["", "3d.wmv"])
def test_a_lone_video_is_told_of_stereo_and_layout(tmp_path, named):
    write_video(tmp_path / "3d.wmv", pictures(2), codec="wmv2")
    assert len(find_sessions(tmp_path)) == 1
    with pytest.raises(InputError, match=r"`stereo: 3d.wmv` and `layout: side-by-side`"):
        load_session(tmp_path / named)


def test_what_has_no_rate_takes_fps_and_asks_for_it(tmp_path):
    write_video(tmp_path / "left.h264", pictures(4))
    first, *others = map(Image.fromarray, pictures(4))
    first.save(tmp_path / "right.tif", save_all=True, append_images=others)
    with pytest.raises(InputError, match=r"fps: missing.*left\.h264 or right\.tif"):
        open_views(load_session(tmp_path))
    for view in open_views(load_session(tmp_path, {"fps": 12.5})):
        assert view.timestamps == pytest.approx([0, 0.08, 0.16, 0.24])


@pytest.mark.parametrize("text", ["colour: BT.709", "Colour: 709", "colour: {matrix: Rec 709, range: Limited}"])
def test_the_colour_key_overrides_the_guess_now_and_when_the_sources_are_reopened(tmp_path, text):
    assert "untagged, so bt601 is assumed" in describe_view(
        open_views(load_session(record(tmp_path, "mp4", matrix=2)))[0]
    )
    (tmp_path / "session.yaml").write_text(text)
    session = load_session(tmp_path)
    view = open_views(session)[1]
    assert view.format.matrix == "bt709"
    assert open_sources(session.model_dump(mode="json"))[1].fingerprint == view.fingerprint


def test_a_standard_range_response_is_not_applied_to_hdr(tmp_path):
    with pytest.raises(InputError, match=r"response.*left\.mp4 is HDR"):
        open_views(load_session(record(tmp_path, "mp4", "calibration: {response: [0, 0.2, 1]}", transfer=18)))


def mosaic(image):
    y, x = np.indices(image.shape[:2])
    return image[y, x, y % 2 + x % 2][..., None].repeat(3, axis=2)


@pytest.mark.parametrize("form", [{}, {"codec": "ffv1", "layout": "gray"}])
def test_footage_with_no_colour_is_warned_about(tmp_path, form):
    (warning, _) = footage_warnings(open_views(load_session(record(tmp_path / "grey", "mkv", change=mosaic, **form))))
    assert "no colour" in warning
    assert not list(footage_warnings(open_views(load_session(record(tmp_path / "colour", "mkv")))))
