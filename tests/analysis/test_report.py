"""The session's page, in a browser."""

import http.server
import threading
from functools import partial
from urllib.parse import quote

import cv2
import firefox
import made_up
import numpy as np
import pandas as pd
import pytest

from polarcore.analysis.bundle import write_bundle
from polarcore.analysis.events import find_events, write_events_csv
from polarcore.analysis.folder import SOURCE_CLIPS
from polarcore.analysis.index import write_index
from polarcore.analysis.player import follow_glasses, write_source_clip
from polarcore.analysis.report import write_report
from polarcore.analysis.traces import read_traces, write_traces_csv
from polarcore.errors import InputError
from polarcore.store import layout
from polarcore.store.store import STORE_NAME, Store

MARKUP = "</script><img src=x onerror=alert(1)><b>é"
LABEL = "<i>odd #1 100%"
LOADED = "'ready' in document.body.dataset && !document.querySelector('[data-lack]')"
SETTLED = "[...document.querySelectorAll('video')].every(video => video.readyState >= 2 && !video.seeking)"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two results with a glitch at frame 41, in a folder that has been moved since."""
    results = made_up.traces(80), made_up.traces(80, LABEL)
    for traces in results:
        traces.values["flicker"][41:43, 1] = 9.3, 9
        traces.values["scale_g"][41, 1] = 1.5
    folder = tmp_path_factory.mktemp("out") / "before"
    store = made_up.store(folder, *results, name=MARKUP, tags={MARKUP: MARKUP}, dropped=[20], videos=True)
    store.set_attrs(layout.PAIRS, warnings=[f"Mind {MARKUP}"])
    for view, clip in enumerate(SOURCE_CLIPS):
        write_source_clip(store, view, folder / clip)
    write_report(store, made_up.layers)
    return folder.rename(folder.with_name("after #2")) / "report.html"


@pytest.fixture
def served(report):
    """The report's address on Python's own web server, which sends only whole files."""
    files = partial(http.server.SimpleHTTPRequestHandler, directory=report.parents[1])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{quote(report.parent.name)}/report.html"
        server.shutdown()


@pytest.fixture
def visit(page):
    """Opens a report. Whatever the test then does, nothing may be logged as an error or fetched from outside."""
    trouble = []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request.url)
    )
    page.on("dialog", lambda dialog: trouble.append(dialog.message))

    def open_report(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    assert not trouble


def frames_on_screen(page):
    """The number painted in each tile's picture."""
    page.wait_for_function(f"{LOADED} && {SETTLED}")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return [number_in(tile.screenshot()) for tile in page.locator(".window").all()]


def number_in(png):
    return made_up.read_number(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE))


def place_of(page, frame):
    """Where Plotly draws a frame's time in the top plot, in the window's pixels."""
    page.locator("#timeline").evaluate("element => element.scrollIntoView()")
    box = page.locator("#plots .nsewdrag").first.bounding_box()
    start, stop = page.evaluate("plots.layout.xaxis.range")
    return box["x"] + box["width"] * (frame / 30 - start) / (stop - start), box["y"] + box["height"] / 2


def test_the_page_opens_on_the_worst_frame_with_names_as_text(visit, report):
    page = visit(report)
    assert page.inner_text("h1") == MARKUP
    assert page.locator("#summary p").first.inner_text() == f"Mind {MARKUP}"
    assert "frame 41 (1.37 s) in the right eye, where the scale jumped" in page.inner_text("#summary")
    assert LABEL in page.locator(".tiles figcaption").all_inner_texts()
    assert page.locator("img[src=x]").count() == 0
    assert page.locator("#worst .layers").first.locator("img").count() == 8

    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")


def test_plots_and_player_follow_each_other_to_the_frame(visit, report):
    page = visit(report)
    page.mouse.click(*place_of(page, 57))
    assert frames_on_screen(page) == [57, 57, 57]

    page.click("#back")
    page.keyboard.press("ArrowLeft")
    assert frames_on_screen(page) == [55, 55, 55]
    assert page.locator("#playhead").bounding_box()["x"] == pytest.approx(place_of(page, 55)[0], abs=1.5)

    page.select_option("#view", "1")
    assert frames_on_screen(page) == [55, 55, 55]
    page.mouse.click(*place_of(page, 20))
    assert page.locator(".window[data-lack*='no picture']").count() == 3  # the right camera dropped frame 20

    page.click("#events [data-frame]")
    assert frames_on_screen(page) == [41, 41, 41]


def test_every_page_and_table_names_the_same_worst_frame(visit, report):
    store = Store(report.with_name(STORE_NAME))
    traces, folder = read_traces(store, "temporal"), report.parent
    write_traces_csv(folder / "traces.csv", traces, store.read(layout.PAIRS, "source_index"))
    write_events_csv(folder / "events.csv", find_events(traces))
    (row,) = write_index(folder.parent)
    event, traced = (
        pd.read_csv(folder / "events.csv").iloc[0],
        pd.read_csv(folder / "traces.csv").nlargest(1, "flicker"),
    )
    assert (row["worst_frame"], row["peak_flicker"], row["cause"]) == (event.frame, event.flicker, event.cause)
    assert (traced.frame.item(), traced.flicker.item(), event.cause) == (event.frame, event.flicker, "scale")
    page = visit(report)
    assert "peaks at 9.3 in frame 41" in page.inner_text("#summary")
    assert page.locator("#events tbody td").all_inner_texts()[:5] == ["41", "1.37", "right", "9.3", "scale"]
    assert "Frame 41, right eye, flicker 9.3" in page.inner_text("#worst")
    assert page.evaluate(
        "Math.max(...plots.data.filter(line => line.yaxis == 'y').map(line => line.y[41]))"
    ) == pytest.approx(9.3, abs=0.01)


