"""Measuring and reporting on what the pipeline really leaves."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rigs
from typer.testing import CliRunner

from polarcore.analysis.events import find_events
from polarcore.analysis.paper_figures import comparison_figure
from polarcore.analysis.summary import summarise
from polarcore.analysis.traces import read_traces
from polarcore.errors import PolarcoreError
from polarcore.flows.cli import app
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.runs.remake import remake_reports
from polarcore.stages import measure
from polarcore.store import layout
from polarcore.store.store import Store

CLEAN = {"frames": 80, "glare": 0, "events": (("blink", 20, 23), ("blink", 62, 66), ("saccade", 40))}


@pytest.fixture(scope="module")
def processed(tmp_path_factory):
    job = open_job(rigs.session(**CLEAN), tmp_path_factory.mktemp("out"))
    run_stages(job)
    return job.folder.parent


@pytest.fixture
def job(processed, tmp_path):
    return open_job(rigs.session(**CLEAN), shutil.copytree(processed, tmp_path / "moved"))


def test_a_clean_clip_with_blinks_raises_no_event(job):
    table = pd.read_csv(job.folder / "temporal" / "traces.csv")
    assert len(table) == 160
    assert table.flicker[2:].notna().all()
    assert table.eye_confidence.between(0.5, 1).all()
    assert table.lens_change[table.frame == 20].min() > 3 * table.flicker.max()
    assert pd.read_csv(job.folder / "temporal" / "events.csv").empty


def test_a_clip_with_no_glare_has_no_reflection_left_and_is_good(job):
    summary = summarise(read_traces(job.store, job.label))
    assert summary.residual_reflection < 0.2
    assert summary.verdict == "good"


def test_flicker_does_not_change_at_the_edges_of_blocks(job, monkeypatch):
    whole, written = read_traces(job.store, job.label).values["flicker"], {}
    monkeypatch.setattr(Store, "write", lambda store, group, start, **traces: written.update(traces))
    measure.measure_block(job.store, job.label, 64, 80, 30)
    # Each block lays out its grid from its own first outline, hence the tolerance.
    np.testing.assert_allclose(written["flicker"], whole[64:], atol=0.3)


def test_an_outline_that_jumps_for_a_frame_is_found_and_blamed(job):
    outlines = job.store.read(layout.track(1), "outline")
    outlines[50, ..., 0] += 3
    shutil.rmtree(job.scratch)  # or its blocks would be copied
    job.store.write(layout.track(1), 0, outline=outlines)
    run_stages(replace(job, label="jumped"), STAGES[STAGES.index("separate") : STAGES.index("export")])
    assert {(event.onset, event.cause) for event in find_events(read_traces(job.store, "jumped"))} == {(50, "tracking")}


def test_a_fade_is_not_flicker(job):
    group = layout.result(job.label)
    patch, strength = job.store.read(group, "patch"), job.store.read(group, "strength")
    patch[30, ..., :3] //= 2
    strength[30] = 0.5
    job.store.write(group, 0, patch=patch, strength=strength)
    measure.measure_block(job.store, job.label, 0, 80, 30)
    flicker = read_traces(job.store, job.label).values["flicker"]
    assert np.flatnonzero(np.isnan(flicker).any(1)).tolist() == [0, 30, 31]


def test_the_command_remakes_everything_with_scores_and_figures(job):
    page = job.folder / "report.html"
    assert "To score every result" in page.read_text()
    shutil.rmtree(job.folder / "report_files")
    page.unlink()

    result = CliRunner().invoke(app, ["report", str(job.folder.parent), "--figures", "svg"])
    assert result.exit_code == 0, result.exception
    assert "To score every result" not in page.read_text()
    assert ">seam</th>" in page.read_text()
    assert pd.read_csv(job.folder.parent / "index.csv").frames.tolist() == [80]
    assert "(b) reversal" in (job.folder / "report_files" / "figures" / "comparison.svg").read_text()

    run_stages(job, ["report"])
    assert not job.blocks_run
    page.unlink()
    run_stages(job, ["report"])
    assert ">seam</th>" in page.read_text()


def test_a_damaged_session_does_not_stop_the_others(job):
    damaged = shutil.copytree(job.folder, job.folder.with_name("damaged"))
    shutil.rmtree(damaged / "session.zarr" / layout.measures(job.label))
    (job.folder / "report.html").unlink()
    shutil.rmtree(damaged / ".work")
    with pytest.raises(PolarcoreError, match=r"damaged.*flicker: .* is missing"):
        remake_reports(job.folder.parent)
    assert (job.folder / "report.html").exists()


def test_the_comparison_shows_chosen_labels_and_the_truth(job):
    figure = comparison_figure(job.folder, labels=["temporal"], truth=True)
    assert [axes.get_xlabel() for axes in figure.axes[1::2]] == ["(a) source", "(b) temporal", "(c) truth"]
    source, result, truth = (axes.images[0].get_array().astype(float) for axes in figure.axes[::2])
    known = truth.any(-1)
    assert np.abs(result - truth)[known].mean() < 5 < np.abs(source - truth)[known].mean()
    with pytest.raises(PolarcoreError, match="choose from reversal, temporal"):
        comparison_figure(job.folder, labels=["temporl"])


def test_a_frame_past_the_end_is_refused(job):
    with pytest.raises(PolarcoreError, match="no frame 80"):
        comparison_figure(job.folder, frame=80)
