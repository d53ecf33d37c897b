"""What every page of the site must do, whatever it is for."""

import threading
from contextlib import contextmanager
from urllib.parse import urljoin

from s2s_host._web.server import Server

PATIENCE_MS = 120_000


@contextmanager
def serving(files, **options):
    """Serves files on loopback, and gives the address."""
    with Server(files, 0, **options) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


@contextmanager
def visiting(browser, url, script=None, expected=(), **options):
    """Opens a page 320 px wide, after running `script`. `options` are those of Playwright's `new_context`.

    On leaving, the page must not scroll sideways, have asked for anything outside its own folder,
    or have logged an error, unless that holds one of the texts in `expected`.
    """
    requests, errors = [], []
    with browser.new_context(**{"viewport": {"width": 320, "height": 640}, **options}) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: requests.append(request.url))
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda event: errors.append(str(event.error)))
        if script:
            context.add_init_script(script)
        page = context.new_page()
        page.goto(url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0, "it scrolls sideways"
    strays = [each for each in requests if not each.startswith((urljoin(url, "."), "blob:", "data:"))]
    assert not strays, strays
    errors = [error for error in errors if not any(text in error for text in expected)]
    assert not errors, errors


def tab_to(page, selector):
    """Reach a control by the keyboard alone."""
    for _ in range(60):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {selector}")
