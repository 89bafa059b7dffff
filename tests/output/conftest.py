"""A headless Chromium. Each test also fails on a console error or a request."""

import shutil

import pytest

from fedpc_coordinator.report import write_outputs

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


@pytest.fixture
def show(browser, tmp_path):
    pages, complaints, requests = [], [], []
    address = (tmp_path / "report.html").as_uri()

    def open_report(result, *, on_phone=False, **options):
        write_outputs(result, tmp_path, **options)
        size = {"width": 390, "height": 800} if on_phone else {"width": 1280, "height": 1100}
        page = browser.new_page(viewport=size, is_mobile=on_phone, has_touch=on_phone, offline=True)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert complaints == []
    assert {url.partition("#")[0] for url in requests} == {address}
