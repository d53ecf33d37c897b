import pytest


@pytest.fixture
def visit(browser):
    """Opens a report offline. The test fails if the page errs, or asks for anything but itself."""
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 800})
    complaints, requested, opened = [], [], []

    def visit(path):
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))  # blocked requests land here
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requested.append(request.url))
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert complaints == []
    assert requested == opened
