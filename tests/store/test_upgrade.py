"""A run in a folder of format 1. Never remake format-1-kept.zip, which release 0.1.0 made by

polarcore simulate --out take --frames 2 --set width=320 --set height=180
polarcore process take --out out --keep-frames
polarcore process take --out out --method reversal

with truth/ left out, report.html cut short, and the folder's path replaced by /data.
"""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import append, contents, decoded, process

import polarcore
from polarcore.errors import InputError
from polarcore.runs.remake import remake_reports
from polarcore.store.kept import kept_views
from polarcore.store.upgrade import upgrade


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-kept.zip"), tmp_path)
    for file in tmp_path.rglob("*.json"):
        file.write_text(file.read_text().replace("/data/", f"{tmp_path}/"))
    return tmp_path / "out/take"


def kept_luma(folder):
    return [[frame.planes[0] for frame in view.frames()] for view in kept_views(folder)]


def source_luma(session):
    return [decoded(session / name)[:, :180] for name in ("left.mp4", "right.mp4")]


@pytest.mark.slow
def test_it_is_reported_on_as_it_is(folder):
    before = contents(folder / "session.zarr")
    remake_reports(folder.parent, figures="svg")
    assert (folder / "report.html").stat().st_size > 1e6 and contents(folder / "session.zarr") == before
    assert not list(folder.parent.rglob("set-aside"))


@pytest.mark.parametrize("has_footage", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_run_keeps_the_frames_and_the_results_whole(folder, tmp_path, has_footage):
    session, videos = tmp_path / "take", contents(folder / "temporal")
    luma, results = source_luma(session), polarcore.open_results(folder, "temporal").load()
    chunks = contents(folder / "session.zarr/left/plane_0")
    for video in [] if has_footage else session.glob("*.mp4"):
        video.unlink()
    (outcome,) = process(session, folder.parent).outcomes
    assert outcome.error is None and "set-aside/format-1" in outcome.warnings[-1]
    np.testing.assert_array_equal(kept_luma(folder), luma)
    assert contents(folder / "session.kept/frames.zarr/left/plane_0") == chunks
    assert contents(folder / "set-aside/format-1/temporal") == videos
    for place in (folder, folder / "set-aside/format-1"):
        assert polarcore.open_results(place, "temporal").identical(results)
    assert "recovered" in polarcore.open_results(folder, "reversal")
    assert process(session, folder.parent).outcomes[0].state == "up to date"

    append(session, "end: 0.02")
    process(session, folder.parent)
    with pytest.raises(InputError, match="choose a label"):
        polarcore.open_results(folder, "temporal")


def test_it_can_be_stopped_at_any_move(folder, tmp_path, monkeypatch):
    luma, results = source_luma(tmp_path / "take"), polarcore.open_results(folder, "temporal").load()
    rename, moves = Path.rename, itertools.count()

    def every_other(path, target):
        if next(moves) % 2:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", every_other)
    for stops in itertools.count():  # noqa: B007
        try:
            upgrade(folder)
            break
        except KeyboardInterrupt:
            np.testing.assert_array_equal(kept_luma(folder), luma)
    assert stops > 10
    np.testing.assert_array_equal(kept_luma(folder), luma)
    assert polarcore.open_results(folder / "set-aside/format-1", "temporal").identical(results)


@pytest.mark.slow
def test_an_empty_root_loses_no_kept_frame(folder, tmp_path):
    luma = source_luma(tmp_path / "take")
    (folder / "session.zarr/zarr.json").write_bytes(b"")
    for video in tmp_path.glob("take/*.mp4"):
        video.unlink()
    assert process(tmp_path / "take", folder.parent).outcomes[0].error is None
    np.testing.assert_array_equal(kept_luma(folder), luma)
