import json
from pathlib import Path

import av
import numpy as np
import pytest
import rigs
from typer.testing import CliRunner

from polarcore.errors import InputError, PolarcoreError
from polarcore.flows.cli import app
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.session.load import load_session
from polarcore.simulate.record import holds_scene, write_session
from polarcore.simulate.request import requested_scene
from polarcore.simulate.scene import Scene

TINY = ["--frames", "2", "--set", "width=160", "--set", "Height=120"]


def decoded(path):
    view = open_view(path)
    return np.array([to_rgb8(frame.planes, view.format) for frame in view.frames()])


def test_the_files_hold_the_frames_and_the_exact_truth():
    folder, clip = rigs.session(), rigs.clip()
    assert np.array_equal(decoded(folder / "truth" / "right.mp4"), clip.wanted[:, 1])
    error = decoded(folder / "right.mp4").astype(np.float32) - clip.images[:, 1]
    assert abs(error.mean()) < 0.3 and error.std() < 4


def test_the_session_file_is_a_little_off():
    session, rig = load_session(rigs.session()), rigs.clip().rig
    assert 0.2 < np.abs(np.array(session.lenses.right) - rig.outlines[0, 1, :, ::2]).mean() < 1
    assert 0.001 < np.abs(np.array(session.calibration.t_b) - rig.t_b).max() < 0.04
    bare = load_session(rigs.session(frames=1, outlines=False, calibration=False))
    assert (bare.lenses, bare.calibration) == (None, None)


@pytest.mark.parametrize(("gaps", "ticks"), [(True, [0, 1, 3, 4]), (False, [0, 1, 2, 3])])
def test_a_drop_may_show_in_the_timestamps_and_sound_lasts_as_long(gaps, ticks):
    path = rigs.session(frames=4, drops=[(0, 2)], timestamp_gaps=gaps, audio=True) / "left.mp4"
    assert open_view(path).timestamps * 30 == pytest.approx(ticks, abs=0.01)
    with av.open(str(path)) as container:
        sound = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(sound) / 48_000 == pytest.approx((ticks[-1] + 1) / 30, abs=0.05)
    assert np.abs(sound).max() > 0.1


def test_real_footage_is_never_written_over(tmp_path):
    (tmp_path / "left.mp4").write_text("precious")
    with pytest.raises(InputError, match="did not write"):
        write_session(rigs.scene(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_the_command_repeats_a_session_from_its_scene_file(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    options = [*TINY, "--seed", "5", "--set", "events=[[blink, 1, 2]]", "--set", "markers=no"]
    assert CliRunner().invoke(app, ["simulate", "--out", str(first), *options]).exit_code == 0
    described = first / "truth" / "scene.json"
    assert CliRunner().invoke(app, ["simulate", "--out", str(second), "--scene", str(described)]).exit_code == 0
    assert json.loads(described.read_text())["events"] == [["blink", 1, 2]]
    assert (first / "left.mp4").read_bytes() == (second / "left.mp4").read_bytes()
    scene = requested_scene(described, [])
    assert holds_scene(second, scene) and not holds_scene(second, rigs.scene())
    (second / "right.mp4").unlink()
    assert not holds_scene(second, scene)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("glair=2", "did you mean 'glare'"),
        ("glare", "KEY=VALUE"),
        ("width=99998", "4096"),
        ("events=[[blink, 5", "list"),
        ("events=[[blink, 5, 5]]", "stop after"),
        ("eyes=[1, 2, 3, 4]", "needs face"),
    ],
)
def test_a_bad_option_is_named(override, cause):
    with pytest.raises(PolarcoreError, match=cause):
        requested_scene(None, [override])


def test_the_manual_explains_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text(encoding="utf-8")
    assert [name for name in Scene.model_fields if f"`{name}`" not in manual] == []
