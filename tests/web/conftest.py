import threading

import pytest

from s2s_host._web import site
from s2s_host._web.server import Server


@pytest.fixture
def serve():
    """Serves the site, or other files, on loopback, and gives the address."""
    servers = []

    def serve(files=None):
        servers.append(Server(site.files() if files is None else files, 0))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1].url

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
