"""The system's Chromium, headless, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest

# Chromium would otherwise call its maker at every start.
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-compositing"]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium(*flags, webgl=False):
    from playwright.sync_api import sync_playwright

    graphics = _SOFTWARE_WEBGL if webgl else ["--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=[*graphics, *_QUIET, *flags]
        )
        try:
            yield browser
        finally:
            browser.close()


# Not for the session: Playwright keeps an event loop running, which other tests should not meet.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with chromium() as browser:
        yield browser
