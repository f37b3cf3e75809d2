"""Ways in which a run could lose the user's data, or keep a result that is no longer right."""

import json
import os
import shutil

import numpy as np
import pytest
from runs import append, assert_same_results, contents, decoded, named_copy, process

import polarcore
from polarcore.engine import code
from polarcore.engine.engine import run_inline
from polarcore.errors import InputError, PolarcoreError
from polarcore.runs.removing import remove
from polarcore.stages import ingest
from polarcore.store.store import Store


def delete_footage(session):
    for video in session.glob("*.mp4"):
        video.unlink()


def edit(session, old, new):
    text = (session / "session.yaml").read_text()
    assert old in text
    (session / "session.yaml").write_text(text.replace(old, new))


def zero(path):
    """As after a power cut: the size and the date stay."""
    status = path.stat()
    path.write_bytes(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.fixture
def kept(session, out):
    """What `session.kept` holds, once the frames have been kept."""
    assert process(session, out, keep_frames=True).stages == {"keep", "report"}
    return contents(out / "a/session.kept")


@pytest.mark.slow
def test_kept_frames_alone_give_the_same_results(session, out, kept, first):
    delete_footage(session)
    assert process(session, out).outcomes[0].state == "up to date"
    for name in ("session.zarr", ".work"):
        shutil.rmtree(out / "a" / name)
    assert process(session, out).outcomes[0].error is None
    assert (out / "a/reversal/left.mp4").read_bytes() == (first / "out/a/reversal/left.mp4").read_bytes()
    assert contents(out / "a/session.kept") == kept


def test_every_frame_is_kept_and_stays_so_whatever_the_range(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "PAIRING_MARGIN", 0)
    append(session := named_copy(tmp_path / "session"), "end: 0.15")
    process(session, tmp_path / "out", keep_frames=True)
    kept, source = contents(tmp_path / "out/a/session.kept"), decoded(session / "left.mp4")
    delete_footage(session)
    edit(session, "end: 0.15", "start: 0.15")
    assert process(session, tmp_path / "out").outcomes[0].error is None
    assert contents(tmp_path / "out/a/session.kept") == kept
    luma = Store(tmp_path / "out/a/session.kept/frames.zarr").read("left", "plane_0")
    np.testing.assert_array_equal(luma, source[:, : luma.shape[1]])


@pytest.mark.parametrize("sides", ["left right", "left"])
def test_another_take_does_not_replace_kept_frames(session, out, kept, tmp_path, sides):
    other, before = named_copy(tmp_path / "other", seed=5), contents(out / "a/session.zarr")
    delete_footage(session)
    for side in sides.split():
        shutil.copy(other / f"{side}.mp4", session)
    assert "only copy" in process(session, out).outcomes[0].error
    assert (contents(out / "a/session.kept"), contents(out / "a/session.zarr")) == (kept, before)


@pytest.mark.slow
def test_swapped_names_are_followed_with_only_kept_frames(tmp_path):
    session = named_copy(tmp_path / "session", outlines=False)
    process(session, tmp_path / "out", keep_frames=True)
    edit(session, "left.mp4", "?"), edit(session, "right.mp4", "left.mp4"), edit(session, "?", "right.mp4")
    assert process(session, tmp_path / "fresh").outcomes[0].error is None
    delete_footage(session)
    assert process(session, tmp_path / "out").outcomes[0].state == "processed"
    for name in ("left.mp4", "right.mp4"):
        assert (tmp_path / "out/a/reversal" / name).read_bytes() == (tmp_path / "fresh/a/reversal" / name).read_bytes()


def test_a_lost_file_of_kept_frames_is_remade_from_the_source_or_else_called_lost(session, out, kept):
    zero(file := next((out / "a/session.kept/frames.zarr/right/plane_1").glob("c.*")))
    (out / "a/session.kept/left.json").write_bytes(b"")
    assert process(session, out).stages == {"keep"}
    assert contents(out / "a/session.kept") == kept
    file.unlink()
    delete_footage(session)
    error = process(session, out).outcomes[0].error
    assert str(file) in error and "from a backup" in error and "again" not in error


def test_kept_frames_go_only_by_command_and_never_as_the_only_copy(session, out, kept, tmp_path):
    (session / "left.mp4").rename(tmp_path / "left.mp4")
    with pytest.raises(PolarcoreError, match="only copy"):
        remove(out, [], kept_frames=True)
    assert contents(out / "a/session.kept") == kept
    (tmp_path / "left.mp4").rename(session / "left.mp4")
    remove(out, [], kept_frames=True)
    assert not (out / "a/session.kept").exists()
    assert process(session, out).stages <= {"report"}
    assert not (out / "a/session.kept").exists()


@pytest.mark.parametrize(
    "name", ["index.html", "results.csv", "a/report.html", "a/status.json", "a/reversal/left.mp4", "a/session.zarr/x"]
)
def test_a_file_of_the_user_s_is_never_replaced(session, tmp_path, name):
    (theirs := tmp_path / "out" / name).parent.mkdir(parents=True)
    theirs.write_text("mine")
    try:
        error = process(session, tmp_path / "out").outcomes[0].error
    except InputError as refusal:
        error = str(refusal)
    assert "did not write this" in error and name.removesuffix("/x") in error
    assert theirs.read_text() == "mine"


def test_a_file_of_ours_that_was_edited_is_set_aside(session, out):
    (out / "a/reversal/traces.csv").write_text("my notes")
    (out / "index.csv").write_text("my table")
    assert "moved to" in process(session, out).outcomes[0].warnings[-1]
    assert (out / "a/set-aside/reversal/traces.csv").read_text() == "my notes"
    assert (out / "set-aside/index.csv").read_text() == "my table"
    assert (out / "a/reversal/traces.csv").read_text().startswith("frame,")


@pytest.mark.parametrize(
    "step", [*(pytest.param(step, marks=pytest.mark.slow) for step in ("ingest", "export")), "export.parts"]
)
def test_a_source_that_changes_during_a_run_leaves_no_result(session, first, tmp_path, step):
    original, other = (session / "left.mp4").read_bytes(), named_copy(tmp_path / "other", seed=5) / "left.mp4"

    def replace_source(name, calls):
        if name == step:
            shutil.copy(other, session)
        run_inline(name, calls)

    assert "left.mp4: it changed" in process(session, tmp_path / "out", execute=replace_source).outcomes[0].error
    assert not list(tmp_path.glob("out/a/reversal/left.mp4")) and not Store(tmp_path / "out/a/session.zarr").labels()
    (session / "left.mp4").write_bytes(original)
    assert process(session, tmp_path / "out").outcomes[0].state == "processed"
    assert_same_results(tmp_path / "out/a", first / "out/a", "reversal")


def test_a_new_calibration_withdraws_every_label(session, out):
    lines = (session / "session.yaml").read_text().partition("calibration:")[0]
    (session / "session.yaml").write_text(f"{lines}\nname: a\ncalibration: {{t_g: {(0.6 * np.eye(3)).tolist()}}}\n")
    assert "'reversal'" in process(session, out, label="b").outcomes[0].warnings[-1]
    assert Store(out / "a/session.zarr").labels() == ["b"] and not (out / "a/reversal").exists()


def test_a_3d_video_lasts_as_long_as_it_is_right(session, out):
    process(session, out, stereo="anaglyph")
    assert process(session, out).outcomes[0].state == "up to date" and (out / "a/reversal/anaglyph.mp4").exists()
    process(session, out, overrides=["rim_mixture=false"])
    assert not (out / "a/reversal/anaglyph.mp4").exists()


@pytest.mark.slow
def test_an_earlier_range_leaves_no_trace(session, first, tmp_path):
    append(session, "start: 0.1")
    process(session, tmp_path / "out")
    edit(session, "start: 0.1", "")
    process(session, tmp_path / "out")
    assert_same_results(tmp_path / "out/a", first / "out/a", "reversal")


@pytest.mark.parametrize(
    ("pattern", "damage", "stages"),
    [
        ("session.zarr/left/plane_0/c.*", zero, {"ingest"}),
        ("session.zarr/results/reversal/patch/c.*", zero, {"composite"}),
        ("session.zarr/pairs/time/zarr.json", zero, {"pair"}),
        ("reversal/left.mp4", zero, {"export"}),
        ("report.html", lambda path: os.truncate(path, 5000), {"report"}),
        ("session.zarr/zarr.json", lambda path: path.write_bytes(b""), set()),
        ("session.zarr/results/reversal/zarr.json", zero, set()),
    ],
)
def test_damage_is_found_and_costs_only_itself(session, out, first, pattern, damage, stages):
    damage(path := next((out / "a").glob(pattern)))
    result = process(session, out)
    assert result.outcomes[0].state == "processed" and stages <= result.stages <= {*stages, "report"}
    assert path.read_bytes().strip(b"\0") and (out / "a/report.html").read_text().rstrip().endswith("</html>")
    assert_same_results(out / "a", first / "out/a", "reversal")


def test_a_label_whose_videos_were_replaced_is_left_out(session, out):
    shutil.copy(session / "left.mp4", out / "a/reversal")
    assert "polarcore add" in process(session, out, label="b").outcomes[0].warnings[-1]
    assert Store(out / "a/session.zarr").labels() == ["b"]
    assert (out / "a/reversal/left.mp4").read_bytes() == (session / "left.mp4").read_bytes()


@pytest.mark.slow
def test_data_is_on_the_disk_before_its_mark(session, tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    process(session, tmp_path / "out")
    last = {inode: order for order, inode in enumerate(synced)}
    marks = [path for path in tmp_path.glob("out/a/.work/**/marks/*/*.json") if ".parts" not in str(path)]
    assert len(marks) > 15
    for path in marks:
        mark = json.loads(path.read_bytes())
        for name in (*mark["files"], *mark["delivered"]):
            inode = (tmp_path / "out/a" / name).stat().st_ino
            assert synced.index(inode) < last[path.stat().st_ino], name


def test_every_file_of_the_store_is_some_block_s(first):
    marks = (json.loads(path.read_bytes()) for path in first.glob("out/a/.work/**/marks/*/*.json"))
    declared = {first / "out/a" / name for mark in marks for name in mark["files"]}
    assert set(first.glob("out/a/session.zarr/**/c.*")) - declared == set()


@pytest.mark.parametrize(
    ("module", "first_stage"),
    [("methods/reversal.py", "separate"), ("glasses/composite.py", "composite"), ("methods/paper/em.py", None)],
)
def test_changed_code_reruns_what_uses_it(session, out, monkeypatch, module, first_stage):
    read = code._read
    monkeypatch.setattr(code, "_read", lambda file: (read(file)[0] + b"!" * file.match(module), read(file)[1]))
    stages = process(session, out).stages
    code.own_code.cache_clear()
    assert (
        next((stage for stage in ("ingest", "estimate", "separate", "composite") if stage in stages), None)
        == first_stage
    )


@pytest.mark.parametrize("url", ["memory://lab/results", "s3://bucket/x", "simplecache::gs://bucket"])
def test_a_url_is_refused_by_name(session, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PolarcoreError, match=f"{url.partition('//')[0]}// is a URL"):
        polarcore.process(session, url)
    assert not list(tmp_path.glob("*:*"))
