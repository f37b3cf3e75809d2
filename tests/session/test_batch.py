import re

import pytest

from polarcore.errors import InputError
from polarcore.session.batch import Entry, find_sessions, name_of, require_sessions
from polarcore.session.load import load_session

T_G = "[[0.5, 0, 0], [0, 0.5, 0], [0, 0, 0.5]]"


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def pair(folder):
    return {f"{folder}/left.mp4": "", f"{folder}/right.mp4": ""}


def found(root, entries):
    return [str(entry.path.relative_to(root)) for entry in entries]


def test_a_folder_is_searched_down_to_its_sessions(tmp_path):
    make(tmp_path, pair("day 1/zoë") | pair("day 1/zoë/truth") | pair(".trash/old") | {"b/session.yaml": "oops"})
    make(tmp_path, {"c.yaml": "stereo: c.mp4", "rig.yaml": "left:\n  t_g: 1", "notes/todo.txt": ""})
    make(tmp_path, {"misnamed/cam1.mp4": "", "half/left.mp4": ""})
    (tmp_path / "day 1" / "up").symlink_to(tmp_path)
    assert found(tmp_path, find_sessions(tmp_path)) == ["b", "c.yaml", "day 1/zoë", "half", "misnamed"]


def test_results_are_not_taken_for_sessions(tmp_path):
    make(tmp_path, pair("a") | pair("out/a/temporal") | pair("older/a/paper") | {"older/a/session.zarr/zarr.json": ""})
    assert found(tmp_path, find_sessions(tmp_path, skip=tmp_path / "out")) == ["a"]


def test_a_session_named_twice_counts_once(tmp_path):
    make(tmp_path, pair("a") | {"a/session.yaml": ""})
    (tmp_path / "link").symlink_to(tmp_path / "a")
    assert len(require_sessions([tmp_path / "a", tmp_path / "a/session.yaml", tmp_path / "link", tmp_path])) == 1


def test_a_typed_folder_without_sessions_is_kept_to_fail(tmp_path):
    assert find_sessions(tmp_path) == []
    assert [entry.path for entry in require_sessions([tmp_path])] == [tmp_path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_shares_defaults_that_a_session_can_override(tmp_path, encoding):
    text = (
        "Defaults:\r\n  calibration: rig.yaml\r\n  tags: {room: lab}\r\nsessions:\r\n - ../a\r\n - ..\\b\r\n - gone\r\n"
    )
    make(tmp_path, pair("a") | pair("b") | {"b/session.yaml": "tags: {room: hall}"})
    make(tmp_path, {"lists/all.yaml": text.encode(encoding), "lists/rig.yaml": f"t_g: {T_G}"})
    entries = find_sessions(tmp_path / "lists/all.yaml")
    assert found(tmp_path, entries) == ["a", "b", "lists/gone"]
    a, b = (load_session(entry.path, entry.defaults) for entry in entries[:2])
    assert (a.tags, b.tags) == ({"room": "lab"}, {"room": "hall"})
    assert b.calibration.for_view(0).t_g[0][0] == 0.5


def test_a_manifest_in_a_folder_covers_the_sessions_beside_it(tmp_path):
    make(tmp_path, pair("a") | {"manifest.yaml": "defaults: {fps: 25}"})
    (entry,) = find_sessions(tmp_path)
    assert (entry.path.name, entry.defaults.fps) == ("a", 25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sesions: [a]", "did you mean 'sessions'"),
        ("defaults: {name: x}", "name cannot be shared"),
        ("defaults: {calibration: nowhere.yaml}", "nowhere.yaml"),
        ("sessions: [manifest.yaml]", "is a manifest"),
    ],
)
def test_a_faulty_manifest_is_named_with_its_cause(tmp_path, text, cause):
    make(tmp_path, {"manifest.yaml": text})
    (entry,) = find_sessions(tmp_path)
    assert re.search(f"manifest.yaml.*{cause}", str(entry.error))
    with pytest.raises(InputError, match=cause):
        find_sessions(tmp_path / "manifest.yaml")


@pytest.mark.parametrize(
    "text", ["- a\n- b", "{{ template }}: [", "defaults:\n  replicas: 3", "kind: Pod\ndefaults: {name: x}"]
)
@pytest.mark.parametrize("named", ["", "in", "in/a"])
def test_another_program_s_manifest_is_passed_over(tmp_path, text, named):
    make(tmp_path, {"manifest.yaml": text, "in/a/left.mp4": "", "in/a/right.mp4": ""})
    assert find_sessions(tmp_path / named) == [Entry(tmp_path / "in/a")]


