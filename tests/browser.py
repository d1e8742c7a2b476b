"""Pages in real Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def watched(path, width=1100):
    """Open a file. Yield Playwright's page, its console errors, and any further requests."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("There is no chromium on PATH")
    address, errors, requests = path.resolve().as_uri(), [], []

    def asked(request):
        if request.url != address and not request.url.startswith("data:"):
            requests.append(request.url)

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        page.on("console", lambda one: one.type in ("error", "warning") and errors.append(one.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", asked)
        page.goto(address)
        yield page, errors, requests


@contextmanager
def opened(path, width=1100):
    """Yield the page of a file, and fail if it logged an error or made a request."""
    with watched(path, width) as (page, errors, requests):
        yield page
        assert (errors, requests) == ([], [])


def overflows(page):
    """Whether the reader has to scroll sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
