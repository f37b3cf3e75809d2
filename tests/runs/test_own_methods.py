"""Users' methods, sweeps, added videos and removing labels."""

import shutil
import textwrap

import numpy as np
import pandas as pd
import pytest
from footage import played, write_video
from runs import append, contents, process

import polarcore
from polarcore.errors import InputError, PolarcoreError
from polarcore.runs.adding import add_videos
from polarcore.runs.options import Options
from polarcore.runs.removing import remove
from polarcore.runs.scoring import score_against, score_results
from polarcore.store.store import Store


@pytest.fixture
def method(tmp_path):
    """Write a function's body to a file, and give the method's name."""

    def write(body, parameters="", head=""):
        code = (
            f"import numpy as np, polarcore\n{head}\ndef mine(lens, {parameters}):\n{textwrap.indent(body, '    ')}\n"
        )
        (tmp_path / "mine.py").write_text(code)
        return f"{tmp_path}/mine.py:mine"

    return write


def table(out):
    return pd.read_csv(out / "results.csv", index_col="label")


def test_a_function_is_finished_exactly_as_ours_are(session, out):
    def reverse(lens):
        assert lens.composite.shape == lens.reflection.shape == (len(lens.time), *lens.glass.shape, 3)
        return lens.composite @ np.linalg.inv(lens.t_b).T

    assert process(session, out, method=reverse).outcomes[0].error is None
    theirs, ours = (polarcore.open_results(out / "a", label).patch.values for label in ("reverse", "reversal"))
    assert np.abs(theirs.astype(int) - ours).max() <= 1
    assert process(session, out, method=reverse).outcomes[0].state == "up to date"


def test_a_method_runs_again_when_it_or_its_helper_changes(session, out, method, tmp_path):
    name, levels = method("return helper.GAIN * lens.composite", head="import helper"), []
    for gain in (1.0, 1.0, 0.5):
        (tmp_path / "helper.py").write_text(f"GAIN = {gain}")
        stages = process(session, out, method=name).stages
        levels.append(
            (float(polarcore.open_results(out / "a", "mine").recovered.astype(float).mean()), "separate" in stages)
        )
    assert levels == [(levels[0][0], True), (levels[0][0], False), (pytest.approx(levels[0][0] / 2, rel=0.01), True)]


def test_settings_and_traces_reach_the_store_the_tables_and_the_plots(session, out, method):
    body = "return lens.composite - lens.scale * lens.warped, {'level': gain * np.ones(len(lens.time)) + lens.eye}"
    process(session, out, method=method(body, "gain=1, label='x'"), overrides=["gain=2.5"])
    assert polarcore.open_results(out / "a", "mine").level.values.tolist() == [[2.5, 3.5]] * 8
    assert pd.read_csv(out / "a/mine/traces.csv").level[:2].tolist() == [2.5, 3.5]
    assert polarcore.traces_dataset(out).level.sel(label="mine", eye=1).max() == 3.5
    assert '"trace": "level"' in (out / "a/report.html").read_text().replace('":"', '": "')
    assert table(out).loc["mine", ["gain", "setting_label"]].tolist() == [2.5, "x"]
    process(session, out, label="mine")
    assert not (out / "a/session.zarr/results/mine/level").exists()


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("return 1 / 0", r'mine.py", line 4, in mine\n    return 1 / 0.*ZeroDivisionError'),
        ("raise SystemExit(0)", "SystemExit"),
        ("return lens.composite[0]", "expected floats of shape"),
        ("pass", "returned NoneType"),
        ("return lens.composite * np.nan", "NaN or infinity"),
        ("return lens.composite, {'flicker': lens.time}", "one of polarcore's names"),
    ],
)
def test_a_broken_method_fails_its_own_label_alone(session, out, method, body, told):
    before = contents(out / "a/reversal")
    with pytest.raises(PolarcoreError, match=f"(?s){told}") as error:
        raise PolarcoreError(process(session, out, method=method(body)).outcomes[0].error)
    assert "polarcore/" not in str(error.value)
    assert contents(out / "a/reversal") == before and (out / "a/report.html").exists()
    assert table(out).verdict["mine"] == "failed" and table(out).flicker["reversal"] > 0
    remove(out, ["mine"])
    assert table(out).index.tolist() == ["reversal"]


@pytest.mark.parametrize(
    ("name", "told"),
    [("{}/none.py:mine", "no such file"), ("{}/mine.py:other", "it has: mine"), ("no_such.module:f", "no module")],
)
def test_a_method_that_is_not_there_is_refused_at_once(method, tmp_path, name, told):
    method("pass")
    with pytest.raises(PolarcoreError, match=told):
        Options.parse(name.format(tmp_path))


