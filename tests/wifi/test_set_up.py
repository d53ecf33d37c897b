"""Boards with a radio, their budget, and the login that `flash --wifi` gives them."""

from dataclasses import replace
from pathlib import Path

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board
from s2s_host._device.wifi import Login, UnusableLogin, await_address, password_in, write_wifi_file
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.network import NetworkState
from s2s_host._stream.port import PortError
from support.air import LINK_KEY, LOGIN


def on_wifi(name, **changes):
    return replace(load_board(name), wifi=True, **changes).check()


@pytest.mark.parametrize("name", ["pico-w", "pico2-w", "esp32-s3"])
def test_three_boards_can_join_a_network_and_none_does_unasked(name):
    budget.check_link(on_wifi(name))
    assert on_wifi(name).config("id")["wifi"]
    assert "wifi" not in load_board(name).config("id")


@pytest.mark.parametrize(("name", "cause"), [("pico", "no radio"), ("esp32", "too little memory")])
def test_the_others_cannot(name, cause):
    with pytest.raises(UnusableBoard, match=cause):
        on_wifi(name)


def test_a_pico_w_leaves_the_radio_its_pins_and_uses_its_led():
    assert load_board("pico-w").config("id")["led"] == "LED"
    with pytest.raises(UnusableBoard, match="GPIO 25: the radio already uses it"):
        on_wifi("pico-w", gate=25)


def test_the_heap_is_charged_with_the_arithmetic():
    wired = budget.heap_bytes(load_board("pico-w"))
    budget.check_heap(load_board("pico-w"), wired)
    with pytest.raises(UnusableBoard, match=r"B \+ Wi-Fi \d+ B \+ sample buffers"):
        budget.check_heap(on_wifi("pico-w"), wired)
    with pytest.raises(UnusableBoard, match="PSRAM"):
        budget.check_heap(on_wifi("esp32-s3"), 230_000)


def test_the_slower_of_the_two_links_is_charged(monkeypatch):
    monkeypatch.setattr(budget, "link_bytes_s", lambda board: 43_201)
    budget.check_link(load_board("pico2-w"))
    with pytest.raises(UnusableBoard, match="57600 B/s of Wi-Fi, or 43200 B/s"):
        budget.check_link(on_wifi("pico2-w"))
    with pytest.raises(UnusableBoard, match="115200-baud"):
        budget.check_link(on_wifi("esp32-s3"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_password_is_read_as_editors_save_it(encoding, ending):
    assert password_in(f" grüne Wiese {ending}".encode(encoding)) == " grüne Wiese "
    assert password_in(ending.encode(encoding)) == ""


@pytest.mark.parametrize("password", ["seven77", "z" * 64, "a" * 65, "two lines\nof text", "bad byte \udcff"])
def test_a_bad_password_is_refused_and_not_quoted(password):
    with pytest.raises(UnusableLogin) as refusal:
        Login("lab", password)
    assert password[:7] not in str(refusal.value)


def test_the_limits_of_a_login():
    for network, password in (("x", ""), ("x" * 32, "p" * 8), ("lab", "p" * 63), ("lab", "a" * 64)):
        assert "p" * 8 not in repr(Login(network, password))
    for network in ("", "ü" * 17):
        with pytest.raises(UnusableLogin, match="1 to 32 bytes"):
            Login(network, "")


def test_the_board_s_file_is_the_golden_one(tmp_path):
    write_wifi_file(tmp_path, LOGIN, LINK_KEY)
    golden = Path(__file__).parents[1] / "golden" / "s2s_wifi-v1.json"
    assert (tmp_path / "s2s_wifi.json").read_bytes() == golden.read_bytes()


class Cable:
    """Away for the first 3 s. It answers each question with the next of these bodies."""

    def __init__(self, *bodies):
        self.now_s, self._bodies, self._unread = 0.0, list(bodies), b""

    def sleep(self, seconds):
        self.now_s += seconds

    def open(self):
        if self.now_s < 3:
            raise PortError("absent")

    def write(self, command):
        assert command == b"#s2s1 network\n"
        if self._bodies:
            self._unread += Frame.unsigned(Kind.NETWORK, self._bodies.pop(0)).encode()

    def read(self):
        data, self._unread = self._unread, b""
        return data

    def close(self):
        pass


def test_flashing_waits_for_the_address_or_learns_why_there_is_none():
    def outcome(*bodies):
        cable = Cable(*bodies)
        return await_address(cable, lambda: cable.now_s, cable.sleep)

    assert outcome(b"\0\0", b"\2\0", b"\1\0" + b"127.0.0.1:7325").address == "127.0.0.1:7325"
    assert outcome(b"\0\0", b"\3\0").state is NetworkState.REFUSED
    assert outcome() is None
