import io

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from polarcore.study import glasses_check
from polarcore.study.database import transaction
from polarcore.study.server import create_app


def people(folder):
    with transaction(folder.database) as records:
        return records.participants()


def visit(folder, index=0):
    return TestClient(create_app(folder), base_url=f"http://127.0.0.1/p/{people(folder)[index].token}")


def answer(client, step, **changes):
    body = {"ranking": "BCA", "seconds": 3.5, "viewings": 1, "video_width": 900}
    return client.post("answer", json={"number": step["number"], "video": step["video"]} | body | changes)


def depths(png):
    """Each cell's disparity, found as two eyes would: by matching the red picture to the cyan one."""
    dots = np.asarray(Image.open(io.BytesIO(png)))[:: glasses_check.DOT, :: glasses_check.DOT]
    shifts, cell = np.arange(-8, 9), glasses_check.CELL
    matches = np.array([np.roll(dots[..., 0], shift, 1) == dots[..., 1] for shift in shifts])
    centres = matches.reshape(len(shifts), 2, cell, 3, cell)[:, :, 24:-24, :, 24:-24]
    return shifts[centres.mean(axis=(2, 4)).argmax(axis=0)].ravel()


def test_an_answer_is_stored_with_its_timing_and_only_once(new_study):
    folder = new_study(modes=["2d"])
    client = visit(folder)
    practice = client.post("consent").json()
    first = answer(client, practice).json()
    assert answer(client, first).json() == answer(client, first).json() == visit(folder).get("step").json()
    assert answer(client, first, ranking="ABC").status_code == 409
    with transaction(folder.database) as records:
        stored = records.trials("P001")
    assert [trial.ranking for trial in stored] == ["BCA", "BCA", None]
    assert stored[1][5:9] == ("page", 3.5, 1, 900)


@pytest.mark.parametrize(
    "changes", [{"ranking": "AAB"}, {"viewings": 0}, {"seconds": -1}, {"number": 1}, {"number": 10**30}, {"video": "x"}]
)
def test_an_improper_answer_is_refused(new_study, answers, changes):
    folder = new_study(modes=["2d"], participants=1)
    client = visit(folder)
    assert answer(client, client.post("consent").json(), **changes).status_code in (409, 422)
    assert answers(folder) == {}


def test_no_answer_comes_before_consent_or_its_turn(new_study, answers):
    folder = new_study(modes=["2d"], participants=1)
    with transaction(folder.database) as records:
        practice, _, last = (trial._asdict() for trial in records.trials("P001"))
    client = visit(folder)
    assert answer(client, practice).status_code == 409
    client.post("consent")
    assert answer(client, last).status_code == 409
    assert answers(folder) == {}


def test_the_glasses_check_is_passed_by_seeing_depth(new_study):
    folder = new_study(modes=["3d"], participants=1)
    client = visit(folder)
    step, seen = client.post("consent").json(), []
    for choose in (np.argmin, np.argmax, np.argmin, np.argmin):
        assert step["kind"] == "glasses"
        sighting = {"tries": step["tries"], "cell": int(choose(depths(client.get("glasses.png").content))) + 1}
        step = client.post("glasses", json=sighting).json()
        client.post("glasses", json=sighting)  # a double click
        seen.append(step["seen"])
    assert seen == ["near", "far", "near", "near"]
    assert step["kind"] == "trial"
    assert glasses_check.outcome(people(folder)[0]) == "passed"


def test_someone_without_stereo_vision_goes_on_and_is_noted(new_study):
    folder = new_study(modes=["3d"], participants=1)
    client = visit(folder)
    client.post("consent")
    kinds = [client.post("glasses", json={"tries": tries, "cell": 0}).json()["kind"] for tries in range(6)]
    assert kinds == ["glasses"] * 5 + ["trial"]
    assert glasses_check.outcome(people(folder)[0]) == "failed"


def test_nothing_served_tells_the_condition_or_another_persons_answers(new_study):
    folder = new_study(["alice-01", "bob-02"], modes=["2d"], participants=2)
    other = visit(folder, 1)
    answer(other, other.post("consent").json(), ranking="CAB")
    folder.key.unlink()  # the server does without it
    client = visit(folder)
    static = [f"http://127.0.0.1/static/{name}" for name in ("ranking.js", "trial.js", "link.js", "ranking.css")]
    seen = [client.get(address) for address in ("", "step", *static)] + [step := client.post("consent")]
    while step.json()["kind"] == "trial":
        seen += [client.get(f"videos/{step.json()['video']}"), step := answer(client, step.json())]
    assert {response.status_code for response in seen} == {200}
    everything = b"".join(f"{response.url}{response.headers}".encode() + response.content for response in seen)
    for secret in ("simulated", "reversal", "temporal", "alice", "bob-", "CAB", "P002", people(folder)[1].token):
        assert secret.encode() not in everything


def test_no_address_serves_the_studys_other_files(new_study):
    folder = new_study(modes=["2d"], participants=1)
    client, token = visit(folder), people(folder)[0].token
    with transaction(folder.database) as records:
        own = {trial.video for trial in records.trials("P001")}
    files = [path.relative_to(folder.root).as_posix() for path in folder.root.rglob("*.*") if path.stem not in own]
    unplanned = [name.removesuffix(".mp4") for name in files if name.endswith(".mp4")]
    assert {"private/key.json", "answers.sqlite"} < set(files)
    for start in ("", "static/", "static/%2e%2e/", f"p/{token}/", f"p/{token}/videos/..%2f", f"p/{token[:-1]}/"):
        for name in (*files, *unplanned):
            assert client.get(f"http://127.0.0.1/{start}{name}").status_code == 404
    for address in ("", "p/P001", "p/P001/step", f"p/{token[:-1]}/step"):
        assert client.get(f"http://127.0.0.1/{address}").status_code == 404
