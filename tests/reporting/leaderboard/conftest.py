import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers.data import skip_test

OFFLINE_ARGUMENTS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


# Playwright runs an event loop in this thread, so the browser must not outlive the tests of this package.
@pytest.fixture(scope="package")
def browser():
    executables = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (executable := next(executables, None)):
        skip_test("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_ARGUMENTS)


@pytest.fixture(scope="package")
def shared_page(browser):
    return browser.new_page()


@pytest.fixture
def open_page(shared_page):
    """Open a local file. At the end, nothing may have been logged, thrown, alerted or requested."""
    events, page = [], shared_page

    def record_event(event):
        if not getattr(event, "url", "").endswith("/index.html"):
            events.append(event)

    def load_file(path, fragment="", width=1280, color_scheme="light"):
        page.goto("about:blank")
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=color_scheme)
        page.goto(path.as_uri() + fragment)
        return page

    event_names = ("console", "pageerror", "dialog", "request")
    for name in event_names:
        page.on(name, record_event)
    yield load_file
    for name in event_names:
        page.remove_listener(name, record_event)
    assert events == []
