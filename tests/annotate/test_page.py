"""The page in Chromium, served by the real command."""

import re
import signal
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import firefox
import httpx
import numpy as np
import pytest
import rigs
import runs
from playwright.sync_api import expect

from polarcore.session.load import load_session

TO_SCREEN = "(svg, [x, y]) => { const p = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [p.x, p.y] }"


@pytest.fixture
def annotate(page, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    endings = iter([signal.SIGINT, signal.SIGTERM, signal.SIGINT])

    def stop(server):
        server.send_signal(next(endings))
        assert server.wait(20) in (0, -signal.SIGTERM)
        assert not list(tmp_path.glob("polarcore-annotate-*"))

    def start(folder, port=0):
        """Stops any server before it, and returns the new one's address."""
        stack.close()
        command = [runs.program("polarcore"), "annotate", str(folder), "--port", str(port)]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(stop, server)
        return re.search(r"http://127\.0\.0\.1:\S+/", server.stdout.readline())[0]

    page.on("dialog", lambda dialog: dialog.accept())
    with ExitStack() as stack:
        yield start


def visit(page, address):
    page.goto(address)
    settle(page)
    return page.locator(".view").all()


def settle(page):
    expect(page.locator("svg:not(.loading)")).to_have_count(2, timeout=60_000)


def go_to(page, frame):
    page.locator("#scrubber").fill(str(frame))
    settle(page)


def on_screen(view, point):
    return np.array(view.locator("svg").evaluate(TO_SCREEN, np.asarray(point).tolist()))


def drag(page, view, start, end):
    """Between two points in the frame's own pixels."""
    start, end = on_screen(view, start), on_screen(view, end)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
    return end


def shown(view):
    points = view.locator("circle").evaluate_all("all => all.map(c => [c.cx.baseVal.value, c.cy.baseVal.value])")
    return np.reshape(points, (2, -1, 2))


def save(page):
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("No unsaved changes", timeout=60_000)


def test_scrub_drag_undo_save_and_remove(page, annotate, tmp_path):
    folder = rigs.session_copy(tmp_path / "take")
    typed = (folder / "session.yaml").read_text() + "name: <img src=x onerror=alert(1)>  # odd\n"
    (folder / "session.yaml").write_text(typed)
    page.set_viewport_size({"width": 1366, "height": 650})
    left, right = visit(page, annotate(folder))
    expect(page.locator("#frames")).to_be_in_viewport(ratio=1)
    expect(page.locator("h1")).to_have_text("<img src=x onerror=alert(1)>")
    go_to(page, 11)
    page.locator("h1").click()
    page.keyboard.press("ArrowRight")
    settle(page)
    expect(right.locator(".badge")).to_have_text("Tracked", timeout=120_000)
    expected = shown(right)
    assert np.abs(expected.mean(1) - rigs.truth()["outlines"][12, 1].mean(1)).max() < 1.5

    pointer = drag(page, right, expected[1, 4], expected[1, 4] + np.array([3, 5]))
    page.mouse.wheel(0, -120)
    page.mouse.wheel(0, -120)
    for key, frame in ("ArrowRight", "13"), ("ArrowLeft", "12"):
        page.keyboard.press(key)
        expect(page.locator("#frame")).to_have_value(frame)
        settle(page)
        assert np.hypot(*(on_screen(right, shown(right)[1, 4]) - pointer)) < 80
    right.locator("circle").nth(20).click()
    for key in ("ArrowLeft", "Escape", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
        settle(page)
    expected[1, 4] += (2.5, 5)
    right.get_by_role("button", name="Whole frame").click()
    drag(page, right, expected[0].mean(0), expected[0].mean(0) + 6)
    assert shown(right)[0] == pytest.approx(expected[0] + 6, abs=0.5)
    page.get_by_role("button", name="Undo").click()
    left.get_by_role("button", name="Add correction").dblclick()
    save(page)
    corrections = load_session(folder).corrections
    assert [(fix.view, fix.frame) for fix in corrections] == [(0, 12), (1, 12)]
    assert np.array(corrections[1].lenses) == pytest.approx(expected, abs=0.5)

    page.reload()
    settle(page)
    page.get_by_role("button", name="Right 12").click()
    settle(page)
    for view in (left, right):
        view.get_by_role("button", name="Remove correction").click()
    save(page)
    assert (folder / "session.yaml").read_text() == typed


def test_lenses_can_be_drawn_where_none_are_found(page, annotate, tmp_path):
    folder = rigs.session_copy(tmp_path / "take", glasses=False, frames=4)
    (folder / "session.yaml").unlink()
    views = visit(page, annotate(folder))
    expect(page.locator("#problems")).to_contain_text("Draw lenses")
    go_to(page, 2)
    outlines = rigs.truth(glasses=False, frames=4)["outlines"][2]
    for view, lenses in zip(views, outlines, strict=True):
        expect(view.locator(".badge")).to_have_text("No lenses found", timeout=120_000)
        view.get_by_role("button", name="Draw lenses").click()
        drag(page, view, lenses[1].max(0), lenses[1].min(0))
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("status")).to_contain_text("half-drawn")
        drag(page, view, lenses[0].max(0), lenses[0].min(0))

    (folder / "session.yaml").write_text("nmae: typo\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'name'")
    (folder / "session.yaml").unlink()
    save(page)
    corrections = load_session(folder).corrections
    assert [(fix.view, fix.frame) for fix in corrections] == [(0, 2), (1, 2)]
    assert np.array([fix.lenses for fix in corrections]) == pytest.approx(outlines[:, :, ::2], abs=4)


def test_neither_another_tab_nor_another_session_is_overwritten(page, annotate, tmp_path):
    folder, other = (rigs.session_copy(tmp_path / name) for name in ("take", "other"))
    address, typed = annotate(folder), (other / "session.yaml").read_text()
    left, _ = visit(page, address)
    go_to(page, 5)
    left.get_by_role("button", name="Add correction").click()
    mine = shown(left)
    theirs = {"view": 0, "frame": 5, "lenses": (mine + 2).round().tolist()}
    httpx.patch(f"{address}session", json=[theirs], trust_env=False, timeout=60).raise_for_status()
    page.keyboard.press("Control+s")
    expect(page.locator("#clash")).to_contain_text("Left 5")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert np.array_equal(load_session(folder).corrections[0].lenses, theirs["lenses"])
    page.get_by_role("button", name="Replace with mine").click()

    port = urlsplit(address).port
    annotate(other, port)
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The polarcore annotate of this page has stopped")
    assert httpx.get(f"http://127.0.0.1:{port}/session", trust_env=False).status_code == 403
    assert (other / "session.yaml").read_text() == typed

    visit(page, annotate(folder, port))
    save(page)
    assert np.array(load_session(folder).corrections[0].lenses) == pytest.approx(mine, abs=0.06)


@pytest.mark.slow
def test_a_correction_in_firefox(annotate, tmp_path):
    folder = rigs.session_copy(tmp_path / "take")
    with firefox.open_tab() as tab:
        tab.goto(annotate(folder))
        tab.wait_for("$('.view .badge')?.textContent == 'In the session file'")
        tab.type(firefox.RIGHT)
        tab.wait_for("$('.view .badge').textContent == 'Tracked'")
        assert tab.evaluate("$('#frames').getBoundingClientRect().bottom <= innerHeight")
        before, zoom = tab.evaluate("[$('circle').cy.baseVal.value, $('svg').getScreenCTM().a]")
        tab.click("circle", drag=(0, 12))
        tab.click("#save")
        tab.wait_for("$('#status').textContent == 'No unsaved changes'")
    (fix,) = load_session(folder).corrections
    assert (fix.view, fix.frame, fix.lenses[0][0][1]) == (0, 1, pytest.approx(before + 12 / zoom, abs=0.3))
