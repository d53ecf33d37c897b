"""Serves the site from memory, by default to this computer alone."""

import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from socketserver import TCPServer
from urllib.parse import unquote, urlsplit

from s2s_host._web.site import Files

LOOPBACK = "127.0.0.1"
# Not `mimetypes`, which on Windows reads the registry, where scripts are often plain text.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = 30

    def do_GET(self) -> None:
        with suppress(ConnectionError):  # the page was closed
            if self._is_own_origin():
                self.answer(unquote(urlsplit(self.path).path).removeprefix("/") or "index.html")
            else:
                self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url}")

    def answer(self, name: str) -> None:
        if name not in self.server.site:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = self.server.site[name]
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _TYPES.get(PurePosixPath(name).suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "DENY")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        super().end_headers()

    def _is_own_origin(self) -> bool:
        """Another site's script names its own origin, or its own host if its name was pointed at loopback."""
        host = self.headers.get("Host")
        origin = f"{self.server.scheme}://{host}"
        return host in self.server.hosts and self.headers.get("Origin") in (None, origin)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line on the terminal."""


class Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port
    scheme = "http"

    def __init__(
        self, site: Files, port: int, handler: type[Handler] = Handler, address: str = LOOPBACK
    ) -> None:
        self.site = site
        try:
            super().__init__((address, port), handler)
        except OSError as error:
            raise OSError(f"cannot serve on port {port}: {error.strerror}. Choose another port") from None

    def server_bind(self) -> None:
        """HTTPServer's own would ask DNS for the address's name."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()

    @property
    def hosts(self) -> set[str]:
        """What a browser may send as `Host`. It leaves out its scheme's usual port."""
        names = {self.server_name, "localhost"} if self.server_name == LOOPBACK else {self.server_name}
        is_usual = self.server_port == {"http": 80, "https": 443}[self.scheme]
        return {f"{name}:{self.server_port}" for name in names} | (names if is_usual else set())

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.server_name}:{self.server_port}/"
