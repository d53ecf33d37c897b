"""The real firmware on 32-bit MicroPython, on simulated time, over loopback sockets."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import load_board
from s2s_host._device.wifi import Login
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.messages import challenge_command, close_command
from s2s_host._stream.network import NETWORK_COMMAND, NetworkState, NetworkStatus
from support.air import LINK_KEY, Air, run_on_wifi
from support.bench import assert_counting, board_config
from support.card import FAT32_SECTORS, PAUSING
from support.micropython import runtime
from support.stream import counts

pytestmark = pytest.mark.slow
CARD_IMAGE = Path(__file__).parents[1] / "support" / "card_image.py"


def assert_sampling_never_paused(run):
    """Each window that arrived is whole, and lies where its number says, whatever was missed before it."""
    for event in run.checked:
        window = event.window
        assert (window.imu_lost, window.emg_lost) == (0, 0)
        assert_counting([window])
    first = run.checked[0]
    for event in run.checked:
        samples = [int(w.imu[0, 0]) + (int(w.imu[0, 1]) << 14) for w in (event.window, first.window)]
        assert samples[0] - samples[1] == 256 * (event.sequence - first.sequence)
    assert not run.logged("reset")


def budgeted_bytes(board):
    """This build keeps machine code off the heap."""
    return budget.heap_bytes(board) - budget.machine_code_bytes(board)


def on_console(air):
    return [item for item in Deframer().feed(bytes(air.run.line)) if isinstance(item, Frame)]


def statuses(air):
    return [status for frame in on_console(air) if (status := NetworkStatus.of(frame))]


def typing(line):
    return lambda air: setattr(air, "typed", line)


@pytest.mark.parametrize(
    "config", [board_config(), board_config("esp32s3", emg_hz=200, kind="envelope")], ids=["rp2", "esp32"]
)
def test_a_take_verifies_with_its_previews(tmp_path, config):
    air = run_on_wifi(tmp_path, 14, config=config)
    assert air.run.summary.ok
    assert len(air.run.windows) >= 4
    assert_sampling_never_paused(air.run)
    times_s = [time_s for time_s, _ in air.previews]
    assert len(times_s) > 25
    assert air.run.logged("host name")[0][1] == "s2s-00010203"
    assert air.run.levels("LED")


def test_stalls_and_resets_cost_windows_but_never_a_sample(tmp_path):
    script = [
        *((6, Air.stall), (6.8, Air.resume)),  # shorter than the sender's patience
        *((12, Air.stall), (18, Air.resume)),  # the connection outlives it
        (25, Air.reset),
        *((30, Air.stall), (45, Air.resume)),  # the board gives the connection up
    ]
    air = run_on_wifi(tmp_path, 54, script)
    run = air.run
    assert_sampling_never_paused(run)
    assert len(air.calls) == 3
    sequences = [event.sequence for event in run.checked]
    assert {1, 2, 3, 7, 8, 10, 18, 19} <= set(sequences)
    assert counts(run.summary).keys() <= {"verified", "unchecked", "missing"}
    assert counts(run.summary)["missing"] == sequences[-1] - sequences[0] + 1 - len(sequences) >= 6


def test_with_a_card_they_cost_nothing(tmp_path):
    board = replace(load_board("pico2-w"), wifi=True).with_card(True)
    (tmp_path / "card.img").touch()
    runtime("i386").run(CARD_IMAGE, "format", tmp_path / "card.img", FAT32_SECTORS)
    script = [
        *((8, Air.stall), (38, Air.resume)),
        (41, Air.reset),  # while windows are being fetched
        *((50, Air.stall), (56, Air.resume)),
    ]
    plan = {"card_options": PAUSING, "free_bytes": budgeted_bytes(board) - 5000}
    air = run_on_wifi(tmp_path, 62, script, board.config("test"), **plan)
    run = air.run
    assert run.summary.ok, run.summary.problems
    assert counts(run.summary) == {"verified": len(run.windows)}
    assert len(run.windows) >= 22 and run.summary.fetched >= 11
    assert_sampling_never_paused(run)
    assert any(time_s > 57 for time_s, _ in air.previews)


def test_it_joins_again_after_losing_the_network(tmp_path):
    actions = [[6, "in_range", False], [14, "in_range", True]]
    air = run_on_wifi(tmp_path, 30, [(6, Air.stall), (6, Air.reset), (14, Air.resume)], actions=actions)
    assert_sampling_never_paused(air.run)
    assert air.run.checked[-1].sequence >= 10


def test_the_take_goes_on_after_a_power_cut(tmp_path):
    run = run_on_wifi(tmp_path, 10, boots=2).run
    assert {event.header.boot_count for event in run.checked} == {1, 2}
    assert all(event.status.accepted for event in run.checked)


def test_a_second_computer_cannot_disturb_a_take(tmp_path):
    told = {}

    def intrude(air):
        told["wrong key"] = air.refusal_of(bytes(32))
        told["right key"] = air.refusal_of(LINK_KEY.secret)
        told["answers"] = [
            air.say_directly(data)
            for data in (
                challenge_command(bytes(range(24))),
                close_command(bytes(32)),
                b"\x03\x03\x04\n",  # on a console, Ctrl-C and Ctrl-D
                air.calls[0].up[:400],  # the owner's own lines, overheard
                b"x" * 5000,
                b"",
            )
        ]

    air = run_on_wifi(tmp_path, 18, [(5, intrude)])
    assert "did not accept this computer's link key" in told["wrong key"]
    assert "is in use by another listen" in told["right key"]
    assert all(re.fullmatch(rb"#s2s1 link \w{16} \w{32}\n", answer) for answer in told["answers"])
    assert len(set(told["answers"])) == len(told["answers"]), "a nonce came twice"
    assert air.run.summary.ok
    assert len(air.calls) == 3, "the owner had to call again"
    assert all(event.signed_after_utc_ms is not None for event in air.run.checked[1:])
    assert_sampling_never_paused(air.run)


@pytest.mark.parametrize("margin_used", [0, 5000])
def test_the_budget_is_enough_for_a_take_among_other_callers(tmp_path, margin_used):
    """Previews are the first thing to go, once the margin is being used."""
    board = replace(load_board("pico-w"), wifi=True)
    script = [(5, lambda air: [air.say_directly(b"x" * 5000) for _ in range(10)])]
    air = run_on_wifi(
        tmp_path, 12, script, board.config("test"), free_bytes=budgeted_bytes(board) - margin_used
    )
    assert air.run.summary.ok
    assert len(air.calls) == 1
    assert air.previews or margin_used


def test_the_cable_cannot_disturb_a_take_either(tmp_path):
    script = [(6, typing(challenge_command(bytes(range(24))))), (8, typing(close_command(bytes(32))))]
    air = run_on_wifi(tmp_path, 12, script)
    assert air.run.summary.ok
    assert [status.serving for status in statuses(air)] == [True]
    assert Kind.CLOSING not in {frame.kind for frame in on_console(air)}


@pytest.mark.parametrize(
    ("login", "state"),
    [
        (Login("lab", "correct horse"), NetworkState.JOINED),
        (Login("lab", "wrong horse"), NetworkState.REFUSED),
        (Login("attic", "correct horse"), NetworkState.NOT_FOUND),
    ],
)
def test_the_cable_carries_the_stream_and_says_how_joining_went(tmp_path, login, state):
    script = [(0, lambda air: setattr(air, "listening", False)), (3, typing(NETWORK_COMMAND))]
    air = run_on_wifi(tmp_path, 7, script, login=login)
    [status] = statuses(air)
    assert status.state is state
    assert status.address == ("{}:{}".format(*air.board_address) if state is NetworkState.JOINED else "")
    assert Kind.WINDOW in {frame.kind for frame in on_console(air)}
    for secret in (login.password.encode(), LINK_KEY.secret):
        assert secret not in air.run.line and secret.hex().encode() not in air.run.line