@pytest.mark.parametrize("text", ["defaults:\n\tfps: 30", "defaults:\n  calibraton: x.yaml", "defaults: {fps: no}"])
def test_a_faulty_manifest_of_ours_fails_the_sessions_below_it_and_no_others(tmp_path, text):
    make(tmp_path, {"day/manifest.yaml": text, "day/a/left.mp4": "", "b/left.mp4": ""})
    assert [(entry.path.name, bool(entry.error)) for entry in find_sessions(tmp_path)] == [("b", False), ("a", True)]
    assert find_sessions(tmp_path / "day/a")[0].error.path == tmp_path / "day/manifest.yaml"


def test_a_key_that_is_a_list_fails_only_its_own_session(tmp_path):
    make(tmp_path, {"a/session.yaml": "tags:\n  [[a], [b]]: x", "b/left.mp4": ""})
    assert [name_of(entry.path) for entry in require_sessions([tmp_path], skip=tmp_path / "out")] == ["a", "b"]
    with pytest.raises(InputError, match="plain words"):
        load_session(tmp_path / "a")


@pytest.mark.parametrize("listing", ["", "sessions: [day]"])
def test_a_manifest_further_down_adds_to_the_defaults_above_it(tmp_path, listing):
    above = f"defaults: {{calibration: {{t_g: {T_G}}}, fps: 25, tags: {{room: lab}}}}\n{listing}"
    make(tmp_path, pair("day/a") | {"manifest.yaml": above, "day/manifest.yaml": "defaults: {fps: 50, tags: [dim]}"})
    (entry,) = find_sessions(tmp_path)
    session = load_session(entry.path, entry.defaults)
    assert (session.fps, session.tags) == (50, {"room": "lab", "dim": "yes"})
    assert session.calibration.t_g[0][0] == 0.5


def test_a_manifest_may_list_a_folder_that_it_lies_in(tmp_path):
    make(tmp_path, pair("a") | {"lists/manifest.yaml": f"sessions: ['{tmp_path}']\ndefaults: {{fps: 25}}"})
    (entry,) = find_sessions(tmp_path / "lists")
    assert (entry.path.name, entry.defaults.fps) == ("a", 25)


def test_a_file_whose_name_starts_with_a_tilde_is_not_taken_for_a_home_folder(tmp_path):
    make(tmp_path, {"~one.mp4": "", "two.mp4": "", "~rig.yaml": f"t_g: {T_G}"})
    make(tmp_path, {"session.yaml": "left: ~one.mp4\nright: two.mp4\ncalibration: ~rig.yaml"})
    session = load_session(tmp_path)
    assert (session.left, session.calibration.t_g[0][0]) == (tmp_path / "~one.mp4", 0.5)


@pytest.mark.parametrize("named", ["day", "day/manifest.yaml", "day/a", "day/a/session.yaml"])
def test_a_session_named_alone_has_the_defaults_of_its_batch(tmp_path, named):
    make(tmp_path, {"manifest.yaml": "kind: another program's", "in/day/a/session.yaml": ""} | pair("in/day/a"))
    make(
        tmp_path / "in", {"manifest.yaml": "defaults: {fps: 25, start: 1}", "day/manifest.yaml": "defaults: {fps: 50}"}
    )
    (entry,) = find_sessions(tmp_path / "in" / named)
    assert (entry.defaults.fps, entry.defaults.start) == (50, 1)


def test_a_manifest_does_not_reach_a_session_that_it_leaves_out(tmp_path):
    make(tmp_path, pair("a") | pair("b") | {"manifest.yaml": "defaults: {fps: 25}\nsessions: [a]"})
    a, b = require_sessions([tmp_path / "a", tmp_path / "b"])
    assert (a.defaults.fps, b.defaults) == (25, None)


def test_results_may_not_go_into_the_sessions_own_folder(tmp_path):
    make(tmp_path, pair("a") | pair("b") | {"b/session.yaml": "name: other"})
    assert require_sessions([tmp_path / "b"], skip=tmp_path)
    with pytest.raises(InputError, match="choose another --out"):
        require_sessions([tmp_path / "a"], skip=tmp_path)


@pytest.mark.parametrize("text", ["", "# to do", "left:\n  t_g:"])
def test_an_empty_calibration_file_is_refused(tmp_path, text):
    make(tmp_path, pair("a") | {"a/session.yaml": "calibration: rig.yaml", "a/rig.yaml": text})
    with pytest.raises(InputError, match=r"rig.yaml.*no t_g"):
        load_session(tmp_path / "a")


def test_a_manifest_with_a_capital_letter_reaches_a_session_named_alone(tmp_path):
    make(tmp_path, pair("a") | {"Manifest.yaml": "defaults: {fps: 25}"})
    assert [find_sessions(path)[0].defaults.fps for path in (tmp_path, tmp_path / "a")] == [25, 25]
