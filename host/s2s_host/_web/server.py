"""Serves the site from memory, to this computer alone."""

import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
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
                self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url} on this computer")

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
        own = {f"{name}:{self.server.server_port}" for name in (LOOPBACK, "localhost")}
        return host in own and self.headers.get("Origin") in (None, f"http://{host}")

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line on the terminal."""


class Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, site: Files, port: int, handler: type[Handler] = Handler) -> None:
        self.site = site
        try:
            super().__init__((LOOPBACK, port), handler)
        except OSError as error:
            raise OSError(f"cannot serve on port {port}: {error.strerror}. Choose another port") from None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"
