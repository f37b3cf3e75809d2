import subprocess
import sys

import pytest

from polarcore.simulate.score import score


@pytest.mark.slow
def test_the_demo_recovers_the_eyes(tmp_path):
    command = [sys.executable, "-c", "from polarcore.flows.cli import main; main()", "demo", "--out", str(tmp_path)]
    subprocess.run(command, check=True)
    assert (tmp_path / "before-after.png").stat().st_size > 100_000
    assert score(tmp_path / "simulated", tmp_path / "results" / "simulated" / "temporal")["eye"] > 27
