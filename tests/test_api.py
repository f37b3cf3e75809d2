import subprocess
import sys

import numpy as np
import pytest
import rigs

import polarcore


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Processed by a script with no `__main__` guard, as people write them."""
    root = tmp_path_factory.mktemp("api")
    call = f"polarcore.process({str(rigs.session())!r}, 'out', settings={{'crf': 20}}, workers=1)"
    (root / "script.py").write_text(f"import sys, polarcore\nprint({call})\nassert 'prefect' not in sys.modules")
    run = subprocess.run([sys.executable, "script.py"], cwd=root, capture_output=True, text=True, check=True)
    assert "distributed" not in run.stderr
    return root / run.stdout.strip()


def test_results_open_with_named_coordinates(folder):
    results = polarcore.open_results(folder)
    assert results.attrs["settings"]["crf"] == 20
    assert results.patch.sel(view="left", frame=3).dims == ("y", "x", "rgba")
    assert results.flicker.shape == (rigs.SMALL["frames"], 2)
    assert np.all(np.diff(results.time) > 0)


def test_an_unknown_label_is_met_with_the_known_ones(folder):
    with pytest.raises(polarcore.InputError, match="temporal"):
        polarcore.open_results(folder, "paper")


def test_a_failure_raises(tmp_path):
    with pytest.raises(polarcore.PolarcoreError, match="no such file"):
        polarcore.process(tmp_path / "nowhere", tmp_path / "out", progress=False)


def test_every_public_name_resolves():
    assert all(callable(getattr(polarcore, name)) for name in polarcore.__all__)
