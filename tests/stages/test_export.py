"""Pairing and export on a store whose other stages are filled in by hand."""

import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from footage import click_time, head_pose, pictures, played, psnr, write_video
from PIL import Image

from polarcore.errors import InputError
from polarcore.media.finish import OUTPUT
from polarcore.media.pixels import to_rgb8
from polarcore.model.colour import Curve
from polarcore.runs.pipeline import open_job, run_stages
from polarcore.runs.recording import open_recording
from polarcore.session.batch import Entry
from polarcore.settings import parse_settings
from polarcore.stages import export
from polarcore.store import layout
from polarcore.store.delivery import delivered_frames

SRGB = Curve.named("srgb")
DELIVER = np.array([[1.3, 0.02, 0], [0, 1.2, 0.03], [0.01, 0, 1.4]])
PASTED = (200, 90, 60)


def prepare(folder, keys="", starts=(0, 0), sides=(0, 1), **options):
    """A paired job whose label brightens each frame and pastes one plain square."""
    (folder / "session.yaml").write_text(keys)
    job = open_job(folder, folder / "out", method="reversal", overrides=["crf=8"], label="test", **options)
    for number, view in enumerate(job.views):
        fill_source(job, number, head_pose(view.timestamps + starts[number], sides[number]))
    run_stages(job, ["pair", "keep"])
    rows, group = job.store.shape(layout.PAIRS, "time")[0], layout.result("test")
    patch = np.full((rows, 2, 24, 32, 4), (*PASTED, 0), np.uint8)
    patch[:, :, 4:20, 8:24, 3] = 255
    job.store.create(group, {"frame": rows, "y": 24, "x": 32})
    job.store.write(group, 0, patch=patch, patch_origin=np.full((rows, 2, 2), (40, 20)))
    job.store.write(group, 0, outline=np.full((rows, 2, 2, 32, 2), np.nan))
    job.store.set_attrs(group, deliver=[DELIVER] * 2, response=[SRGB.samples] * 2)
    return job


def fill_source(job, number, pose):
    view, count = job.views[number], len(pose)
    frames = {frame.index: frame.planes for frame in view.frames()}
    planes = {f"plane_{n}": [frames.get(index, frames[0])[n] for index in range(count)] for n in range(3)}
    (y, x), (chroma_y, chroma_x), _ = view.format.plane_shapes(view.width, view.height)
    sizes = {"source_frame": count, "y": y, "x": x, "chroma_y": chroma_y, "chroma_x": chroma_x}
    job.store.create(layout.source(number), sizes)
    decoded = [index in frames for index in range(count)]
    job.store.write(layout.source(number), 0, decoded=decoded, thumbnail=np.zeros((count, 18, 32)), **planes)
    lenses = np.stack([pose[:, :2] - pose[:, 2:], pose[:, :2] + pose[:, 2:]], axis=1)
    job.store.create(layout.track(number), sizes)
    job.store.write(layout.track(number), 0, outline=lenses[:, :, None].repeat(32, 2), status=np.zeros((count, 2)))


def wanted(image):
    image = np.round(255 * SRGB.to_code(SRGB.to_light(image / 255) @ DELIVER.T))
    image[24:40, 48:64] = PASTED
    return image


def shows(picture, image):
    """Away from the square's edge, which 4:2:0 blurs."""
    clear = np.ones(image.shape[:2], bool)
    clear[21:43, 45:67], clear[28:36, 52:60] = False, True
    return psnr(picture[: image.shape[0], : image.shape[1]][clear], wanted(image)[clear]) > 35


def record(folder, count=40, suffix=".mp4", size=(96, 64), **options):
    images = pictures(count, *size), pictures(count, *size, seed=1)
    for side, frames in zip(layout.VIEWS, images, strict=True):
        write_video(folder / f"{side}{suffix}", frames, **options)
    return images


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(export, "SEGMENT", 10)


def test_segments_join_with_every_frame_its_timing_and_tags(tmp_path):
    times = np.delete(np.arange(43) / 30 + np.random.default_rng(0).uniform(0, 0.004, 43), [12, 25, 26])
    images = record(tmp_path, times=times - times[0], transfer=1)
    job = prepare(tmp_path)
    job.run("export")
    assert job.blocks_run["export.parts"] >= 6
    for side, sources in zip(layout.VIEWS, images, strict=True):
        shown_at, frames = played(job.folder / "test" / f"{side}.mp4")
        assert shown_at == pytest.approx(played(tmp_path / f"{side}.mp4")[0], abs=1e-6)
        assert all(map(shows, frames, sources))
    with av.open(str(job.folder / "test" / "left.mp4")) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.colorspace, decoder.color_range, decoder.color_trc, decoder.color_primaries) == (1, 1, 1, 1)
    assert "3 in all" in " ".join(job.store.attrs(layout.PAIRS)["warnings"])


