import json
from pathlib import Path

import pytest
from footage import pictures, write_video

from polarcore.errors import InputError
from polarcore.session.load import is_session_folder, load_session
from polarcore.session.schema import SessionFile
from polarcore.session.typed import read_model
from polarcore.session.views import open_views

ROOT = Path(__file__).parents[2]
LENSES = "[[[10, 10], [30, 10], [30, 30], [10, 30]], [[40, 10], [60, 10], [60, 30], [40, 30]]]"
CLEAN = """name: take é 1
left: clips/a.mp4
right: clips/b.mp4
see_through: {left: right, right: left}
calibration:
  t_b: [[0.6, 0, 0], [0, 0.6, 0], [0, 0, 0.5]]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("left.mp4", "right.mp4", "clips/a.mp4", "clips/b.mp4"):
        (tmp_path / name).touch()
    return tmp_path


def load(folder, text, **options):
    (folder / "session.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_session(folder, **options)


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("left: c", "LEFT: c").replace("t_b", "T_b").replace("see_through", "See-Through"),
        CLEAN.replace("{left: right, right: left}", "[1, 0]").replace("0.5", "5e-1"),
        f"---\n# a note\n{CLEAN}lenses:\noffset: ~\n",
    ],
)
def test_a_file_as_typed_reads_like_a_clean_one(folder, typed):
    clean = load(folder, CLEAN)
    assert (clean.name, clean.left, clean.see_through) == ("take é 1", folder / "clips" / "a.mp4", (1, 0))
    assert load(folder, typed) == clean


@pytest.mark.parametrize("name", ["007", "no", "1.10", "2027-01-04", "1e3", "12:30", "null"])
def test_names_and_tags_stay_text(folder, name):
    session = load(folder, f"name: {name}\ntags: {{take: {name}}}")
    assert (session.name, session.tags) == (name, {"take": name})


@pytest.mark.parametrize("name", ["..", "../up", "/etc/x", "a\\b", ".hidden", "'  '", "index.html", "x" * 300])
def test_a_name_cannot_lead_outside_the_results(folder, name):
    with pytest.raises(InputError, match="name: "):
        load(folder, f"name: {name}")


def test_every_problem_is_reported_at_once(folder):
    text = "left: gone.mp4\nrigth: right.mp4\nfps: 29,97\ncalibration:\n  tg: 1\n  t_b: [[1,1,1],[1,1,1],[0,0,1]]\n"
    with pytest.raises(InputError) as caught:
        load(folder, text)
    assert caught.value.path == folder / "session.yaml"
    assert set(caught.value.causes) == {
        "rigth: unknown key; did you mean 'right'?",
        "fps: should be a valid number, not '29,97'",
        "calibration.tg: unknown key; did you mean 't_g'?",
        "calibration.t_b: the matrix is singular, or nearly so, and cannot be inverted",
        f"left: no such file or folder: {folder / 'gone.mp4'}",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("left: left.mp4", "right: missing"),
        ("left: a\nLeft: b", "given twice"),
        ("left: a\nleft: b", "line 2.*duplicate"),
        ("calibration:\n\tt_g: 1", "line 2.*tabs"),
        ('left: "clips\\a.mp4"\nright: right.mp4', "backslash"),
        ('left: "clips\\c.mp4"', "backslash"),
        ("name:\xa0a\nleft: b", "no-break"),
        ("left:left.mp4", "space after the colon"),
        ("name: é".encode("cp1252"), "UTF-8"),
        ("stereo: left.mp4", "layout: missing"),
        ("stereo: left.mp4\nlayout: sideways", "side-by-side"),
        ("stereo: left.mp4\nleft: left.mp4", "not both"),
        ("left: clips\nright: clips", "fps: missing"),
        ("start: 5\nend: 0:02", "not after the start"),
        ("offset: nan", "finite"),
        ("see_through: [left, left]", "different lenses"),
        ("calibration: {t_g: [[1, 0], [0, 1]]}", "three rows of three"),
        ("calibration: {response: [0, 0.6, 0.5, 1]}", "must rise"),
        ("calibration: gone.yaml", "gone.yaml: cannot be read"),
        (f"lenses: {{left: {LENSES}}}", "lenses.right: missing"),
        (f"lenses: {{left: {LENSES}, right: {LENSES.replace('30', '10')}}}", "encloses almost nothing"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 20}]\n" for n in range(9)),
            "aliases",
            id="aliases",
        ),
        pytest.param("#" * 5_000_000, "limit", id="huge"),
    ],
)
def test_mistakes_are_named(folder, text, cause):
    with pytest.raises(InputError, match=f"(?s)session.yaml.*{cause}"):
        load(folder, text)


def test_a_bare_folder_needs_one_left_and_one_right(tmp_path):
    assert not is_session_folder(tmp_path)
    for name in ("Left.MOV", "left.jpg", "left.txt", "._right.mp4"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="no right view"):
        load_session(tmp_path)
    (tmp_path / "RIGHT.mkv").touch()
    session = load_session(tmp_path)
    assert (session.name, session.left.name, session.right.name) == (tmp_path.name, "Left.MOV", "RIGHT.mkv")
    (tmp_path / "right.mp4").touch()
    with pytest.raises(InputError, match="could each be the right view"):
        load_session(tmp_path)


def test_defaults_give_way_to_the_session_and_a_camera_to_its_own_calibration(folder):
    (folder / "clips" / "rig.yaml").write_text(
        "t_g: [[1,0,0],[0,1,0],[0,0,1]]\nright: {t_g: [[2,0,0],[0,2,0],[0,0,2]]}"
    )
    defaults = {"calibration": "clips\\rig.yaml", "start": 1, "tags": {"room": "a", "skin": "dark"}}
    session = load(folder, "start: 1:02.5\ntags: {room: b}", defaults=defaults)
    assert (session.start, session.tags) == (62.5, {"room": "b", "skin": "dark"})
    assert [session.calibration.for_view(view).t_g[0][0] for view in (0, 1)] == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("left: left.mp4\nright: copy.mp4", "same footage"),
        ("left: empty.mp4\nright: clips/a.mp4", "empty.mp4: the file is empty.*a.mp4: the file is empty"),
        (f"lenses: {{left: {LENSES}, right: {LENSES.replace('60', '160')}}}", r"right\[1\].*\(160, 10\) is outside"),
        (f"corrections: [{{view: right, frame: 5, lenses: {LENSES}}}]", "only 5 frames"),
        ("offset: -1", "do not overlap"),
        ("start: 1", "past the last frame"),
    ],
)
def test_a_session_is_checked_against_its_footage(folder, text, cause):
    for name, seed in (("left", 0), ("copy", 0), ("right", 1)):
        write_video(folder / f"{name}.mp4", pictures(5, seed=seed))
    (folder / "empty.mp4").touch()
    with pytest.raises(InputError, match=f"(?s){cause}"):
        open_views(load(folder, text))


def test_the_published_schema_is_current():
    """After changing a key, write `json.dumps(SessionFile.model_json_schema(), indent=2)` to the file."""
    assert json.loads((ROOT / "docs" / "session.schema.json").read_text()) == SessionFile.model_json_schema()


@pytest.mark.parametrize("name", ["two-cameras", "stacked", "image-folders"])
def test_the_examples_are_valid(name):
    assert read_model(ROOT / "datasets" / "sessions" / f"{name}.yaml", SessionFile).name
