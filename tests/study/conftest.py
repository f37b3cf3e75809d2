"""Studies that need no footage: the plan, database and key are real, and the videos are plain grey."""

import shutil

import numpy as np
import pytest

from polarcore.media.writer import VideoWriter
from polarcore.study.database import transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.framing import Framing
from polarcore.study.key import Clip, Key, read_key
from polarcore.study.plan import PANELS
from polarcore.study.publish import publish
from polarcore.study.spec import StudyFile


@pytest.fixture(scope="session")
def grey_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "grey.mp4"
    with VideoWriter(path, 192, 64, 30) as writer:
        for frame in range(9):
            writer.write_rgb(np.full((64, 192, 3), 100 + frame, np.uint8))
    return path


@pytest.fixture
def new_study(tmp_path, grey_video):
    def build(clips=("one", "two"), versions=("dark", "reversal", "temporal"), **spec):
        framing = Framing(boxes=[(0, 0, 64, 64)] * 2, panel=(64, 64))
        common = {"start": 0, "stop": 9, "times": (0, 0.3), "framing": framing}
        clips = [
            Clip(name=c, session=c, content=c, flicker=(None, None, i + 0.25), **common) for i, c in enumerate(clips)
        ]
        key = Key(spec=StudyFile(**spec), versions=versions, clips=clips, salt="salt").with_videos()
        folder = StudyFolder(tmp_path / "study")
        folder.videos.mkdir(parents=True, exist_ok=True)
        for name in key.videos:
            shutil.copy(grey_video, folder.video(name))
        publish(folder, key)
        return folder

    return build


@pytest.fixture
def vote():
    """Answer trials with `prefer(trial, showing)`: the versions from best to worst, or None for no answer."""

    def cast(folder, prefer):
        videos = read_key(folder).videos
        with transaction(folder.database, write=True) as records:
            for trial in records.all_trials():
                showing = videos[trial.video]
                if trial.counts and (versions := prefer(trial, showing)) is not None:
                    ranking = "".join(PANELS[showing.order.index(version)] for version in versions)
                    records.answer(trial._replace(ranking=ranking, source="paper"))

    return cast


@pytest.fixture
def answers():
    """A study's rankings, by participant and trial."""

    def read(folder):
        with transaction(folder.database) as records:
            return {(trial.participant, trial.number): trial.ranking for trial in records.all_trials() if trial.ranking}

    return read
