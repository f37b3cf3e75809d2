"""The page in Chromium, served by the real command."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import rigs
from playwright.sync_api import expect

from polarcore.session.load import load_session

TO_SCREEN = "(svg, [x, y]) => { const p = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [p.x, p.y] }"


@pytest.fixture
def annotate(page):
    def stop(server):
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == 0

    def start(folder):
        command = [sys.executable, "-c", "from polarcore.flows.cli import main; main()", "annotate", str(folder)]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(stop, server)
        page.goto(re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0])
        settle(page)
        return page.locator(".view").all()

    with ExitStack() as stack:
        yield start


def settle(page):
    expect(page.locator("svg:not(.loading)")).to_have_count(2, timeout=60_000)


def go_to(page, frame):
    page.locator("#scrubber").fill(str(frame))
    settle(page)


def drag(page, view, start, end):
    """Between two points in the frame's own pixels."""
    start, end = (view.locator("svg").evaluate(TO_SCREEN, np.asarray(point).tolist()) for point in (start, end))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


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
    left, right = annotate(folder)
    expect(page.locator("h1")).to_have_text("<img src=x onerror=alert(1)>")
    go_to(page, 11)
    page.locator("h1").click()
    page.keyboard.press("ArrowRight")
    settle(page)
    expect(right.locator(".badge")).to_have_text("Detected")
    expected = shown(right)
    assert np.abs(expected.mean(1) - rigs.truth()["outlines"][12, 1].mean(1)).max() < 1.5

    drag(page, right, expected[1, 4], expected[1, 4] + np.array([3, 5]))
    page.keyboard.press("ArrowLeft")
    expected[1, 4] += (2.5, 5)
    drag(page, right, expected[0].mean(0), expected[0].mean(0) + 6)
    assert shown(right)[0] == pytest.approx(expected[0] + 6, abs=0.5)
    page.get_by_role("button", name="Undo").click()
    left.get_by_role("button", name="Add correction").click()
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
    views = annotate(folder)
    expect(page.locator("#problems")).to_contain_text("Draw lenses")
    go_to(page, 2)
    outlines = rigs.truth(glasses=False, frames=4)["outlines"][2]
    for view, lenses in zip(views, outlines, strict=True):
        expect(view.locator(".badge")).to_have_text("No lenses found")
        view.get_by_role("button", name="Draw lenses").click()
        for lens in lenses[::-1]:
            drag(page, view, lens.max(0), lens.min(0))

    (folder / "session.yaml").write_text("nmae: typo\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'name'")
    (folder / "session.yaml").unlink()
    save(page)
    corrections = load_session(folder).corrections
    assert [(fix.view, fix.frame) for fix in corrections] == [(0, 2), (1, 2)]
    assert np.array([fix.lenses for fix in corrections]) == pytest.approx(outlines[:, :, ::2], abs=4)
