from pathlib import Path

import pytest

from polarcore.errors import InputError
from polarcore.session.typed import read_model
from polarcore.study.spec import StudyFile


def read(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
    return read_model(tmp_path / "study.yaml", StudyFile)


def test_the_example_reads_and_survives_the_key():
    spec = read_model(Path(__file__).parents[2] / "datasets" / "study.yaml", StudyFile)
    assert [(clip.session, clip.start) for clip in spec.clips] == [("alice-01", None), ("bob-02", 4), ("bob-02", 65)]
    assert StudyFile.model_validate_json(spec.model_dump_json()) == spec


def test_a_file_as_typed(tmp_path):
    spec = read(tmp_path, "\ufeffModes: Anaglyph, 2D\r\nCLIPS: [007, no]\r\nView: Right\r\ncrop: Frame\r\nconsent:\r\n")
    assert spec == StudyFile(modes=["3d", "2d"], clips=["007", "no"], view=1, crop="frame")


def test_every_problem_is_named_at_once(tmp_path):
    text = "versions: [dark, dark, paper]\ntitles: [a]\nmode: 2d\ncrop: [1, 2]\nclips: [{session: a, start: 5, end: 2}]"
    with pytest.raises(InputError) as error:
        read(tmp_path, text)
    for cause in ("'dark' is given twice", "three, not 1", "did you mean 'modes'", "crop: expected", "end must come"):
        assert cause in str(error.value)
    assert len(error.value.causes) == 5
