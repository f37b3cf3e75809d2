"""Resume, reuse and refusals, on real stages with no cluster."""

import errno
import os
import shutil
from collections import namedtuple

import pytest
import rigs
from runs import assert_same_results

from polarcore.errors import InputError
from polarcore.session.batch import Entry
from polarcore.stages import ingest
from polarcore.stages.batch import Batch
from polarcore.stages.job import run_inline, stage_of
from polarcore.stages.options import Options
from polarcore.stages.pipeline import open_job, run_stage, run_stages
from polarcore.stages.progress import Progress
from polarcore.store.lock import locked
from polarcore.store.status import read_status
from polarcore.store.store import Store

Result = namedtuple("Result", "outcomes stages")


def process(sessions, out, *, execute=run_inline, method="reversal", **options):
    """The outcomes, and the stages in which blocks ran."""
    entries = [Entry(path) for path in (sessions if isinstance(sessions, list) else [sessions])]
    with Batch(entries, out, Options.parse(method, **options), Progress(quiet=True)) as batch:
        outcomes = batch.outcomes + [run.finish(execute, run_stage) for run in batch.pending]
    return Result(outcomes, {stage_of(step) for run in batch.pending for step in run.job.blocks_run})


def named_copy(folder, name="a", **options):
    session = rigs.session_copy(folder, frames=8, **options)
    lines = [line for line in (session / "session.yaml").read_text().splitlines() if not line.startswith("name:")]
    (session / "session.yaml").write_text("\n".join([*lines, f"name: {name}", ""]))
    return session


def append(session, line):
    with (session / "session.yaml").open("a") as file:
        file.write(f"{line}\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    assert process(named_copy(root / "session"), root / "out").outcomes[0].error is None
    return root


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first / "out", tmp_path / "out")


@pytest.fixture
def session(first, tmp_path):
    """The processed session, to be changed in place and put back afterwards."""
    shutil.copytree(first / "session", tmp_path / "backup")
    yield first / "session"
    shutil.rmtree(first / "session", ignore_errors=True)
    shutil.copytree(tmp_path / "backup", first / "session")


def test_a_moved_output_folder_is_up_to_date(session, out):
    assert process(session, out).outcomes[0].state == "up to date"
    provenance = Store(out / "a/session.zarr").attrs("results/reversal")["provenance"]
    assert provenance["stages"]["export"]["cpu_seconds"] > 0 and "numpy" in provenance["versions"]


def test_a_moved_session_keeps_its_results(session, out, tmp_path):
    assert process(shutil.move(session, tmp_path / "moved"), out).stages <= {"report"}


def test_a_lost_chunk_is_remade_and_nothing_else(session, out, first):
    next((out / "a/session.zarr/left/plane_0").glob("c.0*")).unlink()
    assert process(session, out).stages == {"ingest"}
    assert_same_results(out / "a", first / "out/a", "reversal")


def test_an_encoder_setting_redoes_only_the_videos(session, out):
    assert process(session, out, overrides=["crf=30"]).stages == {"export", "report"}
    assert '<td>crf</td><td class="fact">30</td>' in (out / "a/report.html").read_text()
    assert process(session, out, overrides=["crf=30"]).outcomes[0].state == "up to date"


def test_another_label_shares_the_tracking(session, out):
    assert process(session, out, label="b").stages == {"estimate", "enhance", "measure", "export", "report"}
    assert Store(out / "a/session.zarr").labels() == ["b", "reversal"]
    assert process(session, out).outcomes[0].state == "up to date"


@pytest.mark.slow
def test_new_footage_withdraws_other_labels_until_they_are_run_again(session, out):
    (out / "a/reversal/notes.txt").write_text("mine")
    named_copy(session, seed=5)
    (outcome,) = process(session, out, label="b").outcomes
    assert "'reversal'" in outcome.warnings[-1]
    assert Store(out / "a/session.zarr").labels(unfinished=True) == ["b"]
    assert [path.name for path in (out / "a/reversal").iterdir()] == ["notes.txt"]
    assert "enhance" in process(session, out).stages
    assert Store(out / "a/session.zarr").labels() == ["b", "reversal"]


def test_a_half_copied_source_costs_no_finished_work(session, out):
    whole = (session / "left.mp4").read_bytes()
    (session / "left.mp4").write_bytes(whole[:2000])
    assert "left.mp4" in process(session, out).outcomes[0].error
    assert read_status(out / "a").state == "failed"
    (session / "left.mp4").write_bytes(whole)
    assert process(session, out).stages == set()
    assert read_status(out / "a").state == "finished"


@pytest.mark.slow
def test_a_full_disk_leaves_nothing_that_looks_finished_and_a_rerun_recovers(session, out):
    def fill_up(step, calls):
        if step == "enhance":
            raise OSError(errno.ENOSPC, "No space left on device")
        run_inline(step, calls)

    append(session, "end: 0.2")
    assert "the disk is full" in process(session, out, execute=fill_up).outcomes[0].error
    assert Store(out / "a/session.zarr").labels() == []
    assert not list(out.glob("a/reversal/*")) and not (out / "a/report.html").exists()
    assert process(session, out).stages.isdisjoint({"survey", "ingest", "track", "pair"})
    assert (out / "a/reversal/left.mp4").exists()