def test_the_address_and_the_keys_stay_with_the_player(visit, report):
    page = visit(report)
    page.evaluate("location.hash = 'frame=30'")
    page.wait_for_function("document.getElementById('frame').value == 30")
    for control in ("#measured", "#zoom-in", "#frame", "#scrub"):
        page.click(control)
        before = int(page.input_value("#frame"))
        page.keyboard.press("Shift+ArrowLeft" if control == "#scrub" else "ArrowRight")
        assert int(page.input_value("#frame")) == before + (-10 if control == "#scrub" else 1)
    page.wait_for_url(f"**#frame={before - 10}")
    page.click("#measured")
    page.keyboard.press(" ")
    assert (page.inner_text("#play"), page.is_checked("#measured")) == ("Pause", False)
    page.keyboard.press(" ")

    before = page.input_value("#frame")
    page.mouse.dblclick(*place_of(page, int(before) + 3), delay=30)
    page.wait_for_function("plots.layout.xaxis.range[1] - plots.layout.xaxis.range[0] > 2.6")
    assert page.input_value("#frame") == before
    page.set_viewport_size({"width": 1280, "height": 600})
    x, _ = place_of(page, 40)
    tick = page.locator("#ruler span", has_text="40").bounding_box()
    assert (tick["x"] + tick["width"] / 2, tick["y"] < 590) == (pytest.approx(x, abs=2), True)


def test_a_server_that_cannot_seek_still_shows_the_right_frame(page, served):
    page.goto(f"{served}#frame=57")
    page.wait_for_function(LOADED)
    assert frames_on_screen(page) == [57, 57, 57]


@pytest.mark.slow
def test_the_index_report_and_bundle_in_firefox(report, served, tmp_path):
    write_index(report.parents[1])
    write_bundle(Store(report.with_name(STORE_NAME)), made_up.layers, tmp_path / "mail.html")
    with firefox.open_tab() as tab:
        tab.goto((report.parents[1] / "index.html").as_uri())
        for address in (tab.evaluate("$('.session a').href"), served, (tmp_path / "mail.html").as_uri()):
            tab.goto(address)
            tab.wait_for(LOADED)
            tab.click("#measured")
            tab.type(firefox.RIGHT * 2)
            tab.wait_for(f"location.hash == '#frame=43' && {SETTLED}")
            shots = [tab.screenshot(f".tiles figure:nth-child({tile}) .window") for tile in (1, 2, 3)]
            assert list(map(number_in, shots)) == [43, 43, 43]


def test_a_bundle_plays_alone_and_replaces_only_another(visit, report, tmp_path):
    store, bundle = Store(report.with_name(STORE_NAME)), tmp_path / "mail.html"
    for _ in range(2):
        write_bundle(store, made_up.layers, bundle)
    page = visit(bundle)
    page.select_option("#view", "1")
    assert frames_on_screen(page) == [41, 41, 41]
    assert page.locator("main a[href]").count() == 0
    with pytest.raises(InputError, match="not an earlier bundle"):
        write_bundle(store, made_up.layers, report)


def test_the_players_box_holds_glasses_that_lurch_and_tilt(tmp_path):
    store = made_up.store(tmp_path, made_up.traces(40))
    outline = store.read(layout.track(0), "outline")
    outline[20:22] += (30, 8)
    outline[30, 0, :, 1] -= 20
    store.write(layout.track(0), 0, outline=outline)
    framing = follow_glasses(store, 0)
    inside = outline - framing.corners[:, None, None]
    assert ((inside > 0) & (inside < framing.size)).all()


def test_dragging_zooms_and_playing_moves_the_plots_on(visit, report):
    page = visit(report)
    page.mouse.move(*place_of(page, 10))
    page.mouse.down()
    page.mouse.move(*place_of(page, 30), steps=4)
    page.mouse.up()
    page.wait_for_function("Math.abs(plots.layout.xaxis.range[1] - 1) < 0.01")
    page.mouse.click(*place_of(page, 29))
    assert frames_on_screen(page) == [29, 29, 29]

    page.click("#play")
    page.wait_for_function("document.getElementById('frame').value == 79 && play.textContent == 'Play'")
    assert frames_on_screen(page) == [79, 79, 79]
    assert page.evaluate("plots.layout.xaxis.range[0]") > 1


def test_a_one_frame_spike_is_drawn_and_hit_when_zoomed_out(visit, tmp_path):
    traces = made_up.traces(2000)
    traces.values["flicker"][1237, 0] = 2.5
    store = made_up.store(tmp_path / "long", traces)
    write_report(store, made_up.layers)
    for view, clip in enumerate(SOURCE_CLIPS):
        for path in (clip, f"temporal/{layout.VIEWS[view]}.mp4"):
            with made_up.VideoWriter(tmp_path / "long" / path, 16, 16, 30) as writer:
                writer.write_rgb(np.zeros((16, 16, 3), np.uint8))
    page = visit(tmp_path / "long" / "report.html")
    page.fill("#frame", "3")
    page.keyboard.press("Enter")
    drawn = page.evaluate("plots.data[0].y")
    assert len(drawn) < 1200
    assert np.nanmax(np.array(drawn, float)) == 2.5
    x, y = place_of(page, 1237)
    page.mouse.click(x + 2, y)
    assert page.input_value("#frame") == "1237"
