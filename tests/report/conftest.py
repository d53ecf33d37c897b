import pytest


@pytest.fixture
def visit(browser):
    """Opens a report offline. The test fails if the page errs, or asks for anything but itself."""
    complaints, requested, opened, contexts = [], [], [], []

    def visit(path, fragment="", scripts=True):
        viewport = {"width": 1100, "height": 800}
        contexts.append(browser.new_context(offline=True, viewport=viewport, java_script_enabled=scripts))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))  # blocked requests land here
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requested.append(request.url))
        opened.append(path.as_uri())
        page.goto(path.as_uri() + fragment)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert complaints == []
    assert [url.partition("#")[0] for url in requested] == opened
