"""A headless Chromium. Each test also fails on a console error or a request."""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from fedpc_coordinator.report import write_outputs

DESKTOP, PHONE = {"width": 1280, "height": 1100}, {"width": 390, "height": 800}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# While it lives, Playwright runs an event loop, under which `asyncio.run` fails.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    """The desktop's or the phone's. A new tab for each test would take most of its time."""
    return cache(lambda phone: browser.new_page(is_mobile=phone, has_touch=phone, offline=True))


@pytest.fixture
def show(tab, tmp_path):
    complaints, requests = [], []
    address = (tmp_path / "report.html").as_uri()
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(str(error)),
        "request": lambda request: requests.append(request.url),
    }

    def open_report(result, *, on_phone=False, **options):
        write_outputs(result, tmp_path, **options)
        page = tab(on_phone)
        page.set_viewport_size(PHONE if on_phone else DESKTOP)
        for event, listener in listeners.items():
            page.on(event, listener)
            afterwards.callback(page.remove_listener, event, listener)
        afterwards.callback(page.emulate_media, media="null")
        afterwards.callback(page.goto, "about:blank")
        page.goto(address)
        return page

    with ExitStack() as afterwards:
        yield open_report
    assert complaints == []
    assert {url.partition("#")[0] for url in requests} == {address}
