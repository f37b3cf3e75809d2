"""The real command, serving real clients."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import firefox
import httpx
import psutil
import pytest
import runs
from playwright.sync_api import expect

from polarcore.study import glasses_check
from polarcore.study.database import transaction
from polarcore.study.plan import ORDERS, PANELS

COMMAND = [runs.program("polarcore"), "study", "serve"]
expect.set_options(timeout=30_000)


@contextmanager
def serving(folder, port=0):
    """Give the server's process and links, and end by killing it without warning."""
    with subprocess.Popen([*COMMAND, folder.root, "--port", str(port)], stdout=subprocess.PIPE, text=True) as server:
        try:
            links = []
            while (line := server.stdout.readline()).startswith("P"):
                links.append(line.split()[1])
            assert "this computer only" in line
            yield server, links
        finally:
            server.kill()


def watch(page):
    expect(page.locator("#prompt")).to_contain_text("first choice")


def pass_glasses_check(page, folder):
    for message in ("", "Right. Once more, to be sure."):
        expect(page.locator("#dots")).to_be_visible()
        expect(page.locator("#seen")).to_have_text(message)
        expect(page.locator("#no-square")).to_be_enabled()
        with transaction(folder.database) as records:
            near = glasses_check.squares(records.participants()[0])[0]
        page.locator("#cells button").nth(near - 1).dblclick(delay=100)


def test_a_whole_study_with_a_reload_and_a_killed_server(new_study, answers, page):
    folder = new_study(participants=1, instructions="<b>Look</b> closely", question="Whose <i>eyes</i>?")
    requests, count = [], page.locator("#count")
    page.on("request", lambda request: requests.append(request.url))
    with serving(folder) as (_, (link,)):
        page.goto(link)
        expect(page.locator("#instructions")).to_have_text("<b>Look</b> closely")
        page.click("#agree")
        page.click("#begin")
        watch(page)
        expect(page.locator("#question")).to_have_text("Whose <i>eyes</i>?")
        expect(page.locator("#wear")).to_have_text("Glasses off")
        for letter in "BCA":
            page.dblclick(f"[data-panel={letter}]")
        page.keyboard.type("\n\n", delay=150)
        page.click("#begin")
        watch(page)
        page.keyboard.type("ab")
        page.keyboard.press("Backspace")
        for key, code in ("\N{CYRILLIC SMALL LETTER ES}", "KeyC"), ("\N{CYRILLIC SMALL LETTER EF}", "KeyA"):
            page.dispatch_event("body", "keydown", {"key": key, "code": code})
        page.keyboard.press("Enter")
        expect(count).to_have_text("1 of 4 ranked")
        page.reload()
        page.click("#begin")
        watch(page)
    page.keyboard.type("ba\n")
    expect(page.locator("#trouble")).to_contain_text("Waiting for the connection")
    page.goto("about:blank")
    assert len(answers(folder)) == 2

    with serving(folder, urlsplit(link).port):
        page.goto(link)
        expect(count).to_have_text("2 of 4 ranked")
        pass_glasses_check(page, folder)
        page.click("#begin")
        watch(page)
    expect(page.locator("#wear")).to_have_text("Glasses on")
    page.keyboard.type("cb\n")
    with serving(folder, urlsplit(link).port):
        expect(count).to_have_text("3 of 4 ranked")
        watch(page)
        page.keyboard.type("ac")
        page.dblclick("#submit")
        expect(page.locator("#finished")).to_be_visible()
    assert list(answers(folder).values()) == ["BCA", "CAB", "BAC", "CBA", "ACB"]
    assert {urlsplit(url.removeprefix("blob:")).netloc for url in requests} == {urlsplit(link).netloc}


