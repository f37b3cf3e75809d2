"""Settings and fixtures that all tests share."""

import os
import shutil

import pytest

os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
)
# As on the workers. Spinning thread pools also make small matrices many times slower when tests run side by side.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
# No test may reach a developer's own server.
os.environ.pop("PREFECT_API_URL", None)


@pytest.fixture(scope="module")
def browser():
    """The machine's Chromium. Playwright holds the thread's event loop, so it is stopped after each module."""
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh page. An uncaught JavaScript error fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page = context.new_page()
    errors = []
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert not errors
