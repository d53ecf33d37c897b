"""`listen --web` and `demo --web`, and their page in Chromium."""

import json
import re
import signal
import socket
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Event
from urllib.parse import urlsplit

import pytest

from s2s_host._cli import listen
from s2s_host._cli.scope import serving
from s2s_host._cli.views import PlainView
from s2s_host._sim import sources
from s2s_host._sim.wearable import Wearable, demo_trust
from s2s_host._stream.frames import Frame, Kind
from s2s_host._web import site
from support.cli import PATIENCE_S, finish, read_until, wait_until
from support.pages import tab_to, visiting
from support.stream import SECRET

WIDE = {"width": 1280, "height": 900}
MARKUP = "<img src=x onerror=alert(1)>"
# Whether a plot has a trace. Its grid and labels are grey.
INKED = """plot => {
  const canvas = document.querySelector(`${plot} canvas`);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const isInked = (red, i) => i % 4 == 0 && data[i + 3] > 50 && Math.abs(red - data[i + 2]) > 50;
  return data.filter(isInked).length > 100;
}"""


def start(cli, *args):
    process = cli.start(*args, "--web-port", 0)
    return process, re.search(r"http://127\.0\.0\.1:\d+/", read_until(process.stderr, "/\n")).group()


def arm(fault=None, seconds=10, **options):
    setup, windows = sources.simulated_arm(fault, seconds, **options)
    windows = list(sources.limited(windows, setup, seconds))
    return Wearable(windows, setup, SECRET, fast=True), windows


@contextmanager
def after_a_take(*boards):
    """A scope that is still up, though its take has ended."""
    with serving(0) as scope:
        listen.run_take([one.link() for one in boards], demo_trust(*boards), None, True, scope=scope)
        yield scope.url


def shows(page, selector, text):
    page.locator(selector).filter(has_text=text).first.wait_for()


