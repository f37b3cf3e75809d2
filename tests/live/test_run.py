"""Files in and out, unpaced and in this process."""

import av
import numpy as np
import pytest
import rigs

from polarcore import PolarcoreError
from polarcore.live.request import Request
from polarcore.live.run import Run
from polarcore.live.sources import Address
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.session.load import load_session
from polarcore.session.views import open_views
from polarcore.simulate.score import score


def played(*sources, **options):
    addresses = [source if isinstance(source, Address) else Address(str(source)) for source in sources]
    with Run(Request(addresses, paced=False, **options)) as run:
        run.start()
        assert run.wait(120)
    return run


def lumas(path):
    return np.array([frame.planes[0] for frame in open_view(path).frames()])


def flat(path, levels, size=(64, 48)):
    """A video with no glasses in it. Its left half is grey at `levels`, and its right half is black."""
    with VideoWriter(path, *size, 30) as writer:
        for level in levels:
            picture = np.zeros((*size[::-1], 3), np.uint8)
            picture[:, : size[0] // 2] = level
            writer.write_rgb(picture)
    return path


@pytest.fixture
def two(tmp_path):
    return flat(tmp_path / "a.mp4", range(40, 200, 20)), flat(tmp_path / "b.mp4", range(40, 140, 20))


def test_a_session_is_enhanced_and_recorded_untouched(tmp_path):
    session = rigs.session(frames=24, audio=True)
    run = played(session, record=tmp_path / "take", out=tmp_path / "out")
    assert (run.pairs, run.pairer.dropped) == (24, 0)
    recorded = load_session(tmp_path / "take")
    assert recorded.calibration == load_session(session).calibration
    for side, view in zip(("left", "right"), open_views(recorded), strict=True):
        np.testing.assert_array_equal(lumas(view.path), lumas(session / f"{side}.mp4"))
        assert view.format == open_view(session / f"{side}.mp4").format
    assert score(session, tmp_path / "out")["lost"] < 0.65  # the first half second
    with av.open(str(recorded.left)) as container:
        assert sum(frame.samples / frame.rate for frame in container.decode(audio=0)) == pytest.approx(0.8, abs=0.1)


def test_views_of_different_lengths_keep_every_frame_and_their_offset(two, tmp_path):
    played(*two, out=tmp_path / "out", to=Address(str(tmp_path / "both.mkv")), picture="side-by-side", offset=0.1)
    assert [len(lumas(tmp_path / "out" / name)) for name in ("left.mp4", "right.mp4")] == [8, 5]
    both = lumas(tmp_path / "both.mkv").astype(int)
    assert both.shape == (8, 48, 128)
    np.testing.assert_allclose(both[3:, 10, 10] - both[3:, 10, 74], 60 * 219 / 255, atol=2)


@pytest.mark.parametrize("name", ["call.mp4", "call.ts", "call.y4m", "call.avi"])
def test_an_anaglyph_goes_to_any_format(two, tmp_path, name):
    played(*two, to=Address(str(tmp_path / name)), picture="anaglyph")
    with av.open(str(tmp_path / name)) as container:
        assert float(container.streams.video[0].guessed_rate) == 30
        pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    red, _, blue = pictures[-1][10, 10].astype(int)
    assert len(pictures) == 8 and red > blue + 40


def test_one_source_with_both_views_is_split_and_a_cameras_raw_frames_are_recorded_without_loss(tmp_path):
    camera = Address("testsrc=size=128x48:rate=25:duration=0.2,format=yuyv422", "lavfi")
    played(camera, layout="side-by-side", record=tmp_path / "take", out=tmp_path / "out")
    with av.open(camera.target, format="lavfi") as container:
        true = np.array([frame.to_ndarray()[..., 0] for frame in container.decode(video=0)])
    np.testing.assert_array_equal(lumas(tmp_path / "take" / "stereo.mkv"), true)
    assert [(view.width, view.fps) for view in open_views(load_session(tmp_path / "take"))] == [(64, 25)] * 2
    assert lumas(tmp_path / "out" / "right.mp4").shape == (5, 48, 64)


def test_nothing_is_written_over(two, tmp_path):
    played(*two, record=tmp_path / "take", out=tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for options in ({"record": tmp_path / "take"}, {"out": tmp_path / "out"}, {"to": Address(str(two[0]))}):
        with pytest.raises(PolarcoreError, match=r"(recorded|written) over"):
            played(*two, **options)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_what_cannot_work_is_named_and_leaves_nothing_behind(two, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    for sources, options, cause in [
        ((two[0], tmp_path / "gone.mp4"), {}, "gone.mp4: no such file"),
        ((two[0], tmp_path / "text.mp4"), {}, "text.mp4: not a readable video"),
        ((two[0], Address("x", "nonsense")), {}, "no input format 'nonsense'"),
        ((two[0], two[0]), {}, "given twice"),
        (two[:1], {}, "give a second source"),
        (two, {"layout": "side-by-side"}, "two were given"),
        (two, {"to": Address(str(tmp_path / "call.unheard"))}, "--to-format"),
    ]:
        with pytest.raises(PolarcoreError, match=cause):
            played(*sources, record=tmp_path / "take", **options)
        assert not (tmp_path / "take").exists()


def test_messages_leave_out_a_streams_password():
    assert str(Address("rtsp://anna:secret@127.0.0.1/cam?key=secret")) == "rtsp://127.0.0.1/cam"
