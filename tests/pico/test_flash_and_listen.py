"""From stock MicroPython to verified windows, with the real commands, on an emulated Pico."""

import subprocess
import sys

import numpy as np
import pytest

from support.cli import Cli, codes
from support.pico_bench import FLASH_PATIENCE_S, Bench, place, say

WINDOWS = 20


@pytest.fixture(scope="module")
def bench(uf2, tmp_path_factory):
    from pico.bridge import emulated_pico
    from pico.feed import recordings, write_feed

    folder = tmp_path_factory.mktemp("pico")
    source, pieces = recordings()
    feed = write_feed(folder, pieces)
    cli = Cli(folder)
    with emulated_pico(uf2, feed=folder) as port:
        version = on_board(port, "import sys; print(sys.version.split('; ')[1].split(' on ')[0])")
        say(f"Emulated Pico, {version}, MPU-6050 at {feed.true_imu_rate_hz:g} Hz and ADC fed from {source}")
        yield Bench(cli, port, feed)
        cli.end_all()


@pytest.fixture(scope="module")
def take(bench):
    bench.flash()
    return bench.listen("first.s2s", WINDOWS)


def on_board(port, *args):
    command = [sys.executable, "-m", "mpremote", "connect", port, "exec", *args]
    done = subprocess.run(command, capture_output=True, text=True, timeout=FLASH_PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def places(feed, windows):
    imu, emg = np.vstack([w.imu for w in windows]), np.vstack([w.emg for w in windows])
    return place(feed.imu, imu), place(feed.emg[:, : emg.shape[1]], emg)


def test_windows_verify(take):
    assert take.result["ok"] and not codes(take.result), take.result
    assert take.result["windows"]["verified"] >= WINDOWS
    counts, tiers = (
        ", ".join(f"{count} {name}" for name, count in take.result[key].items() if count)
        for key in ("windows", "tiers")
    )
    say(f"flash, then listen: {counts} ({tiers})")


def test_samples_are_those_fed_and_none_is_lost(bench, take):
    assert {(w.imu_lost, w.emg_lost, w.emg_late, w.clock_steps) for w in take.windows} == {(0, 0, 0, 0)}
    places(bench.feed, take.windows)
    imu, emg = sum(len(w.imu) for w in take.windows), sum(len(w.emg) for w in take.windows)
    say(f"samples: {imu} IMU and {emg} EMG rows equal to those fed in; none lost or late")


def test_emg_is_on_the_imus_timeline(bench, take):
    feed, errors_s = bench.feed, []
    imu_row, emg_row = places(feed, take.windows)
    loop_s = len(feed.emg) / feed.emg_rate_hz
    for window in take.windows:
        for i, j in (0, 0), (len(window.imu) - 1, len(window.emg) - 1):
            true_s = (emg_row + j) / feed.emg_rate_hz - (imu_row + i) / feed.true_imu_rate_hz
            signed_s = window.emg_offset_us / 1e6 + j / feed.emg_rate_hz - i * 1000 / window.imu_rate_mhz
            errors_s.append((signed_s - true_s + loop_s / 2) % loop_s - loop_s / 2)
        imu_row, emg_row = imu_row + len(window.imu), emg_row + len(window.emg)
    # The ADC is fed the nearest row, so a sample's true time is known to half a period.
    worst_ms = 1000 * (np.abs(errors_s).max() + 0.5 / feed.emg_rate_hz)
    assert worst_ms <= 5, np.round(errors_s, 4)
    say(f"timing: EMG within {worst_ms:.1f} ms of the IMU, at both ends of every window")


def test_a_streaming_board_keeps_its_key_through_a_flash(bench, take):
    keys = bench.keys()
    bench.flash()
    again = bench.listen("second.s2s", 2)
    before, after = take.events[0].header, again.events[-1].header
    assert bench.keys() == keys == [before.identity.hex()] == [after.identity.hex()]
    assert after.flash_id != before.flash_id
    say(f"re-flash while streaming: same key, {again.result['windows']['verified']} more windows verified")


def test_the_watchdog_spares_a_board_stopped_by_mpremote(bench, take):
    assert on_board(bench.port, "import time; time.sleep(9); print('alive')") == "alive"
    say("watchdog: mpremote stops the stream and holds the board for 9 s with no reset")


def test_the_watchdog_restarts_a_board_that_hangs(bench, take):
    hang = "import time; from s2s.watchdog import Watchdog; Watchdog('rp2040'); time.sleep(3600)"
    on_board(bench.port, "--no-follow", hang)
    again = bench.listen("third.s2s", 1)
    assert again.events[-1].header.boot_count > take.events[0].header.boot_count
    say("watchdog: a hung board restarts and streams again")
