import csv

import pytest

from polarcore.errors import InputError
from polarcore.study.analyze import analyze_study
from polarcore.study.latex import escape
from polarcore.study.wording import summary

# Rankings, best first, chosen so that they add up to the counts of the paper's Table 2. Nobody gave them.
TABLE_2 = {
    "2d": {(0, 1, 2): 10, (0, 2, 1): 7, (1, 0, 2): 9, (1, 2, 0): 26, (2, 0, 1): 53, (2, 1, 0): 75},
    "3d": {(0, 1, 2): 12, (0, 2, 1): 7, (1, 0, 2): 10, (1, 2, 0): 20, (2, 0, 1): 44, (2, 1, 0): 87},
}


def rows(folder, name):
    with (folder.results / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_table_2_comes_back(new_study, vote):
    folder = new_study([f"clip {number}" for number in range(9)])
    piles = {mode: [order for order, n in counts.items() for _ in range(n)] for mode, counts in TABLE_2.items()}
    vote(folder, lambda _, showing: piles[showing.mode].pop())
    results = analyze_study(folder.root)

    table = results.table
    assert table[["worst", "middle", "best"]].to_numpy().T.tolist() == [
        [101, 60, 19, 107, 51, 22],
        [62, 85, 33, 54, 99, 27],
        [17, 35, 128, 19, 30, 131],
    ]
    assert table.mean_rank.round(3).tolist() == [2.467, 2.139, 1.394, 2.489, 2.117, 1.394]
    assert ((table.mean_rank_low < table.mean_rank) & (table.mean_rank < table.mean_rank_high)).all()
    texts = [(folder.results / name).read_text() for name in ("index.html", "tables.tex")]
    for text in (*texts, summary(results)):
        assert all(figure in text for figure in ("128 (71.1", "131 (72.8", "2.467", "2.117"))
    assert len(rows(folder, "answers")) == 20 * 18 * 3
    assert (folder.results / "ranks.pdf").read_bytes().startswith(b"%PDF")


def test_clips_are_broken_down_beside_their_flicker(new_study, vote):
    folder = new_study(participants=3, modes=["2d"])
    vote(folder, lambda _, showing: (1, 0, 2) if showing.clip else (2, 1, 0))
    analyze_study(folder.root)
    found = [(row["clip"], row["version"], row["mean_rank"], row["flicker"]) for row in rows(folder, "clips")]
    assert found[2:] == [
        ("one", "temporal", "1.0", "0.25"),
        ("two", "dark", "2.0", ""),
        ("two", "reversal", "1.0", ""),
        ("two", "temporal", "3.0", "1.25"),
    ]


@pytest.mark.parametrize(("finished_only", "counted", "words"), [(False, 5, "counted with"), (True, 4, "left out")])
def test_unfinished_participants_are_named(new_study, vote, finished_only, counted, words):
    folder = new_study(participants=3)
    vote(folder, lambda trial, _: (2, 1, 0) if trial.participant == "P001" or trial[:2] == ("P002", 1) else None)
    results = analyze_study(folder.root, finished_only=finished_only)
    assert results.table.best.sum() == counted
    assert results.participants.status.tolist() == ["finished", "unfinished", "not started"]
    assert len(results.answers) == 5 * 3
    for name in ("index.html", "tables.tex"):
        text = (folder.results / name).read_text()
        assert "P002 (1 of 4)" in text
        assert words in text


def test_one_answer_is_enough_to_look_at_and_none_is_an_error(new_study, vote):
    folder = new_study(participants=2)
    with pytest.raises(InputError, match="no answers yet"):
        analyze_study(folder.root)
    vote(folder, lambda trial, _: (2, 1, 0) if trial[:2] == ("P001", 1) else None)
    text = summary(analyze_study(folder.root))
    assert "needs at least two participants" in text
    assert "3D anaglyph: no answers yet" in text


def test_names_stay_text_everywhere(new_study, vote):
    titles = ["=1+1", r"$\nosuch$ 100%", "<b>&_"]
    folder = new_study(["=cmd|x", "<script>x</script>"], titles=titles, participants=2, modes=["2d"])
    vote(folder, lambda *_: (2, 1, 0))
    analyze_study(folder.root)
    assert rows(folder, "table")[0]["title"] == "'=1+1"
    assert {row["clip"] for row in rows(folder, "answers")} == {"'=cmd|x", "<script>x</script>"}
    page = (folder.results / "index.html").read_text()
    assert "&lt;script&gt;x" in page
    assert "<b>" not in page
    assert r"\$\textbackslash{}nosuch\$ 100\%" in (folder.results / "tables.tex").read_text()


@pytest.mark.filterwarnings("error::UserWarning")  # Matplotlib's word for a missing letter or a collapsed layout
def test_long_and_japanese_titles_are_plotted(new_study, vote):
    folder = new_study(
        titles=["A very long title " * 12, "時間方向の平滑化あり" * 3, "Ours"], participants=2, modes=["2d"]
    )
    vote(folder, lambda *_: (2, 1, 0))
    analyze_study(folder.root)
    assert "時間方向の平滑化あり" in (folder.results / "ranks.svg").read_text()


def test_latex_escapes():
    assert escape("[a]_b\n\n#{c}--~") == r"{[}a]\_b \#\{c\}-{}-\textasciitilde{}"


def test_a_lost_or_foreign_key_is_refused(new_study, vote):
    foreign = new_study(seed=1).key.read_bytes()
    folder = new_study(seed=2)
    vote(folder, lambda *_: (2, 1, 0))
    folder.key.write_bytes(foreign)
    with pytest.raises(InputError, match="not the key"):
        analyze_study(folder.root)
    folder.key.unlink()
    with pytest.raises(InputError, match="put it back"):
        analyze_study(folder.root)
