from contextlib import ExitStack

import cv2
import numpy as np
import pytest
import rigs
import runs
from fastapi.testclient import TestClient

from polarcore.annotate.server import create_app
from polarcore.errors import InputError
from polarcore.runs import pipeline
from polarcore.store import layout


@pytest.fixture
def client_for():
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(TestClient(create_app(folder), base_url="http://127.0.0.1"))


def tracked(client):
    return runs.wait_for(lambda: not (session := client.get("/session").json())["tracking"] and session)


def true_change(view, frame, shift=0):
    return {"view": view, "frame": frame, "lenses": (rigs.truth()["outlines"][frame, view] + shift).tolist()}


@pytest.fixture
def folder(tmp_path):
    return rigs.session_copy(tmp_path / "take")


def test_frames_and_outlines_come_in_any_order(client_for, folder):
    client, clip = client_for(folder), rigs.clip()
    for frame in (20, 3, 4, 23, 0):
        picture = client.get(f"/views/1/frames/{frame}").content
        image = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert np.square(clip.images[:, 1] - image.astype(np.float32)).mean((1, 2, 3)).argmin() == frame
        outlines = np.array(client.get(f"/views/1/frames/{frame}/outlines").json()["lenses"])
        assert np.abs(outlines.mean(1) - clip.outlines[frame, 1].mean(1)).max() < 1.5
    assert {client.get(f"/views/{place}").status_code for place in ("2/frames/0", "0/frames/24", "0/frames/-1")} == {
        404
    }


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"shift": 400}, 409, "Left view, frame 3: the outline's point"),
        ({"frame": 24}, 409, "frame 24: left.mp4 has only 24 frames"),
        ({"lenses": [[[1, 1]] * 4] * 2}, 409, "Left view, frame 3: the outline encloses"),
    ],
)
def test_outlines_that_do_not_fit_are_refused(client_for, folder, change, status, cause):
    before = (folder / "session.yaml").read_bytes()
    sent = true_change(0, 3, **change) if "shift" in change else true_change(0, 3) | change
    response = client_for(folder).patch("/session", json=[sent])
    assert (response.status_code, cause in response.text) == (status, True)
    assert (folder / "session.yaml").read_bytes() == before


@pytest.mark.parametrize("header", [{"Origin": "http://example.invalid"}, {"Host": "example.invalid"}])
def test_other_sites_cannot_save(client_for, folder, header):
    assert client_for(folder).patch("/session", json=[true_change(0, 3)], headers=header).is_client_error
    assert "corrections" not in (folder / "session.yaml").read_text()


def test_an_edit_made_meanwhile_survives_a_save(client_for, folder):
    client = client_for(folder)
    with (folder / "session.yaml").open("a") as file:
        file.write("name: renamed\n")
    assert client.patch("/session", json=[true_change(0, 3)]).json()["name"] == "renamed"


def test_outlines_are_not_saved_for_other_footage(client_for, folder):
    client = client_for(folder)
    (folder / "session.yaml").write_text("left: right.mp4\nright: left.mp4\n")
    assert "no longer the one on this page" in client.patch("/session", json=[true_change(0, 3)]).text


def test_the_outlines_shown_are_those_that_a_run_uses(client_for, folder, tmp_path):
    client = client_for(folder)
    client.patch("/session", json=[true_change(1, 9, 1)])
    pipeline.run_stages(job := pipeline.open_job(folder, tmp_path / "out"), ["survey", "ingest", "track"])
    tracked(client)
    shown = [client.get(f"/views/1/frames/{frame}/outlines").json()["lenses"] for frame in range(24)]
    assert np.array(shown) == pytest.approx(job.store.read(layout.track(1), "outline"), abs=0.06)


@pytest.mark.slow
def test_outlines_outside_the_frame_can_be_put_right(client_for, folder):
    wrong, right = true_change(0, 0, 400)["lenses"], true_change(1, 0)["lenses"]
    (folder / "session.yaml").write_text(f"lenses:\n  left: {wrong}\n  right: {right}\n")
    client = client_for(folder)
    assert "outside" in client.get("/session").json()["problems"][0]
    assert client.patch("/session", json=[true_change(0, 0) | {"replaces": wrong}]).json()["tracking"]
    saved = tracked(client)
    assert (saved["found"], saved["problems"]) == (True, [])


def test_footage_that_cannot_be_shown_is_refused_at_once(folder):
    (folder / "right.mp4").write_bytes(b"")
    with pytest.raises(InputError, match=r"right\.mp4"):
        create_app(folder)


@pytest.mark.slow
def test_rough_outlines_are_enough_for_a_rim_that_hardly_shows(client_for, tmp_path):
    faint = {"rim_width": 0.5, "skin": 1, "exposure": 0.3, "noise": 4, "markers": False, "outlines": False, "frames": 4}
    client, truth = client_for(rigs.session_copy(tmp_path / "take", **faint)), rigs.truth(**faint)["outlines"]
    changes = [{"view": view, "frame": 2, "lenses": truth[2, view, :, ::2].round().tolist()} for view in (0, 1)]
    client.patch("/session", json=changes)
    assert tracked(client)["found"]
    outlines = np.array(client.get("/views/0/frames/2/outlines").json()["lenses"])
    assert np.abs(outlines.mean(1) - truth[2, 0].mean(1)).max() < 2


def test_a_folder_of_sessions_is_answered_with_one_of_them(tmp_path):
    for name in ("anna", "ben"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "session.yaml").touch()
    with pytest.raises(InputError, match=r"holds 2 sessions.*anna"):
        create_app(tmp_path)