def test_disk_space_is_checked_first(session, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    result = process(session, tmp_path / "out")
    assert "not enough disk space" in result.outcomes[0].error and not result.stages


def test_a_second_run_is_refused_and_changes_nothing(session, out):
    with locked(out / "a"):
        before = contents(out / "a")
        assert "another polarcore run" in process(session, out, label="b").outcomes[0].error
        assert contents(out / "a") == before


def test_a_newer_store_is_refused_untouched(session, out):
    Store(out / "a/session.zarr").set_attrs(format_version=99)
    before = contents(out / "a")
    assert "version 99" in process(session, out).outcomes[0].error
    assert contents(out / "a") == before
    assert "version 99" in (out / "index.html").read_text()


@pytest.mark.parametrize("together", [True, False])
def test_two_sessions_with_one_name_do_not_overwrite_each_other(session, out, tmp_path, together):
    other, before = named_copy(tmp_path / "other", seed=5), contents(out / "a")
    refused = process([other, session] if together else other, out).outcomes[0]
    assert "is taken" in refused.error
    assert contents(out / "a") == before
    assert "is taken" in (out / "index.html").read_text()


def test_a_mended_session_leaves_no_failure_behind(session, out, tmp_path):
    other = named_copy(tmp_path / "other", name="b")
    append(other, "oops: 1")
    process(other, out)
    assert read_status(out / "other").state == "failed"
    named_copy(other, name="b")
    with Batch([Entry(other)], out, Options.parse(), Progress(quiet=True)):
        assert not (out / "other").exists()
    assert read_status(out / "b").state == "interrupted"


def test_results_never_go_into_the_footage_folder(tmp_path):
    session = named_copy(tmp_path / "a")
    before = contents(session)
    assert "another --out" in process(session, tmp_path).outcomes[0].error
    assert contents(session) == before


@pytest.mark.slow
def test_kept_frames_stand_in_for_a_deleted_source(tmp_path):
    session = named_copy(tmp_path / "session")
    process(session, tmp_path / "out", keep_frames=True)
    for view in ("left", "right"):
        (session / f"{view}.mp4").unlink()
    result = process(session, tmp_path / "out", label="b")
    assert result.outcomes[0].error is None and "ingest" not in result.stages
    assert (tmp_path / "out/a/b/left.mp4").read_bytes() == (tmp_path / "out/a/reversal/left.mp4").read_bytes()


def test_a_narrower_range_leaves_kept_frames_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "PAIRING_MARGIN", 0)
    monkeypatch.setattr(ingest, "block_spans", lambda view: [(0, 64), (64, 72)])
    session = rigs.session_copy(tmp_path / "a", frames=72)
    run_stages(job := open_job(session, tmp_path / "out", keep_frames=True), ["survey", "ingest", "track", "pair"])
    before = contents(job.store.path / "left/plane_0")
    for view in ("left", "right"):
        (session / f"{view}.mp4").unlink()
    append(session, "end: 0.2")
    assert process(session, tmp_path / "out").outcomes[0].error is None
    assert contents(job.store.path / "left/plane_0") == before
    assert job.store.read("left", "decoded").all()


def test_another_take_does_not_replace_kept_frames(tmp_path):
    process(named_copy(tmp_path / "session"), tmp_path / "out", keep_frames=True)
    before = contents(tmp_path / "out/a/session.zarr")
    assert "only copy" in process(named_copy(tmp_path / "session", seed=5), tmp_path / "out").outcomes[0].error
    assert contents(tmp_path / "out/a/session.zarr") == before


def test_unfinished_results_do_not_open(out):
    import polarcore

    Store(out / "a/session.zarr").set_attrs("results/reversal", complete=False)
    with pytest.raises(InputError, match="not finished"):
        polarcore.open_results(out / "a")


def test_a_folder_whose_name_is_not_utf_8_is_processed_and_listed(tmp_path):
    session = rigs.session_copy(tmp_path / os.fsdecode("séance".encode("latin-1")), frames=8)
    assert process(session, tmp_path / "out").outcomes[0].error is None
    assert process(session, tmp_path / "out").outcomes[0].state == "up to date"
    assert 'href="./s%E9ance/report.html"' in (tmp_path / "out/index.html").read_text()


def test_only_our_own_half_written_files_are_swept_away(session, out):
    ours, theirs = out / f"a/reversal/.{'0f' * 16}.partial", out / "a/reversal/interview.mov.partial"
    for path in (ours, theirs, out / "a/status.json"):
        path.write_text("")
    process(session, out)
    assert (ours.exists(), theirs.exists()) == (False, True)


def test_a_renamed_session_fails_under_its_new_name(session, out):
    process(named_copy(session, name="b"), out)
    (session / "left.mp4").write_bytes(b"")
    process(session, out)
    assert [read_status(out / name).state for name in "ab"] == ["finished", "failed"]
