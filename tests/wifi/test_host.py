"""Addresses, link keys, and the host's end of the link, against servers that these tests open on loopback."""

import socket
import stat
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from s2s_host._stream import socket_port
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.port import PortError
from s2s_host._stream.silence import SilenceWatch
from s2s_host._stream.socket_port import SocketPort, device_of, parse_address, port_named
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.link_keys import LinkKeyStore
from s2s_host._trust.store import KeyStore
from support.air import LINK_KEY
from support.cli import counts, wait_until

GOLDEN = Path(__file__).parents[1] / "golden"
GREETING = b"#s2s1 link " + LINK_KEY.link_id.hex().encode() + b" " + b"0" * 32 + b"\n"


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("socket://127.0.0.1:9000", ("127.0.0.1", 9000)),
        ("SOCKET://S2S-0a.local/", ("s2s-0a.local", 7325)),
    ],
)
def test_an_address_is_read(name, address):
    assert parse_address(name) == address


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("socket://", "names no host"),
        ("socket://127.0.0.1:0", "from 1 to 65535"),
        ("socket://127.0.0.1:65536", "from 1 to 65535"),
        ("socket://127.0.0.1:x", "from 1 to 65535"),
        ("socket://127.0.0.256:1", "four numbers"),
        ("socket://a b:1", "not a host name"),
        ("socket://[::1]:1", "IPv4"),
        ("tcp://127.0.0.1:1", "write socket://HOST:PORT"),
        ("127.0.0.1:7325", "write socket://127.0.0.1:7325"),
    ],
)
def test_a_bad_address_is_refused_before_any_call(name, reason):
    with pytest.raises(PortError, match=reason):
        port_named(name)


def test_two_spellings_are_one_board():
    assert device_of("socket://LOCALHOST") == device_of("socket://localhost:7325/")
    assert device_of("socket://localhost") != device_of("socket://localhost:7326")


@contextmanager
def serving(*lines):
    """Says these, and waits for the caller to hang up."""

    def serve():
        with server.accept()[0] as stream, stream.makefile("rb") as file:
            stream.sendall(b"".join(lines))
            with pytest.raises((ConnectionError, EOFError)):
                file.read()
                raise EOFError

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([b"220 some other service\r\n"], "does not greet as an s2s board"),
        ([b"#s2s1 link " + b"0" * 16 + b" " + b"0" * 32 + b"\n"], "this computer lacks"),
        ([GREETING, b"#s2s1 welcome " + b"0" * 32 + b"\n"], "it is not your board"),
    ],
)
def test_what_is_not_our_board_is_refused(lines, reason):
    LinkKeyStore().add([LINK_KEY])
    with serving(*lines) as name, pytest.raises(PortError, match=reason):
        SocketPort(name).open()


def test_a_closed_port_is_explained():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(PortError, match="nothing listens on that port"):
            SocketPort(f"socket://127.0.0.1:{ours.getsockname()[1]}").open()


def test_a_connection_that_falls_silent_is_given_up(monkeypatch):
    monkeypatch.setattr(socket_port, "_DEAD_S", 0.05)
    monkeypatch.setattr(socket_port, "_HEARTBEAT_S", 0.01)
    ours, theirs = socket.socketpair()
    with theirs, closing(socket_port._Connection(ours, LINK_KEY.secret, bytes(16))) as connection:
        connection.start()
        wait_until(lambda: connection.take() is None)


def test_the_golden_link_keys_open_and_are_written_alike():
    golden = LinkKeyStore(GOLDEN / "link-keys-v1.json")
    assert golden.secret_for(LINK_KEY.link_id) == bytes(range(100, 132))
    LinkKeyStore().add(golden.entries())
    assert LinkKeyStore().path.read_bytes() == golden.path.read_bytes()


def test_each_board_keeps_a_link_key_of_its_own_until_its_key_is_revoked():
    one, other = (KeyStore().create(name, "ed25519").identity for name in ("one", "other"))
    store = LinkKeyStore()
    key = store.for_board(one)
    assert store.for_board(other).secret != key.secret == store.for_board(one).secret
    assert stat.S_IMODE(store.path.stat().st_mode) == 0o600
    assert key.secret.hex() not in repr(key) and repr(key.secret) not in repr(key)
    KeyStore().revoke("one")
    with pytest.raises(UnusableKey, match="revoked key 'one'"):
        store.secret_for(key.link_id)


@pytest.mark.slow
def test_a_link_key_moves_to_another_computer(cli, tmp_path):
    key = LinkKeyStore(cli.home / "link-keys.json").for_board(
        KeyStore(cli.home).create("arm", "ed25519").identity
    )
    output = cli.run("keys", "export-link", "arm", "arm.link").stderr
    assert stat.S_IMODE((tmp_path / "arm.link").stat().st_mode) == 0o600
    cli.run("keys", "export-link", "arm", "arm.link", status=2)
    cli.home = tmp_path / "second"
    done = cli.run("keys", "import-link", "arm.link")
    assert LinkKeyStore(cli.home / "link-keys.json").entries() == [key]
    assert "not enrolled here" in done.stderr
    assert key.secret.hex() not in output + done.stdout + done.stderr


def test_the_cable_tells_each_change_of_the_network_once():
    joined, serving = (
        Frame.unsigned(Kind.NETWORK, bytes((1, n)) + b"127.0.0.1:7325").encode() for n in (0, 1)
    )
    watch = SilenceWatch("COM3", 0)
    news = watch.feed(joined + joined + serving + Frame.unsigned(Kind.NETWORK, b"\1\0\x1b[2J").encode(), 0)
    assert [(one.message, one.healthy) for one in news] == [
        ("COM3 is on Wi-Fi at socket://127.0.0.1:7325", True),
        ("COM3 is in use by a listen over Wi-Fi, and sends nothing here until that ends", False),
    ]


@pytest.mark.slow
def test_the_demo_streams_over_a_socket(cli):
    result = cli.json("demo", "--wifi", "--fast", "--seconds", 8, "--out", "take.s2s")
    assert counts(result) == {"verified": 3}
    assert cli.json("verify", "take.s2s", "--key", result["public_key"])["ok"]
    assert not cli.home.exists()
