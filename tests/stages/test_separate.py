import shutil
from dataclasses import replace

import numpy as np
import pytest
import rigs
from ruamel.yaml import YAML

from polarcore.media.finish import paste
from polarcore.media.pixels import to_output_planes
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.simulate.score import score
from polarcore.stages import composite, estimate, track
from polarcore.store import layout
from polarcore.store.layers import frame_layers
from polarcore.store.patches import read_patches


def processed(session, out, last="export", **options):
    job = open_job(session, out, **options)
    run_stages(job, STAGES[: STAGES.index(last) + 1])
    return job


def test_a_capture_without_glare_is_not_harmed(tmp_path):
    session = rigs.session(glare=0)
    jobs = [processed(session, tmp_path, method=method) for method in ("temporal", "reversal")]
    ours, reversal = (score(session, job.folder / job.label) for job in jobs)
    assert ours["eye"] >= reversal["eye"] > 25


def test_the_stored_layers_add_up_to_the_composite(tmp_path):
    store = processed(rigs.session(), tmp_path, "composite").store
    layers, t_b = frame_layers(store, "temporal", 10, 0), np.array(store.attrs(layout.result("temporal"))["t_b"][0])
    sure = (layers["confidence"] > 0.8) & ~layers["unobserved"]
    glare = (layers["composite"] - layers["eye"] @ t_b.T)[sure]
    assert sure.sum() > 500
    assert np.median(np.abs(glare - (layers["scale"] * layers["warped"])[sure])) < 0.15 * glare.mean()


@pytest.mark.slow
def test_a_correction_redoes_only_the_blocks_near_it(tmp_path, monkeypatch):
    monkeypatch.setattr(estimate, "STRETCHES", 1)
    monkeypatch.setattr(track, "BLOCK_FRAMES", layout.BLOCK)
    session = rigs.session_copy(tmp_path / "long", frames=280)
    assert processed(session, tmp_path / "out", "separate").blocks_run["separate"] == 3
    keys = YAML(typ="safe").load(session / "session.yaml")
    drawn = rigs.truth(frames=280)["outlines"][5, 0] + [1.0, 0]
    YAML().dump(
        keys | {"corrections": [{"view": "left", "frame": 5, "lenses": drawn.tolist()}]}, session / "session.yaml"
    )
    again = processed(session, tmp_path / "out", "separate").blocks_run
    assert again["track"] == 1
    assert 1 <= again["separate"] <= 2


def test_dropping_the_surround_changes_neither_a_patch_nor_what_is_pasted(tmp_path, monkeypatch):
    job = processed(rigs.session(frames=8), tmp_path, "composite", method="reversal")
    stored, filled = job.store.read(layout.result(job.label), "patch"), read_patches(job.store, job.label)
    monkeypatch.setattr(composite, "drop_surround", lambda patches: None)
    shutil.rmtree(job.scratch / "marks/composite")
    replace(job).run("composite")
    whole = job.store.read(layout.result(job.label), "patch")
    assert np.array_equal(filled, whole) and (stored == 0).mean() > 0.5
    pasted = [to_output_planes(whole[0, 0, ..., :3]) for _ in range(2)]
    for planes, patch in zip(pasted, (stored, whole), strict=True):
        paste(planes, patch[3, 1], (0, 0))
    assert all(map(np.array_equal, *pasted))