def test_touch_ranks_only_after_a_full_viewing(new_study, answers, browser):
    folder = new_study(participants=1, modes=["2d"])
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    with serving(folder) as (_, (link,)), browser.new_context(**phone) as context:
        page = context.new_page()
        page.goto(link)
        expect(page.locator("#agree")).to_be_visible()
        assert "glasses" not in page.inner_text("body").lower()
        page.tap("#agree")
        expect(page.locator("#begin")).to_be_visible()
        assert "glasses" not in page.inner_text("body").lower()
        page.evaluate(
            "document.querySelector('video').addEventListener('playing', e => e.target.pause(), {once: true})"
        )
        page.tap("#begin")
        expect(page.locator("#prompt")).to_contain_text("Practice")
        page.keyboard.type("ab\n")
        expect(page.locator("#panels button:disabled")).to_have_text(["A", "B", "C"])
        page.tap("#replay")
        watch(page)
        for letter in "CAAB":  # the second A takes the first back
            page.tap(f"[data-panel={letter}]")
        expect(page.locator("#panels button")).to_have_text(["A: Worst", "B: Middle", "C: Best"])
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.tap("#submit")
        expect(page.locator("#ready")).to_be_visible()
    assert answers(folder) == {("P001", 0): "CBA"}


def test_slow_failed_and_discarded_steps_are_told(new_study, answers, page):
    folder = new_study(participants=1, modes=["2d"], instructions="Rank by sharpness.")
    with serving(folder) as (_, (link,)):
        held = []
        page.route("**/videos/*", lambda route: held.append(route), times=1)
        page.goto(link)
        page.click("#agree")
        page.click("#begin")
        expect(page.locator("#loading")).to_be_visible()
        held[0].fulfill(status=404)
        expect(page.locator("#failure")).to_contain_text("no longer available")
        page.click("#retry")
        page.click("#begin")
        watch(page)
        expect(page.locator("#question")).to_contain_text("as the instructions asked")
        with transaction(folder.database, write=True) as records:
            records.answer(records.trials("P001")[0]._replace(ranking="CBA", source="page"))
        page.keyboard.type("abc\n")
        expect(page.locator("#ready")).to_contain_text("not saved")
    assert answers(folder) == {("P001", 0): "CBA"}


def test_the_glasses_check_fits_a_sideways_phone(new_study, page):
    page.set_viewport_size({"width": 667, "height": 320})
    with serving(new_study(participants=1, modes=["3d"])) as (_, (link,)):
        page.goto(link)
        page.click("#agree")
        page.click("#no-square")
        expect(page.locator("#seen")).to_contain_text("Not that one")
        for part in ("#dots", "#seen", "#no-square"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_twenty_participants_at_once_lose_nothing(new_study, answers):
    folder = new_study(["one", "two", "three", "four"], modes=["2d"])

    def ranking(person, number):
        return "".join(PANELS[panel] for panel in ORDERS[(person + number) % 6])

    def take_part(person, link):
        with httpx.Client(base_url=link, timeout=60, trust_env=False) as client:
            step = client.post("consent").json()
            while step["kind"] == "trial":
                client.get(f"videos/{step['video']}").raise_for_status()
                body = step | {
                    "ranking": ranking(person, step["number"]),
                    "seconds": 1,
                    "viewings": 1,
                    "video_width": 1,
                }
                step, _ = (client.post("answer", json=body).raise_for_status().json() for _ in range(2))

    with serving(folder) as (server, links), ThreadPoolExecutor(20) as pool:
        assert [socket.laddr.ip for socket in psutil.Process(server.pid).net_connections()] == ["127.0.0.1"]
        list(pool.map(take_part, range(20), links))
    assert answers(folder) == {(f"P{p + 1:03d}", n): ranking(p, n) for p in range(20) for n in range(5)}


@pytest.mark.slow
def test_a_study_in_firefox(new_study, answers):
    folder = new_study(["one"], participants=1, modes=["2d"])
    with serving(folder) as (_, (link,)), firefox.open_tab() as tab:
        tab.goto(link)
        tab.click("#agree")
        for best, rest in ("B", "ca"), ("C", "b"):
            tab.click("#begin")
            tab.click(f"[data-panel={best}]")
            tab.type(rest + firefox.ENTER)
        tab.wait_for("!$('#finished').hidden")
    assert list(answers(folder).values()) == ["BCA", "CBA"]