def test_the_lenses_are_encoded_more_finely_wherever_they_go(tmp_path):
    grain = np.random.default_rng(0).normal(110, 8, (2, 8, 96, 192, 1)).repeat(3, axis=4).astype(np.uint8)
    for side, frames in zip(layout.VIEWS, grain, strict=True):
        write_video(tmp_path / f"{side}.mp4", frames)
    job = replace(prepare(tmp_path), settings=parse_settings("reversal", ["crf=24"]))
    outline = np.resize([[-9.0, 70], [58, 110]], (8, 2, 2, 32, 2))  # overhanging the frame
    outline[4:, ..., 0] += 144
    outline[:, :, 1, 0] = np.nan
    job.store.write(layout.result("test"), 0, outline=outline)
    job.run("export")
    exact = [to_rgb8(planes, OUTPUT) for _, planes in delivered_frames(job.store, "test", 0, 0, 8)]
    for number, picture in enumerate(played(job.folder / "test" / "left.mp4")[1]):
        left, right = (psnr(picture[box], exact[number][box]) for box in (np.s_[64:, :64], np.s_[64:, 128:]))
        assert (left - right if number < 4 else right - left) > 6


@pytest.mark.parametrize(
    "form",
    [
        {"suffix": ".avi", "codec": "mjpeg", "layout": "yuvj422p", "matrix": 5, "full": True},
        {"suffix": ".mkv", "codec": "ffv1", "size": (97, 65)},
        {"suffix": ".mkv", "codec": "ffv1", "size": (97, 65), "layout": "yuv444p"},
    ],
)
def test_other_sources_come_out_alike(tmp_path, form):
    images = record(tmp_path, 3, **form)
    (job := prepare(tmp_path)).run("export")
    frames = played(job.folder / "test" / "right.mp4")[1]
    assert len(frames) == 3
    assert all(map(shows, frames, images[1]))


@pytest.mark.parametrize(
    ("suffix", "audio"), [(".mp4", "aac"), (".mov", "pcm_s16le"), (".mkv", "libopus"), (".mkv", "flac")]
)
@pytest.mark.parametrize("start", [0, 0.2])
def test_audio_stays_in_step(tmp_path, suffix, audio, start):
    record(tmp_path, 30, suffix, audio=audio, audio_start=0.1)
    (job := prepare(tmp_path, f"start: {start}")).run("export")
    assert click_time(job.folder / "test" / "left.mp4") == pytest.approx(0.5 - start, abs=0.003)


def test_a_head_start_is_found_and_start_and_end_cut_both_views_at_one_moment(tmp_path):
    images = record(tmp_path, 120, audio="aac")
    job = prepare(tmp_path, "start: 0:01\nend: 2", starts=(0, 20 / 30))
    job.run("export")
    assert job.store.attrs(layout.PAIRS)["offset"] == pytest.approx(20 / 30, abs=0.01)
    assert job.store.read(layout.PAIRS, "source_index").tolist() == [[n, n - 20] for n in range(30, 60)]
    times, frames = played(job.folder / "test" / "right.mp4")
    assert times == pytest.approx(np.arange(30) / 30)
    assert shows(frames[0], images[1][10])
    with av.open(str(job.folder / "test" / "right.mp4")) as container:
        assert container.duration / av.time_base == pytest.approx(1, abs=0.03)


def test_each_output_keeps_the_frames_that_have_no_partner(tmp_path):
    record(tmp_path)
    (job := prepare(tmp_path, "offset: -0.5", starts=(0.5, 0))).run("export")
    assert [len(played(job.folder / "test" / f"{side}.mp4")[1]) for side in layout.VIEWS] == [40, 40]
    assert "left view has 15 frames" in " ".join(job.store.attrs(layout.PAIRS)["warnings"])


def test_frames_before_a_start_of_zero_are_not_called_damaged(tmp_path):
    record(tmp_path)
    job = prepare(tmp_path, "offset: -0.5\nstart: 0", starts=(0.5, 0))
    assert job.store.read(layout.PAIRS, "source_index")[0].tolist() == [0, 15]
    assert "damaged" not in " ".join(job.store.attrs(layout.PAIRS)["warnings"])


def test_a_range_outside_the_overlap_is_refused(tmp_path):
    record(tmp_path)
    with pytest.raises(InputError, match="do not overlap"):
        prepare(tmp_path, "offset: 1\nend: 0.5")


def test_a_damaged_frame_is_dropped_and_reported(tmp_path):
    for side, seed in zip(layout.VIEWS, (0, 1), strict=True):
        (tmp_path / side).mkdir()
        for number, image in enumerate(pictures(6, seed=seed)):
            Image.fromarray(image).save(tmp_path / side / f"{number}.png")
    (tmp_path / "right" / "3.png").write_bytes(b"")
    (job := prepare(tmp_path, "fps: 25")).run("export")
    assert played(job.folder / "test" / "right.mp4")[0] == pytest.approx(np.array([0, 1, 2, 4, 5]) / 25)
    assert job.store.read(layout.PAIRS, "source_index")[3].tolist() == [3, -1]
    assert "frame 3 of right" in " ".join(job.store.attrs(layout.PAIRS)["warnings"])


