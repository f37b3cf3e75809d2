import re
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import rigs
from typer.testing import CliRunner

from polarcore.flows.cli import app
from polarcore.glasses.find import NOT_CROSSED
from polarcore.runs.check import check_sessions
from polarcore.runs.options import Options
from polarcore.runs.pipeline import open_job, run_stages
from polarcore.runs.preview import BLOCKED, CLEAR, CLOSE_UP_HEIGHT, WIDTH


def check(out, *paths, **options):
    return list(check_sessions(paths, out, Options.parse(**options)))


def run(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


def add_lines(folder, text):
    with (folder / "session.yaml").open("a") as file:
        file.write(text)


@pytest.fixture
def session(tmp_path):
    return rigs.session_copy(tmp_path / "in" / "anna", frames=2)


def test_a_good_session_is_described_and_previewed(session, tmp_path):
    (checkup,) = check(tmp_path / "out", session)
    assert not checkup.problems
    assert "480x270, 2 frames" in checkup.facts["Left"]
    assert checkup.facts["Calibration"] == "t_g, t_b given"
    see_through = tuple(rigs.clip().rig.see_through)
    assert checkup.finding.see_through == see_through
    close_ups = cv2.imread(str(checkup.preview))[-CLOSE_UP_HEIGHT:, :, ::-1].astype(int)
    for view, lens in np.ndindex(2, 2):
        half = close_ups[40:, (2 * view + lens) * WIDTH // 2 :][:, : WIDTH // 2]
        colour = CLEAR if lens == see_through[view] else BLOCKED
        assert (np.abs(half - colour).max(axis=2) < 40).sum() > 200


def test_faults_in_the_file_and_in_both_videos_come_at_once(session, tmp_path):
    (session / "session.yaml").write_text("strat: 1\ncalibration:\n  t_b: [[1, 1, 1], [1, 1, 1], [1, 1, 1]]\n")
    (session / "left.mp4").write_bytes(b"")
    (session / "right.mp4").write_bytes((session / "right.mp4").read_bytes()[:500])
    (checkup,) = check(tmp_path / "out", session)
    text = "\n".join(checkup.problems)
    assert len(checkup.problems) == 4
    assert all(part in text for part in ("did you mean 'start'", "singular", "left.mp4: the file is empty", "cut off"))


def test_a_missing_video_does_not_hide_a_fault_in_the_other(session, tmp_path):
    (session / "left.mp4").unlink()
    (session / "right.mp4").write_bytes(b"")
    missing, empty = check(tmp_path / "out", session)[0].problems
    assert "left: no such file" in missing
    assert "right.mp4: the file is empty" in empty


def test_frames_that_were_kept_stand_in_for_missing_footage(tmp_path):
    session = rigs.session_copy(tmp_path / "in" / "anna")
    run_stages(open_job(session, tmp_path / "out", keep_frames=True), ("survey", "ingest", "track", "pair", "keep"))
    for video in session.glob("*.mp4"):
        video.unlink()
    (checkup,) = check(tmp_path / "out", session)
    assert not checkup.problems
    assert "its frames were kept" in checkup.facts["Right"]
    assert checkup.preview.exists()
    assert "no such file" in check(tmp_path / "elsewhere", session)[0].problems[0]


def test_footage_from_another_rig_is_a_problem_and_still_gets_a_preview(tmp_path):
    session = rigs.session_copy(tmp_path / "in", filters=False, frames=2)
    add_lines(session, "flavour: red\n")
    (checkup,) = check(tmp_path / "out", session)
    assert "flavour: unknown key" in checkup.problems[0]
    assert checkup.problems[1].endswith(f"left.mp4: {NOT_CROSSED}")
    assert checkup.preview.exists()
    assert checkup.forecast is None


def test_forecast_follows_the_range_and_the_options(session, tmp_path):
    whole, kept = (check(tmp_path / "out", session, keep_frames=keep)[0].forecast for keep in (False, True))
    add_lines(session, "end: 0.02\n")
    part = check(tmp_path / "out", session)[0].forecast
    assert part.disk_bytes < whole.disk_bytes < kept.disk_bytes
    assert whole.cpu_seconds > 0


def test_each_session_of_a_batch_is_judged_alone(session, tmp_path):
    rigs.session_copy(tmp_path / "in" / "more" / "anna", frames=2)
    (manifest := tmp_path / "manifest.yaml").write_text("sesions: [x]\n")
    result = run(session.parent, session, tmp_path / "typo", manifest, "--out", tmp_path / "out")
    assert result.exit_code == 1
    for part in (
        "anna: ready",
        "its name is taken",
        "typo: no such file",
        "did you mean 'sessions'",
        "1 of 4 sessions",
    ):
        assert part in result.output


def test_too_small_a_disk_is_a_problem(session, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2_000_000))
    result = run(session, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "2 MB are free" in result.output


def test_by_default_only_a_temporary_preview_is_written(session, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(tmp_path.rglob("*"))
    result = run(session)
    (preview,) = (path for path in set(tmp_path.rglob("*")) - before if path.is_file() and path.name[0] != ".")
    assert result.exit_code == 0
    assert str(preview) in result.output
    assert not preview.is_relative_to(session)


def test_no_server_library_is_imported():
    code = "import sys, polarcore.runs.check; print(sorted({'prefect', 'distributed', 'numpy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['numpy']"


@pytest.mark.parametrize(("exposure", "clips"), [(1, False), (4, True)])
def test_leak_and_clipping_are_always_given_and_warned_of_where_they_hurt(tmp_path, exposure, clips):
    (checkup,) = check(tmp_path, rigs.session(frames=2, glare=2, exposure=exposure))
    assert "blocks about" in checkup.facts["Filters"]
    assert (max(map(int, re.findall(r"(\d+)%", checkup.facts["Clipping"]))) > 3) == clips
    assert any("Glare clips" in warning for warning in checkup.warnings) == clips
