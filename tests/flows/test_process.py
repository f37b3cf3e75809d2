import csv
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import rigs
from runs import decoded, polarcore

from polarcore.runs.pipeline import STAGES

PROFILE = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
SOCKS = {"ALL_PROXY": "socks5://127.0.0.1:9"}  # A run must not so much as set it up.


def imported(run):
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines() if line.startswith("import time:")}


def index(out):
    with (out / "index.csv").open(encoding="utf-8-sig") as file:
        return {row["session"]: row for row in csv.DictReader(file)}


def test_help_imports_no_library():
    run = polarcore("--help", env=PROFILE)
    assert "schedule" in run.stdout
    assert "typer" in imported(run)
    assert not imported(run) & {"numpy", "pydantic", "prefect"}


def test_a_batch_goes_through_a_flow_and_a_rerun_starts_nothing(tmp_path):
    rigs.session_copy(tmp_path / "in" / "[b]Zoë {x}")
    (tmp_path / "in/[b]Zoë {x}/session.yaml").unlink()
    (rigs.session_copy(tmp_path / "in" / "broken") / "session.yaml").write_text("lfet: left.mp4")
    out = tmp_path / "out"
    run = polarcore("process", tmp_path / "in", "--out", out, "--workers", 2, env=os.environ | SOCKS)
    assert run.returncode == 1
    assert "1 processed, 1 failed" in run.stdout
    assert "[b]Zoë {x}: processed" in run.stderr
    assert "distributed" not in run.stderr and "Traceback" not in run.stderr
    assert len(decoded(out / "[b]Zoë {x}/temporal/left.mp4")) == rigs.SMALL["frames"]
    assert "did you mean 'left'" in index(out)["broken"]["error"]
    log = (out / "polarcore.log").read_text()
    assert "separate ran" in log and "Finished in state Failed" in log
    with closing(sqlite3.connect(out / ".prefect/prefect.db")) as history:
        assert history.execute("SELECT state_type FROM flow_run").fetchall() == [("FAILED",)]
        assert len(history.execute("SELECT * FROM task_run WHERE state_type = 'COMPLETED'").fetchall()) == len(STAGES)
    assert (out / ".prefect").stat().st_mode & 0o777 == 0o700

    again = polarcore("process", tmp_path / "in/[b]Zoë {x}", "--out", out, env=PROFILE)
    assert again.returncode == 0
    assert "1 up to date" in again.stdout
    assert not imported(again) & {"prefect", "distributed"}


def test_a_bad_session_is_reported_before_any_server_starts(tmp_path):
    session = rigs.session_copy(tmp_path / "a")
    (session / "left.mp4").write_bytes(b"")
    run = polarcore("process", session, "--out", tmp_path / "out", env=PROFILE)
    assert run.returncode == 1
    assert "left.mp4" in run.stderr and "Traceback" not in run.stderr
    assert not imported(run) & {"prefect", "distributed"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "memory://lab"], "memory:// is a URL"),
        (["--label", "../x"], "--label"),
        (["--workers", "0"], "--workers"),
        (["--set", "crff=1"], "Did you mean 'crf'"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, cause):
    run = polarcore("process", tmp_path, "--out", tmp_path / "out", *options)
    assert run.returncode == 1
    assert cause in run.stderr
    assert not (tmp_path / "out").exists()


def test_importing_the_flows_turns_telemetry_off():
    code = "import os, polarcore.flows; print(os.environ['DO_NOT_TRACK'])"
    bare = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    assert subprocess.check_output([sys.executable, "-c", code], env=bare, text=True) == "1\n"
