import shutil

import numpy as np
import pytest

from polarcore.stages.blocks import Block, make_key, spans
from polarcore.stages.job import Job
from polarcore.store import layout

FRAMES = 150


def fill(store, start, stop, value):
    if value < 0:
        raise RuntimeError("crashed")
    store.write(layout.PAIRS, start, time=np.full(stop - start, value))
    return {"span": (start, stop), "values": np.float32([value, np.nan])}


def run(folder, values=(1, 1, 1), step="pair", label="a"):
    job = Job(None, None, folder, None, label)
    job.store.create(layout.PAIRS, {"frame": FRAMES})
    blocks = [
        Block(str(span[0]), make_key(span, value), fill, (job.store, *span, value), span)
        for span, value in zip(spans(FRAMES), values, strict=True)
    ]
    job.run(step, blocks)
    return job


def test_a_rerun_skips_and_returns_the_same_results(tmp_path):
    first, second = run(tmp_path), run(tmp_path)
    assert (first.blocks_run["pair"], second.blocks_run["pair"]) == (3, 0)
    np.testing.assert_equal(first.results("pair"), second.results("pair"))
    assert second.results("pair")[2]["values"].dtype == np.float32


def test_only_a_changed_block_is_redone(tmp_path):
    run(tmp_path)
    job = run(tmp_path, (1, 2, 1))
    assert job.blocks_run["pair"] == 1
    assert job.store.read(layout.PAIRS, "time").sum() == FRAMES + 64


def test_a_crash_keeps_finished_blocks_and_clears_its_own_mark(tmp_path):
    run(tmp_path)
    with pytest.raises(RuntimeError):
        run(tmp_path, (2, -1, 1))
    assert run(tmp_path, (2, 1, 1)).blocks_run["pair"] == 1


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
def test_a_lost_or_cut_chunk_is_remade(tmp_path, damage):
    damage(run(tmp_path).store.path / "pairs/time/c.1")
    job = run(tmp_path)
    assert job.blocks_run["pair"] == 1
    assert job.store.read(layout.PAIRS, "time").sum() == FRAMES


def test_lost_attributes_are_remade(tmp_path):
    job = Job(None, None, tmp_path, None, "a")
    block = Block("all", "key", lambda: job.store.set_attrs(layout.PAIRS, offset=1))
    job.run("pair", [block])
    job.store.remove(layout.PAIRS)
    job.store.create(layout.PAIRS, {"frame": 1})
    assert not job.is_done("pair", block)


def test_marks_survive_a_move(tmp_path):
    run(tmp_path / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert not run(tmp_path / "there").blocks_run


def test_labels_share_early_stages_only(tmp_path):
    for step, expected in [("pair", 0), ("estimate.pool", 3)]:
        run(tmp_path, step=step, label="a")
        assert run(tmp_path, step=step, label="b").blocks_run[step] == expected


def test_keys_are_those_of_overlapping_blocks_also_in_a_later_job(tmp_path):
    run(tmp_path)
    job = Job(None, None, tmp_path, None, "a")
    assert job.keys("pair", 64, 128, view=1) == [make_key((64, 128), 1)]
    assert len(job.keys("pair", 63, 129)) == len(job.keys("pair")) == 3


def test_keys_tell_arrays_apart():
    zeros = np.zeros(4, np.float32)
    assert len({make_key(zeros), make_key(zeros.reshape(2, 2)), make_key(zeros.view("i4")), make_key(zeros + 1)}) == 4
