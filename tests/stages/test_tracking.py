"""Survey, ingest and track together, from files to the store."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import rigs
from outlines import edge_error

from polarcore.errors import InputError
from polarcore.glasses.rim import Rim
from polarcore.glasses.tracker import Status
from polarcore.media.pixels import crop
from polarcore.runs.pipeline import open_job, run_stages
from polarcore.session.schema import Correction, Lenses
from polarcore.stages import ingest, track
from polarcore.store import arrays, layout

STAGES = ("survey", "ingest", "track")
UNMARKED = {"markers": False, "outlines": False}


def tracked(out, **options):
    job = open_job(rigs.session(**options), out)
    run_stages(job, STAGES)
    return job


def again(job, **changes):
    """Run a job again with a changed session."""
    job = replace(job, session=job.session.model_copy(update=changes))
    run_stages(job, STAGES)
    return job


def read(job, name):
    return np.stack([job.store.read(layout.track(view), name) for view in (0, 1)], axis=1)


@pytest.mark.parametrize("options", [{}, UNMARKED], ids=["outlined", "unmarked"])
def test_outlines_lie_on_the_glass_and_each_point_stays_put(tmp_path, options):
    job, truth = tracked(tmp_path, **options), rigs.truth(**options)
    outlines = read(job, "outline")
    assert not read(job, "status").any()
    assert job.store.attrs()["survey"]["see_through"] == truth["see_through"].tolist()
    assert edge_error(outlines, truth["outlines"]) < 0.2
    # The truth's points are spaced differently, so each of ours keeps a fixed offset from its namesake.
    offsets = outlines - truth["outlines"]
    assert np.diff(offsets, axis=0).std() < 0.08
    assert (offsets[:, 0] - offsets[:, 1]).std() < 0.2


def test_the_store_holds_the_source_planes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "LARGEST_SHARD", 100_000)
    job = tracked(tmp_path)
    view, group = job.views[1], layout.source(1)
    _, height, width = job.store.shape(group, "plane_0")
    stored, origins = [job.store.read(group, name) for name in ingest.PLANES], job.store.read(group, "origin")
    for index, planes in view.frames():
        for kept, source in zip(stored, crop(planes, view.format, *origins[index], width, height), strict=True):
            assert np.array_equal(kept[index], source)
    job.store.check_chunks(group)


def test_a_correction_outside_the_window_moves_it(tmp_path):
    job, drawn = tracked(tmp_path), rigs.truth()["outlines"][9, 1] + (0, 90)
    job = again(job, corrections=[Correction(view=1, frame=9, lenses=drawn.tolist())])
    assert edge_error(read(job, "outline")[9, 1], drawn) < 0.5
    assert not read(job, "status")[[9, -1], 1].any()
    assert not again(job).blocks_run


@pytest.mark.parametrize("event", ["hand", "leave", pytest.param("turn", marks=pytest.mark.slow)])
def test_lenses_are_flagged_while_hidden_and_found_again(tmp_path, event):
    options = {"frames": 48, "events": ((event, 6, 38),), **UNMARKED}
    job, truth = tracked(tmp_path, **options), rigs.truth(**options)
    status = read(job, "status")
    assert (~truth["visible"]).sum() > 40
    assert (status[~truth["visible"]] != Status.USABLE).all()
    assert not status[:5].any() and not status[40:].any()
    assert edge_error(read(job, "outline")[40:], truth["outlines"][40:]) < 0.25
    assert job.store.attrs(layout.track(0))["warnings"]


@pytest.mark.slow
def test_a_wearer_who_arrives_late_is_found_though_the_views_start_apart(tmp_path):
    options = {"frames": 56, "events": (("leave", -30, 40),), "head_start": 6, **UNMARKED}
    job = tracked(tmp_path, **options)
    status = read(job, "status")
    assert (status[:15] == Status.NOT_FOUND).all() and not status[-8:].any()
    assert edge_error(read(job, "outline")[-8:], rigs.truth(**options)["outlines"][-8:]) < 0.25


def test_outlining_the_other_wearer_moves_the_tracking_to_them(tmp_path):
    job = tracked(tmp_path, frames=3, second_wearer=True, width=640, height=360)
    (survey,) = job.results("survey")
    other = np.array([Rim.from_json(survey["rim"]).outlines(np.array(one["others"][0])) for one in survey["targets"]])
    job = again(job, lenses=Lenses(left=other[0].tolist(), right=other[1].tolist()))
    assert "outlined" in job.store.attrs()["warnings"][0]
    assert np.abs(read(job, "outline")[0] - other).mean() < 1.5


def narrowed(plan, trial):
    plan |= {"window": [160, 64]} if trial else {}
    return plan


def test_the_window_grows_for_a_wearer_who_does_not_fit_it(tmp_path, monkeypatch):
    step = ingest._step
    monkeypatch.setattr(ingest, "_step", lambda job, plan, trial=False: step(job, narrowed(plan, trial), trial=trial))
    job = tracked(tmp_path)
    assert job.store.shape(layout.source(0), "plane_0")[2] > 176
    assert not read(job, "status").any()
    assert not again(job).blocks_run


@pytest.mark.slow
def test_block_edges_leave_no_step(tmp_path, monkeypatch):
    whole = read(tracked(tmp_path / "whole", frames=144), "outline")
    monkeypatch.setattr(track, "BLOCK_FRAMES", layout.BLOCK)
    job = tracked(tmp_path / "split", frames=144)
    assert job.blocks_run["track"] == 4
    assert np.abs(read(job, "outline") - whole).max() < 0.1


def test_footage_without_glasses_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="no glasses") as refusal:
        tracked(tmp_path, frames=3, glasses=False, outlines=False)
    assert refusal.value.path.name == "left.mp4"


@pytest.mark.parametrize("gop", [1, 30, 250, 3000, 10**6])
def test_ingest_blocks_own_whole_chunks_and_waste_little_decoding(gop):
    view = SimpleNamespace(timestamps=np.zeros(10_000), keyframes=np.arange(0, 10_000, gop))
    starts, stops = np.transpose(ingest.block_spans(view))
    assert starts[0] == 0 and stops[-1] == 10_000 and np.array_equal(starts[1:], stops[:-1])
    assert not (starts % layout.BLOCK).any()
    assert (starts % gop).mean() < layout.BLOCK / 2
    assert len(starts) >= min(10, 10_000 // gop)


def test_a_camera_that_started_long_before_the_other_is_read_from_its_first_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "PAIRING_MARGIN", 0.1)
    monkeypatch.setattr(ingest, "block_spans", lambda view: [(0, 128), (128, 144)])
    job = open_job(rigs.session(frames=144, head_start=-136), tmp_path)
    job.session = job.session.model_copy(update={"offset": -136 / 30})
    run_stages(job, ["survey", "ingest"])
    assert job.store.read(layout.source(1), "decoded").all()


# The second wearer's dark hair lies behind the lenses' outer ends, where the views then hardly differ.
@pytest.mark.parametrize(
    ("look", "error"), [({"rim_pattern": "tortoise"}, 0.7), pytest.param({"skin": 1}, 2, marks=pytest.mark.slow)]
)
def test_glossy_glasses_in_shade_are_flagged_under_a_hand_and_nowhere_else(tmp_path, look, error):
    options = rigs.REAL | look | {"frames": 36, "events": (("hand", 8, 28),), "outlines": False}
    job, truth = tracked(tmp_path, **options), rigs.truth(**options)
    status = read(job, "status")
    assert (~truth["visible"]).sum() > 20
    assert (status.max(axis=1)[~truth["visible"].all(axis=1)] != Status.USABLE).all()
    assert not status[:8].any() and not status[29:].any()
    assert edge_error(read(job, "outline")[29:], truth["outlines"][29:]) < error