def test_stills_also_become_pictures(tmp_path):
    images = pictures(2, 97, 65)
    for side, image in zip(layout.VIEWS, images, strict=True):
        Image.fromarray(image).save(tmp_path / f"{side}.png")
    (job := prepare(tmp_path)).run("export")
    assert abs(np.array(Image.open(job.folder / "test" / "right.png")) - wanted(images[1])).max() <= 1
    assert shows(played(job.folder / "test" / "right.mp4")[1][0], images[1])
    assert job.store.attrs(layout.PAIRS)["warnings"] == []


@pytest.mark.parametrize("sides", [(0, 1), (1, 0)])
def test_side_by_side_is_synchronised_with_the_left_camera_on_the_left(tmp_path, sides):
    images = record(tmp_path)
    (job := prepare(tmp_path, "offset: 0.2", starts=(0, 0.2), sides=sides, stereo="side-by-side")).run("export")
    frames = played(job.folder / "test" / "side-by-side.mp4")[1]
    assert len(frames) == 34
    assert job.store.attrs(layout.PAIRS)["swapped"] == (sides == (1, 0))
    for number, frame in enumerate(frames):
        halves = np.hsplit(frame, 2)
        assert shows(halves[sides[0]][:, :-4], images[0][number + 6][:, :-4])
        assert psnr(halves[sides[1]][:20, 4:-4], wanted(images[1][number])[:20, 4:-4]) > 35


def test_the_anaglyph_converges_on_the_glasses(tmp_path):
    record(tmp_path, 3)
    job = prepare(tmp_path, stereo="anaglyph")
    job.store.set_attrs(layout.PAIRS, face_offset=[-10, 4])
    job.run("export")
    assert played(job.folder / "test" / "anaglyph.mp4")[1][0].shape == (60, 86, 3)


def test_a_rerun_redoes_only_a_missing_video(tmp_path):
    record(tmp_path)
    (job := prepare(tmp_path)).run("export")
    assert not list(job.scratch.rglob("*.mp4"))
    (again := replace(job)).run("export")
    assert not again.blocks_run
    before = (job.folder / "test" / "left.mp4").read_bytes()
    (job.folder / "test" / "left.mp4").unlink()
    (again := replace(job)).run("export")
    assert again.blocks_run["export"] == 1
    assert (job.folder / "test" / "left.mp4").read_bytes() == before


def test_kept_frames_and_audio_stand_in_for_the_source(tmp_path):
    record(tmp_path, audio="aac")
    (job := prepare(tmp_path, keep_frames=True)).run("export")
    before = played(job.folder / "test" / "left.mp4")
    for path in tmp_path.glob("*.mp4"):
        path.unlink()
    shutil.rmtree(job.folder / "test")
    replace(job, **open_recording(Entry(tmp_path), tmp_path / "out")._asdict()).run("export")
    after = played(job.folder / "test" / "left.mp4")
    assert np.array_equal(after[0], before[0])
    assert np.array_equal(after[1], before[1])
    assert click_time(job.folder / "test" / "left.mp4") == pytest.approx(0.5, abs=0.003)
    with pytest.raises(InputError, match="no left view"):
        open_recording(Entry(tmp_path), tmp_path / "elsewhere")


def test_delivered_frames_in_a_box_need_the_unchanged_source(tmp_path):
    images = record(tmp_path)
    job = prepare(tmp_path)
    ((row, planes),) = delivered_frames(job.store, "test", 1, 17, 18, box=(52, 0, 40, 36))
    assert row == 17
    assert psnr(to_rgb8(planes, OUTPUT)[:20], wanted(images[1][17])[:20, 52:92]) > 38
    assert abs(to_rgb8(planes, OUTPUT)[32, 4].astype(int) - PASTED).max() <= 2
    write_video(tmp_path / "right.mp4", images[1][::-1])
    with pytest.raises(InputError, match=r"right\.mp4: it has changed"):
        next(delivered_frames(job.store, "test", 1, 0, 1))


def test_new_settings_remove_a_3d_video_that_they_outdate(tmp_path):
    record(tmp_path, 3)
    (job := prepare(tmp_path, stereo="side-by-side")).run("export")
    replace(job, stereo=None).run("export")
    assert (job.folder / "test" / "side-by-side.mp4").exists()
    replace(job, stereo=None, settings=parse_settings("reversal", ["crf=20"])).run("export")
    assert sorted(path.name for path in (job.folder / "test").iterdir()) == ["left.mp4", "right.mp4"]


def test_a_source_cut_off_during_the_run_leaves_no_video(tmp_path):
    record(tmp_path, suffix=".mkv")
    job = prepare(tmp_path)
    (tmp_path / "left.mkv").write_bytes((tmp_path / "left.mkv").read_bytes()[:9000])
    with pytest.raises(InputError, match=r"left\.mkv: it changed during the run"):
        job.run("export")
    assert not list(job.folder.glob("test/*"))
