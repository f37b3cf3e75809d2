"""Resume, reuse and refusals, on real stages with no cluster."""

import errno
import os
import shutil

import pytest
import rigs
from runs import append, assert_same_results, contents, named_copy, process

from polarcore.engine.engine import run_inline
from polarcore.errors import InputError
from polarcore.runs.batch import Batch
from polarcore.runs.options import Options
from polarcore.runs.progress import Progress
from polarcore.session.batch import Entry
from polarcore.store.lock import locked
from polarcore.store.status import read_status
from polarcore.store.store import Store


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


def test_another_label_shares_all_that_is_alike(session, out):
    result = process(session, out, label="b", overrides=["eye_depth=false"])
    assert result.stages == {"composite", "measure", "export", "report"}
    assert Store(out / "a/session.zarr").labels() == ["b", "reversal"]
    assert process(session, out).outcomes[0].state == "up to date"


@pytest.mark.slow
def test_new_footage_withdraws_other_labels_until_they_are_run_again(session, out):
    (out / "a/reversal/notes.txt").write_text("mine")
    named_copy(session, seed=5)
    (outcome,) = process(session, out, label="b").outcomes
    assert "'reversal'" in outcome.warnings[-1]
    assert Store(out / "a/session.zarr").labels() == ["b"]
    assert [path.name for path in (out / "a/reversal").iterdir()] == ["notes.txt"]
    assert process(session, out).stages == {"export", "report"}  # The rest is the same as b's.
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
        if step == "separate":
            raise OSError(errno.ENOSPC, "No space left on device")
        run_inline(step, calls)

    append(session, "end: 0.2")
    assert "the disk is full" in process(session, out, execute=fill_up).outcomes[0].error
    assert Store(out / "a/session.zarr").labels() == []
    assert not list(out.glob("a/reversal/*")) and not (out / "a/report.html").exists()
    assert process(session, out).stages.isdisjoint({"survey", "ingest", "track", "pair", "estimate"})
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
