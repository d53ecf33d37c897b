"""`web --phone`. Every server here binds to loopback, and other addresses exist only in a mock."""

import hashlib
import io
import re
import signal
import socket
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import ifaddr
import pytest
import segno

from s2s_host._cli.web import _picked_address
from s2s_host._web import site
from s2s_host._web.secure import SecureServer
from s2s_host._web.server import Server
from support.cli import finish, read_until


def get(url, **headers):
    accepting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # as a user who goes past the warning
    accepting.check_hostname, accepting.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection(urlsplit(url).netloc, timeout=60, context=accepting)
    connection.request("GET", "/", headers=headers)
    fingerprint = hashlib.sha256(connection.sock.getpeercert(binary_form=True)).hexdigest()
    answer = connection.getresponse()
    return answer.status, answer.read(), fingerprint


def test_it_serves_over_https_and_shows_the_address_as_a_code(cli):
    process = cli.start("web", "--phone", "127.0.0.1", "--port", 0)
    url = re.search(r"https://127\.0\.0\.1:\d+/", read_until(process.stdout, "\n")).group()
    told = read_until(process.stderr, "Ctrl-C")
    code = io.StringIO()
    segno.make_qr(url).terminal(code, compact=True)
    assert code.getvalue().strip() in told

    # A browser that has not accepted the certificate, one that tries HTTP, and one that says nothing.
    with pytest.raises(ssl.SSLCertVerificationError):
        HTTPSConnection(urlsplit(url).netloc, timeout=60).connect()
    with pytest.raises(ConnectionError):
        plain = HTTPConnection(urlsplit(url).netloc, timeout=60)
        plain.request("GET", "/")
        plain.getresponse()
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)):
        status, body, fingerprint = get(url, Origin=url.rstrip("/"))
    assert (status, body) == (200, site.files()["index.html"])
    assert fingerprint in told
    assert get(url, Origin="https://other.example")[0] == get(url, Host="other.example")[0] == 403
    process.send_signal(signal.SIGINT)
    finish(process)


def test_phone_and_out_exclude_each_other(cli):
    assert "serves nothing" in cli.run("web", "--out", "site", "--phone", status=2).stderr


def with_adapters(monkeypatch, **addresses):
    adapters = [
        SimpleNamespace(nice_name=name, ips=[SimpleNamespace(ip=ip)])
        for name, ip in {"lo": "127.0.0.1", "six": ("::1", 0, 0), **addresses}.items()
    ]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)


@pytest.mark.parametrize("address", ["0.0.0.0", "", "192.0.2.9", "other.example", "::1"])
def test_only_an_address_of_this_computer_is_taken(monkeypatch, address):
    with_adapters(monkeypatch)
    monkeypatch.setattr(Server, "__init__", lambda *args, **options: pytest.fail("it would bind"))
    with pytest.raises(ValueError, match=r"not an IPv4 address of this computer, which has 127\.0\.0\.1$"):
        SecureServer({}, 0, address)


def test_no_name_is_looked_up(monkeypatch):
    for name in ("getfqdn", "gethostbyaddr", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *args: pytest.fail("it asked DNS"))
    with SecureServer({}, 0, "127.0.0.1") as server:
        assert server.url.startswith("https://127.0.0.1:")


def test_an_address_is_never_chosen_without_the_user(monkeypatch, capsys):
    with_adapters(monkeypatch, idle="169.254.0.7")
    with pytest.raises(ValueError, match="on no network"):
        _picked_address()
    with_adapters(monkeypatch, cable="192.0.2.1", wifi="192.0.2.2")
    monkeypatch.setattr(sys, "stdin", io.StringIO("3\n2\n"))
    with pytest.raises(ValueError, match=r"192\.0\.2\.1 or 192\.0\.2\.2$"):
        _picked_address()
    sys.stdin.isatty = lambda: True
    assert _picked_address() == "192.0.2.2"
    assert "2  192.0.2.2  wifi" in capsys.readouterr().err
