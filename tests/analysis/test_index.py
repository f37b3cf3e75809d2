import csv
from datetime import UTC, datetime

import made_up
import pytest

from polarcore.analysis.index import write_index
from polarcore.analysis.report import write_report
from polarcore.store import layout
from polarcore.store.status import Status, write_status

HOSTILE = "=cmd|'<b>#1"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    for name, flicker, tags in (("calm", 1, {"light": "dim"}), (HOSTILE, 10, {"light": "<i>'sun"}), ("so-so", 3, {})):
        traces = made_up.traces(12)
        traces.values["flicker"] *= flicker
        write_report(made_up.store(out / name, traces, tags=tags), made_up.layers)
    write_status(out / "broken (refused)", Status("broken", "failed", "temporal", "left.mp4: <empty>"))
    (out / "notes").mkdir()
    return out


def test_the_table_is_worst_first_with_failures_and_no_formulas(out):
    rows = write_index(out)
    assert [(row["session"], row["verdict"]) for row in rows] == [
        ("broken", "failed"),
        (HOSTILE, "poor"),
        ("so-so", "fair"),
        ("calm", "good"),
    ]
    with (out / "index.csv").open(encoding="utf-8", newline="") as file:
        saved = list(csv.DictReader(file))
    assert (saved[0]["error"], saved[0]["flicker"]) == ("left.mp4: <empty>", "")
    assert (saved[1]["session"], saved[1]["tag_light"]) == (f"'{HOSTILE}", "<i>'sun")
    assert float(saved[1]["flicker"]) == pytest.approx(10, abs=0.1)


def test_a_run_that_did_not_finish_hides_only_its_own_labels_figures(tmp_path):
    write_report(made_up.store(tmp_path / "a", made_up.traces(12)), made_up.layers)
    write_status(tmp_path / "a", Status("a", "running", "temporal"))
    (row,) = write_index(tmp_path)
    assert (row["verdict"], row["flicker"]) == ("interrupted", None)
    write_status(tmp_path / "a", Status("a", "failed", "mine", "it broke"))
    (row,) = write_index(tmp_path)
    assert (row["label"], row["verdict"], row["error"]) == ("temporal", "good", "mine failed: it broke")


def test_labels_are_compared_in_pairs_and_new_results_are_marked(tmp_path, page):
    for name, levels in {"a": (1, 1.5), "b": (3, 4), "c": (9, 10.5), "unpaired": (50,)}.items():
        results = [made_up.traces(12, label) for label in ("temporal", "mine")[: len(levels)]]
        for traces, level in zip(results, levels, strict=True):
            traces.values["flicker"][1:] = level
        store = made_up.store(tmp_path / name, *results)
        date = datetime.now(UTC) if name == "b" else datetime(2020, 3, 4, 5, 6, tzinfo=UTC)
        store.set_attrs(
            layout.result("temporal"), provenance={"processed": date.isoformat(), "stages": {}, "versions": {}}
        )
        write_report(store, made_up.layers)
    write_index(tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    assert page.locator("#comparison td").all_inner_texts()[6:] == ["+1.00", "0.50", "-0.24 to +2.24", "0 of 3"]
    assert page.locator("tr:has(.new:visible) .session b").all_inner_texts() == ["b"]
    assert page.locator("time").first.inner_text() == "2020-03-04 05:06"


def test_the_page_sorts_groups_and_links(out, page):
    write_index(out)
    page.goto((out / "index.html").as_uri())
    names = page.locator(".session b")
    assert names.all_inner_texts() == ["broken", HOSTILE, "so-so", "calm"]
    assert page.inner_text(".error") == "left.mp4: <empty>"

    page.get_by_role("button", name="Flicker").click()
    assert names.all_inner_texts() == [HOSTILE, "so-so", "calm", "broken"]
    page.get_by_role("button", name="Flicker").click()
    assert names.all_inner_texts() == ["calm", "so-so", HOSTILE, "broken"]

    page.select_option("#group", label="light")
    assert page.locator(".group").all_inner_texts() == [
        "light: dim (1 session, mean flicker 1.0)",
        "light: not set (2 sessions, mean flicker 3.0)",
        "light: <i>'sun (1 session, mean flicker 10.0)",
    ]
    page.get_by_role("link", name=HOSTILE).click()
    assert page.inner_text("h1") == HOSTILE
