"""The manual's page, run as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import polarcore

PAGE = Path(__file__).parents[1] / "docs" / "own-method.md"


@pytest.mark.slow
def test_the_page_leads_from_ten_lines_to_a_study(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for file, kind, code in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", PAGE.read_text(), re.S):
        if file:
            with (tmp_path / file).open("a") as saved:
                saved.write(code)
            continue
        if "remove" in code:
            table = pd.read_csv(tmp_path / "results/results.csv", index_col="label")
        command = ["bash", "-ec", code] if kind == "sh" else [sys.executable, "-c", code]
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, f"{code}\n{run.stdout}\n{run.stderr}"

    assert len(table) == 7 and table.verdict.isin(["good", "fair", "poor"]).all()
    assert table.score_eye["temporal"] == table.score_eye["network"] > table.score_eye["subtract"]
    assert table.flicker["network"] == pytest.approx(table.flicker["temporal"], rel=0.15)
    assert polarcore.open_results(tmp_path / "results/anna", "steady-span=5-eye_depth=true").removed.notnull().all()
    assert not list(tmp_path.glob("results/anna/**/network"))
    assert list(tmp_path.glob("study/**/*.mp4")) and (tmp_path / "layers.pdf").stat().st_size