def test_a_taken_port_is_refused_before_the_take_starts(cli, board, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        args = ("listen", board.port, "--out", "take.s2s", "--web-port", taken.getsockname()[1])
        assert "Choose another port with --web-port" in cli.run(*args, status=2).stderr
    assert not board.heard and not (tmp_path / "take.s2s").exists()


def test_the_scope_is_on_loopback_and_refuses_other_origins():
    def status(**headers):
        connection = HTTPConnection(urlsplit(scope.url).netloc, timeout=PATIENCE_S)
        connection.request("GET", "/events", headers=headers)
        return connection.getresponse().status

    with serving(0) as scope:
        scope.feed.publish("take", {})
        assert scope.server_address[0] == "127.0.0.1" and status() == 200
        assert status(Origin="http://other.example") == 403
        assert status(Host=f"other.example:{scope.server_port}") == 403


def test_the_static_site_has_no_scope():
    assert "scope.js" in site.scope_files() and not [name for name in site.files() if "scope" in name]


@pytest.mark.slow
def test_a_page_that_reads_nothing_holds_up_no_take(capsys):
    board, windows = arm(emg_channels=8)
    with socket.socket() as stalled, serving(0) as scope:
        stalled.settimeout(PATIENCE_S)
        stalled.connect(scope.server_address)
        scope.feed.publish("filler", "x" * 30_000_000)  # more than the sockets hold
        stalled.sendall(f"GET /events HTTP/1.0\r\nHost: {urlsplit(scope.url).netloc}\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.0 200"
        assert listen.run_take([board.link()], demo_trust(board), None, True, scope=scope) == 0
    assert json.loads(capsys.readouterr().out)["windows"]["verified"] == len(windows)


def test_a_blocked_terminal_holds_up_no_page(monkeypatch):
    ended, waits = Event(), []
    monkeypatch.setattr(PlainView, "add", lambda *_: waits.append(ended.wait(PATIENCE_S)))
    board, _ = arm(seconds=3)
    with serving(0) as scope:
        monkeypatch.setattr(scope.feed, "publish", lambda kind, *_, **__: kind == "ended" and ended.set())
        listen.run_take([board.link()], demo_trust(board), None, True, scope=scope)
    assert waits and all(waits)


def test_a_take_from_its_first_preview_to_its_end(browser, cli, board):
    process, url = start(cli, "listen", board.port, "--key", board.key, "--out", "take.s2s")
    wait_until(lambda: b"preview" in board.heard)  # though the output is piped
    with visiting(browser, url) as page:

        def previewing():
            board.stream(0.08)
            return page.locator(".board:has(.source.unsigned) .emg .preview", has_text="live").count()

        wait_until(previewing)
        board.stream(2)
        shows(page, ".emg .signed", "signed: sound")
        shows(page, ".emg .unit", "counts")
        board.send(Frame.unsigned(Kind.STATUS, MARKUP.encode()).encode())
        page.reload()
        shows(page, "#log", MARKUP)
        shows(page, ".signature", "good, from")
        assert not page.locator("img").count()

        board.unplug()
        shows(page, ".troubled .cause", "has gone away")
        board.plug()
        shows(page, "#log", "is back")
        board.wait_for_host()
        process.send_signal(signal.SIGINT)
        shows(page, "#contact", "The take has ended")
        shows(page, ".result.passed", "authentic, complete")
    finish(process)
    cli.run("verify", "take.s2s", "--key", board.key)


def test_a_board_without_previews_shows_its_windows_until_the_host_is_lost(browser, cli, board):
    board._wearable._app.load_previews = None
    process, url = start(cli, "listen", board.port, "--key", board.key)
    board.wait_for_host()
    board.stream(2)
    with visiting(browser, url, expected=["net::ERR_"]) as page:
        shows(page, ".source", "windows 0 to 1, every sample. Previews: none: the board has older firmware")
        page.wait_for_function(INKED, arg=".emg")
        process.send_signal(signal.SIGSTOP)
        shows(page, ".lost #contact", "Contact with s2s-host is lost")
        process.send_signal(signal.SIGCONT)
        page.locator("#contact:empty").wait_for(state="attached")
        process.kill()
        shows(page, ".lost #contact", "Contact with s2s-host is lost")


def test_an_untrusted_window_is_only_a_claim_and_is_not_drawn_as_signed(browser, cli, board):
    _, url = start(cli, "listen", board.port)
    board.wait_for_host()
    board.stream(1)
    with visiting(browser, url) as page:
        shows(page, ".signature.failure", "UNTRUSTED")
        shows(page, ".window", "only a claim")
        assert page.locator(".tier").get_attribute("class").split() == ["tier"]
        page.click("[name=signed]")
        shows(page, ".source", "No verified window")


def test_eight_channels_can_be_read_sample_by_sample_and_zoomed_by_keyboard(browser):
    board, windows = arm("emg-lead-off", emg_channels=8)
    with after_a_take(board) as url, visiting(browser, url, viewport=WIDE) as page:
        shows(page, ".source", "Signed windows 0 to 3")
        assert page.locator(".emg .unit").all_inner_texts() == ["µV"] * 8
        assert page.locator(".emg .signed").all_inner_texts() == ["signed: sound"] * 7 + ["signed: lead off"]
        for name, times in (
            ("in", "2.560 to 7.680"),
            ("earlier", "0.000 to 5.120"),
            ("out", "0.000 to 10.240"),
        ):
            tab_to(page, f"[name={name}]")
            page.keyboard.press("Enter")
            shows(page, ".source", f"Held, from {times} s")

        box = page.locator(".emg .u-over").nth(2).bounding_box()
        page.mouse.move(box["x"] + 0.05 * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.15 * box["width"], box["y"] + 20, steps=3)
        page.mouse.up()
        shows(page, ".source", re.compile(r"Held, from 0\.5\d+ to 1\.5\d+ s"))
        page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 20)
        shows(page, ".reading", "at 1.0")
        time_s, value = map(float, re.findall(r"-?[\d.]+", page.locator(".reading").nth(2).inner_text()))
        assert value == pytest.approx(windows[0].emg[round(1000 * time_s), 2] * 0.3815, rel=1e-3)

        page.set_viewport_size({"width": 320, "height": 640})
        page.wait_for_function("() => document.querySelector('canvas').clientWidth < 320")


def test_three_boards_each_have_their_verdict_and_one_its_steady_cause(browser):
    boards = sources.arm_boards(3, "swapped-axes", 13, True)
    with after_a_take(*boards) as url, visiting(browser, url, color_scheme="dark") as page:
        shows(page, "#contact", "The take has ended")
        segments = [re.search(r": (\w+)", text)[1] for text in page.locator(".board h2").all_inner_texts()]
        assert segments == ["forearm", "upper_arm", "torso"]
        assert [text == "REJECTED" for text in page.locator(".tier").all_inner_texts()] == [
            True,
            False,
            False,
        ]
        shows(page, ".cause", "two gyro axes swapped. Check that gyro and accelerometer")
        (fault,) = page.locator(".faults li").all_inner_texts()
        assert "over several windows" in fault and "y and z axes swapped" in fault
        for number in (1, 2, 3):
            page.wait_for_function(INKED, arg=f".board:nth-child({number}) .imu")


def test_a_prompt_counts_down_over_live_signals_and_its_label_stays_text(browser, cli, tmp_path):
    gesture = f'{{ label = "{MARKUP}", instruction = "<b>firmly</b>" }}'
    (tmp_path / "study.toml").write_text(
        f'version = 1\nname = "x"\nrepetitions = 1\nhold_s = 60\nrest_s = 1\ngestures = [{gesture}]\n'
    )
    process, url = start(cli, "demo", "--protocol", "study.toml")
    with visiting(browser, url, expected=["net::ERR_"]) as page:
        shows(page, "#prompt.hold", f"NOW {MARKUP} <b>firmly</b>")
        assert not page.locator("#prompt :is(img, b)").count()
        first = int(page.inner_text("#countdown").removesuffix(" s"))
        wait_until(lambda: int(page.inner_text("#countdown").removesuffix(" s")) < first)
        shows(page, ".source.unsigned", "Unsigned previews")
        page.wait_for_function(INKED, arg=".emg")
        process.kill()
        page.locator("#prompt").wait_for(state="hidden")  # or the wearer would hold on for ever
