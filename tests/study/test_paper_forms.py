import pytest

from polarcore.errors import InputError
from polarcore.study.paper_forms import import_rankings

CLEAN = "participant,trial,best,middle,worst\nP001,1,B,A,C\nP002,4,C,B,A\n"
EXPECTED = {("P001", 1): "BAC", ("P002", 4): "CBA"}
SAVED = {
    "clean": CLEAN.encode(),
    "excel": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "separator line": f"sep=;\n{CLEAN.replace(',', ';')};;;;\n".encode(),
    "typed": b'Monday, lab 2\n\nTrial, Participant, Worst, Middle, Best\n1, p1, c, a, b\n\n4.0, 2, "A", b , C',
    "notes in cp1252": CLEAN.replace("worst", "worst,notes").replace("A,C", "A,C,très bien").encode("cp1252"),
}


@pytest.fixture
def folder(new_study):
    return new_study(participants=2)


def load(folder, content):
    path = folder.root.parent / "form.csv"
    path.write_bytes(content)
    return import_rankings(folder, path)


@pytest.mark.parametrize("form", SAVED)
def test_forms_as_people_save_them(folder, answers, form):
    assert load(folder, SAVED[form]) == (2, 0, 0)
    assert answers(folder) == EXPECTED


def test_the_blank_form_can_be_filled_and_imported_twice(folder, new_study, answers):
    blank = folder.paper / "blank-form.csv"
    filled = blank.read_bytes().replace(b",,,", b",a,c,b", 3)
    assert load(folder, filled) == (3, 0, 5)
    assert load(folder, filled) == (0, 3, 5)
    assert answers(folder) == {("P001", number): "ACB" for number in (1, 2, 3)}
    blank.write_bytes(filled)
    new_study(participants=3)
    assert blank.read_bytes() == filled


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("P001,2,A,A,B", "once each"),
        ("P001,2,1,2,3", "once each"),
        ("P001,2,A", "once each"),
        ("P009,1,A,B,C", "no trial 1 for participant P009"),
        ("P001,5,A,B,C", "no trial 5"),
        ("Alice,1,A,B,C", "'Alice' is not a participant number"),
        ("P001,1,A,B,C", "already ranked trial 1 as BAC"),
    ],
)
def test_one_bad_row_imports_nothing(folder, answers, row, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        load(folder, f"{CLEAN}{row}\n".encode())
    assert answers(folder) == {}


def test_a_form_from_before_a_remake_is_refused(folder, new_study):
    filled = (folder.paper / "blank-form.csv").read_bytes().replace(b",,,", b",A,B,C")
    new_study(["three", "four"], participants=2)
    with pytest.raises(InputError, match="form of another study"):
        load(folder, filled)


@pytest.mark.parametrize("content", [b"", CLEAN.encode("utf-16"), b"PK\x03\x04\x00\xff", b"who,what\n1,2\n"])
def test_other_files_are_refused_by_name(folder, content):
    with pytest.raises(InputError, match=r"form\.csv: expected rows under the columns"):
        load(folder, content)


def test_playlists_name_each_participants_videos_in_order(folder):
    listed = [line for line in (folder.paper / "P002.m3u").read_text().splitlines() if not line.startswith("#")]
    planned = [line.split(",")[3] for line in (folder.paper / "blank-form.csv").read_text().splitlines()[5:]]
    assert [(folder.paper / line).resolve() for line in listed[1:]] == [folder.video(name) for name in planned]
