"""The system's Chromium, headless, driven by Playwright."""

import shutil
from contextlib import contextmanager

# Chromium would otherwise call its maker at every start.
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu", *_QUIET])
        try:
            yield browser
        finally:
            browser.close()