def test_a_module_is_found_in_the_current_folder_with_its_halo(method, tmp_path, monkeypatch):
    method("pass", head="@polarcore.halo(2, seconds=0.2)")
    monkeypatch.chdir(tmp_path)
    found = Options.parse("mine:mine").labels["mine"].method
    assert (found.halo(30), found.halo(5)) == (6, 2)


def test_a_sweep_runs_the_method_once_for_each_of_its_own_settings(session, out, method, tmp_path):
    body = f"open({str(tmp_path / 'calls')!r}, 'a').write('.')\nassert gain < 3\nreturn gain * lens.composite"
    result = process(session, out, method=method(body, "gain=1.0"), sweeps=["gain=3,1", "eye-depth = on, off"])
    assert result.outcomes[0].error.startswith("mine-gain=3-eye_depth=on: ")
    assert Store(out / "a/session.zarr").labels() == [
        "mine-gain=1-eye_depth=off",
        "mine-gain=1-eye_depth=on",
        "reversal",
    ]
    assert (tmp_path / "calls").read_text() == "." * 4  # two failures, and each lens once


@pytest.mark.parametrize(
    ("sweeps", "told"),
    [(["crf"], "KEY=A,B"), (["crf=1,99"], "crf=99"), (["crf=1", "crf=2"], "twice"), (["crf=" + "1," * 300], "limit")],
)
def test_a_faulty_sweep_is_refused(sweeps, told):
    with pytest.raises(PolarcoreError, match=told):
        Options.parse(sweeps=sweeps)


def test_our_own_videos_added_again_score_the_same(session, out):
    add_videos(out / "a", out / "a/reversal", "again")
    scores = score_results(out, print)
    assert scores["a"]["again"] == scores["a"]["reversal"] and scores == score_against(session, out)
    rows = table(out)
    assert rows.flicker["again"] == pytest.approx(rows.flicker["reversal"], rel=0.15)
    assert rows.true_flicker["again"] == scores["a"]["again"]["flicker"]
    assert "were added" in process(session, out, label="again").outcomes[0].error


@pytest.mark.slow
def test_added_videos_are_checked_and_outlast_a_change_of_range(session, out, tmp_path):
    pictures = played(out / "a/reversal/left.mp4")[1]
    write_video(tmp_path / "net/left.mkv", pictures, codec="ffv1")
    write_video(tmp_path / "net/right.mkv", [picture[2:] for picture in pictures[1:]], codec="ffv1")
    with pytest.raises(InputError, match=r"(?s)right.mkv.*480x268.*7 frames"):
        add_videos(out / "a", tmp_path / "net", "net")
    shutil.copy(tmp_path / "net/left.mkv", tmp_path / "net/right.mkv")
    add_videos(out / "a", tmp_path / "net", "net")
    append(session, "start: 0.09")
    assert "polarcore add" in process(session, out).outcomes[0].warnings[-1]
    assert len(played(out / "a/net/left.mp4")[1]) == 8
    add_videos(out / "a", tmp_path / "net", "net")
    assert np.abs(np.array(played(out / "a/net/left.mp4")[1], int) - pictures[3:]).mean() < 1.5


def test_removing_a_label_frees_all_of_it_and_nothing_else(session, out):
    before = set(contents(out / "a"))
    process(session, out, label="b", stereo="anaglyph")
    (out / "a/b/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="there is: b, reversal"):
        remove(out, ["c"])
    remove(out / "a", ["b"])
    assert {str(path) for path in set(contents(out / "a")) ^ before} == {"b/notes.txt"}
    assert process(session, out).outcomes[0].state == "up to date"


def test_layers_map_to_the_pixels_that_they_came_from(session, out):
    layers, results = polarcore.open_layers(out / "a", frame=3), polarcore.open_results(out / "a")
    assert results.outline.where(results.strength > 0).dims == results.outline.dims
    for eye in (0, 1):
        view, own = results.attrs["see_through"].index(eye), layers.sel(eye=eye)
        x, y = own.pixel[view].values[own.glass.values].round().astype(int).T
        seen = played(session / ("left.mp4", "right.mp4")[view])[1][3][y, x, 1] / 255
        assert np.corrcoef(seen**2.2, own.composite.values[own.glass.values][:, 1])[0, 1] > 0.97
    assert len(polarcore.layers_figure(out / "a", frame=3).axes) == 8
    with pytest.raises(InputError, match="0 to 7"):
        polarcore.open_layers(out / "a", frame=8)
