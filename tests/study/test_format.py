"""format-1.zip is a study as release 0.1.0 wrote it, without videos. Its answers are made up."""

import shutil
from pathlib import Path

from fastapi.testclient import TestClient

from polarcore.study.analyze import analyze_study
from polarcore.study.database import transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import read_key
from polarcore.study.make import grown_key
from polarcore.study.publish import publish
from polarcore.study.server import create_app
from polarcore.study.spec import StudyFile


def test_a_released_study_grows_goes_on_and_is_analysed(tmp_path, answers):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    folder = StudyFolder(tmp_path)
    before = answers(folder)
    publish(folder, grown_key(folder, read_key(folder), StudyFile(participants=4, modes=["2d"]))[0])
    with transaction(folder.database) as records:
        *_, waiting, _ = records.participants()
    step = TestClient(create_app(folder)).get(f"http://127.0.0.1/p/{waiting.token}/step").json()
    assert (waiting.name, step["number"], step["question"]) == ("P003", 0, "Which version do you like best?")
    assert answers(folder) == before
    assert analyze_study(tmp_path).table.best.tolist() == [0, 0, 2]
