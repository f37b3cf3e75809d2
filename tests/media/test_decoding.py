"""Every frame, once, in order, from any starting point."""

import pickle
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest
from footage import click_time, pictures, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

from polarcore.media import decoding
from polarcore.media.join import save_sound
from polarcore.media.view import open_view

COUNT = 90
IMAGES = pictures(COUNT)
STEADY = np.arange(COUNT) / 30
REPEATS = STEADY - np.isin(np.arange(COUNT), (9, 20, 21, 36, 70)) / 30 - (np.arange(COUNT) == 21) / 30


def x264(params):
    return {"options": {"x264-params": params, "crf": "20"}}


def codec(name, **options):
    return {"codec": name, "options": {"g": "12", "b": "400000", **options}}


GOPS = {
    "closed": x264("b-adapt=0"),
    "open": x264("open-gop=1:b-adapt=0:keyint=11"),
    "no-b": x264("bframes=0"),
    "one-key": x264("keyint=infinite"),
    "refresh": x264("intra-refresh=1:bframes=0:ref=1"),
}
FORMS = {
    **{f"h264-{gop}.{box}": GOPS[gop] for gop in GOPS for box in ("mp4", "mkv", "ts", "avi", "flv", "h264")},
    **{f"hevc.{box}": {"codec": "libx265"} for box in ("mp4", "ts", "hevc")},
    "hevc-layers.mov": {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:temporal-layers=3"}},
    **{f"av1.{box}": codec("libsvtav1", preset="12") for box in ("mp4", "mkv")},
    "vp8.webm": codec("libvpx", deadline="realtime"),
    "vp9.webm": codec("libvpx-vp9", deadline="realtime"),
    **{f"mpeg4.{box}": codec("mpeg4", bf="2") for box in ("avi", "mp4", "asf")},
    **{f"mpeg2.{box}": codec("mpeg2video", bf="2") for box in ("mpg", "ts", "m2v")},
    "wmv2.wmv": codec("wmv2"),
    "sorenson.flv": codec("flv"),
    "ffv1.mkv": codec("ffv1"),
    "bare.mjpeg": {"codec": "mjpeg", "layout": "yuvj420p", "full": True, "matrix": 5},
    "animation.gif": {"codec": "gif", "layout": "rgb8", "matrix": 0, "times": STEADY * 3},
    "wrapped.ts": {**GOPS["closed"], "times": STEADY + 2**33 / 90_000 - 1.5},
}
JOINED = {
    "joined.ts": (GOPS["closed"], GOPS["closed"], GOPS["closed"]),
    "joined-unlike.ts": (GOPS["no-b"], GOPS["open"], GOPS["no-b"]),
    "joined-later.ts": tuple({**GOPS["open"], "times": STEADY + hour * 3600} for hour in range(3)),
    "joined.mpg": (codec("mpeg2video", bf="2"),) * 3,
}
RESTAMPED = {
    "repeats.mkv": ("no-b", lambda packet, place: REPEATS[place]),
    "repeats-reordered.mkv": ("open", lambda packet, place: REPEATS[round(packet.pts * packet.time_base * 30)]),
    "order-only.mp4": ("open", lambda packet, place: STEADY[place]),
}


def join(path, parts, **shared):
    images = np.array_split(IMAGES, len(parts))
    path.write_bytes(
        b"".join(write_video(path, own, **form, **shared).read_bytes() for own, form in zip(images, parts, strict=True))
    )
    return path


def restamp(path, gop, seconds):
    original = write_video(path.with_name(f"{path.name}.mp4"), IMAGES, **GOPS[gop])
    with av.open(str(original)) as source, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for place, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts = round(1000 * seconds(packet, place))
            packet.dts = packet.pts if path.suffix == ".mp4" else round(1000 * STEADY[place]) - 200
            packet.stream, packet.time_base, packet.duration = stream, Fraction(1, 1000), 33
            output.mux(packet)
    return path


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """For a name: the view, and the luma of FFmpeg's own pass through the file."""
    folder = tmp_path_factory.mktemp("forms")

    @cache
    def make(name):
        if name in FORMS:
            path = write_video(folder / name, IMAGES, **FORMS[name])
        else:
            path = join(folder / name, JOINED[name]) if name in JOINED else restamp(folder / name, *RESTAMPED[name])
        with av.open(str(path)) as container:
            frames = [
                frame.to_ndarray(format="rgb24")[..., 0] if frame.format.is_rgb else frame.to_ndarray()[:64]
                for frame in container.decode(video=0)
            ]
        return pickle.loads(pickle.dumps(open_view(path, 30))), frames

    return make


@pytest.mark.parametrize("name", [*FORMS, *JOINED, *RESTAMPED])
def test_any_range_is_that_slice_of_one_pass(made, name):
    view, whole = made(name)
    assert len(whole) == COUNT
    assert view.timestamps == pytest.approx(STEADY * (3 if name.endswith("gif") else 1), abs=2e-3)

    @settings(max_examples=12, deadline=None, derandomize=True, database=None)
    @given(st.sampled_from(range(COUNT)), st.integers(1, 30))
    def check(start, count):
        frames = list(view.frames(start, start + count))
        assert [frame.index for frame in frames] == list(range(COUNT))[start : start + count]
        assert all(np.array_equal(frame.planes[0], whole[frame.index]) for frame in frames)

    check.hypothesis.inner_test(0, COUNT)
    for key in view.keyframes[-3:]:
        check.hypothesis.inner_test(max(int(key) - 1, 0), 3)
        check.hypothesis.inner_test(int(key), 1)
    check()


@pytest.mark.parametrize(
    "name", ["h264-closed.mp4", "h264-open.ts", "h264-open.avi", "h264-closed.h264", "joined.ts", "repeats.mkv"]
)
def test_the_end_is_reached_without_reading_the_start(made, monkeypatch, name):
    read, demux = [], decoding.demux
    monkeypatch.setattr(decoding, "demux", lambda *given: (read.append(1) or packet for packet in demux(*given)))
    assert len(list(made(name)[0].frames(COUNT - 1))) == 1
    assert len(read) < COUNT * 2 // 3


def test_intra_refresh_offers_nowhere_to_start(made):
    assert made("h264-refresh.mp4")[0].keyframes.tolist() == [0]


def test_sound_follows_the_picture_across_a_join(tmp_path):
    path = join(tmp_path / "a.ts", [{}, {}], audio="aac")
    assert save_sound(open_view(path).source.sound, tmp_path / "a.m4a")
    with av.open(str(tmp_path / "a.m4a")) as container:
        loud = [frame.time for frame in container.decode(audio=0) if abs(frame.to_ndarray()).max() > 0.3]
    assert loud == pytest.approx([0.5, 2.0], abs=0.03)
    assert min(abs(click_time(tmp_path / "a.m4a") - time) for time in (0.5, 2.0)) < 0.002
