from contextlib import ExitStack

import pytest

from s2s_host._web import site
from support.pages import serving


@pytest.fixture
def serve():
    """Serves the site, or other files, on loopback, and gives the address."""
    with ExitStack() as stack:
        yield lambda files=None: stack.enter_context(serving(site.files() if files is None else files))
