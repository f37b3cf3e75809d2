import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polarcore.annotate.saving import OutlineEdit, drawn_outlines, save_edits
from polarcore.errors import InputError
from polarcore.session.load import load_session

BOXES = "[[[0, 0], [9, 0], [9, 9], [0, 9]], [[20, 0], [29, 0], [29, 9], [20, 9]]]"
HEAD = "# Tuesday's take\n---\nName:   007   # as on the card\nstart: 1:30\ntags:\n    lit: no\n"
TAIL = "\n# measured in May\ncalibration:\n      t_b: [[.5,0,0],\n            [0,.5,0], [0,0,.5]]\n"


def lenses(x):
    return tuple([(left, 1.0), (left + 10, 1.0), (left + 10, 9.5), (left, 9.5)] for left in (x, x + 30.0))


def make(folder, text=None):
    for side in ("left", "right"):
        (folder / f"{side}.mp4").touch()
    if text is not None:
        (folder / "session.yaml").write_bytes(text.encode())


def save(folder, *changes):
    drawn = drawn_outlines(load_session(folder))
    save_edits(folder, [OutlineEdit(view=v, frame=f, lenses=new, replaces=drawn.get((v, f))) for v, f, new in changes])
    return (folder / "session.yaml").read_bytes().decode()


def test_a_folder_of_footage_gets_a_session_file(tmp_path):
    make(tmp_path)
    save(tmp_path, (1, 7, lenses(3)))
    assert drawn_outlines(load_session(tmp_path)) == {(1, 7): lenses(3)}


@pytest.mark.parametrize(
    "text",
    [
        HEAD + TAIL,
        "\ufeff" + (HEAD + TAIL).replace("\n", "\r\n"),
        "  name: indented\n  fps: 25\n",
        "# only a note\n",
        "",
    ],
    ids=["typed", "windows", "indented", "comment", "empty"],
)
def test_adding_and_removing_a_correction_leaves_every_byte(tmp_path, text):
    make(tmp_path, text)
    saved = save(tmp_path, (0, 5, lenses(2)))
    assert saved.startswith(text)
    assert saved.count("\r\n") == (saved.count("\n") if "\r" in text else 0)
    assert drawn_outlines(load_session(tmp_path)) == {(0, 5): lenses(2)}
    assert save(tmp_path, (0, 5, None)) == text


@pytest.mark.parametrize(
    "text",
    [
        "name: kept",
        "name: kept\n...\n",
        "corrections:\nname: kept\n",
        "corrections: []\nname: kept",
        json.dumps({"name": "kept"}, indent=2),
    ],
    ids=["no newline", "end marker", "blank key", "empty list", "json"],
)
def test_odd_endings_take_a_correction(tmp_path, text):
    make(tmp_path, text)
    save(tmp_path, (0, 5, lenses(2)))
    session = load_session(tmp_path)
    assert (session.name, drawn_outlines(session)) == ("kept", {(0, 5): lenses(2)})


def test_a_correction_in_mid_file_is_replaced_and_keeps_its_comment(tmp_path):
    make(tmp_path, f"{HEAD}Corrections:\n- View: RIGHT  # after the sneeze\n  Frame: 4\n  Lenses: {BOXES}\n{TAIL}")
    saved = save(tmp_path, (1, 4, lenses(5)), (0, 9, lenses(6)))
    assert saved.startswith(HEAD) and saved.endswith(TAIL) and "# after the sneeze" in saved
    assert drawn_outlines(load_session(tmp_path)) == {(1, 4): lenses(5), (0, 9): lenses(6)}


def test_redrawing_the_first_frame_replaces_that_views_lenses(tmp_path):
    make(tmp_path, f"lenses:\n  left: {BOXES}\n  Right: {BOXES}\n{TAIL}")
    saved = save(tmp_path, (1, 0, lenses(4)))
    session = load_session(tmp_path)
    assert (session.lenses.right, session.corrections) == (lenses(4), [])
    assert f"  left: {BOXES}\n" in saved and saved.endswith(TAIL)


def test_a_linked_file_stays_linked_and_keeps_its_mode(tmp_path):
    make(tmp_path)
    target = tmp_path / "kept.yaml"
    target.write_text("name: a\n")
    target.chmod(0o640)
    (tmp_path / "session.yaml").symlink_to(target)
    save(tmp_path, (0, 1, lenses(1)))
    assert "corrections" in target.read_text() and target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name: a\n".encode("utf-16"), "UTF-8"),
        (
            f"lenses: {{left: &a {BOXES}, right: *a}}\ncorrections: [{{view: left, frame: 2, lenses: *a}}]".encode(),
            "anchors",
        ),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(tmp_path, content, cause):
    make(tmp_path)
    (tmp_path / "session.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        save(tmp_path, (0, 1, lenses(1)))
    assert (tmp_path / "session.yaml").read_bytes() == content


@pytest.mark.parametrize("seen", [None, lenses(1)], ids=["added", "changed"])
@pytest.mark.parametrize("mine", [None, lenses(3)], ids=["removal", "redrawing"])
def test_outlines_that_the_author_has_not_seen_are_never_replaced(tmp_path, seen, mine):
    make(tmp_path)
    theirs = save(tmp_path, (0, 25, lenses(2)))
    edits = [OutlineEdit(view=1, frame=4, lenses=lenses(1)), OutlineEdit(view=0, frame=25, lenses=mine, replaces=seen)]
    with pytest.raises(InputError, match="Left view, frame 25: changed in the file"):
        save_edits(tmp_path, edits)
    assert (tmp_path / "session.yaml").read_text() == theirs


changes = st.tuples(st.integers(0, 1), st.integers(0, 2), st.none() | st.integers(0, 50).map(lenses))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(changes, min_size=1, max_size=3), max_size=3))
def test_the_file_holds_the_last_change_to_each_frame(tmp_path_factory, saves):
    folder, expected = tmp_path_factory.mktemp("session"), {}
    make(folder, HEAD)
    for batch in saves:
        assert save(folder, *batch).startswith(HEAD)
        expected |= {(view, frame): outlines for view, frame, outlines in batch}
    assert drawn_outlines(load_session(folder)) == {place: drawn for place, drawn in expected.items() if drawn}
