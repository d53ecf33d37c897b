from dataclasses import replace

import numpy as np

from s2s_host._core.signals import BoardSetup
from s2s_host._sim.board import board_windows
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.messages import HostTime
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support import drifting
from support.stream import SECRET, TRUST


def drift_codes(result):
    return {
        one["name"]: [finding["code"] for finding in one["findings"] if "drift" in finding["code"]]
        for one in result["recordings"]
    }


def test_check_finds_the_demos_drift_and_none_in_a_clean_demo(cli):
    cli.run("demo", "--fast", "--seconds", 60, "--out", "clean.s2s")
    cli.run("demo", "--fast", "--seconds", 60, "--out", "drift.s2s", "--fault", "gyro-drift")
    assert drift_codes(cli.json("check", ".")) == {"clean.s2s": [], "drift.s2s": ["gyro-drift"]}


def record(path, day, deg_s, celsius, ppm):
    """A still take of 13 windows, received live from a board whose clock is `ppm` fast."""
    signals, setup = drifting.resting(day, seconds=34), BoardSetup()
    signals = replace(signals, gyro=signals.gyro + np.radians((deg_s, 0, 0)))
    windows = [replace(window, temperature_cdeg=100 * celsius) for window in board_windows(signals, setup)]
    now_ns = 10**9
    board = Wearable(windows, setup, SECRET, monotonic=lambda: now_ns / 1e9 * (1 + ppm / 1e6))
    writer, closing = RecordingWriter(path), False
    take = Take(Verifier(TRUST), writer, lambda: HostTime((20_000 + day) * 86400 * 10**9 + now_ns, now_ns))
    while not take.closed:
        if board.finished and not closing:
            take.request_close()
            closing = True
        board.write(take.commands())
        take.receive(board.read())
        now_ns += 2 * 10**6
    take.finish()
    writer.close()


def test_check_and_report_follow_one_device_across_its_takes(cli, tmp_path):
    record(tmp_path / "z-first.s2s", 1, 0, 20, 0)
    record(tmp_path / "a-second.s2s", 2, 1, 30, 2000)
    result = cli.json("check", ".")
    expected = ["clock-drift", "gyro-drift-between-takes", "clock-drift-between-takes"]
    assert drift_codes(result) == {"z-first.s2s": [], "a-second.s2s": expected}
    assert "+0.1 °/s per °C" in str(result["recordings"][0]["findings"])

    cli.run("report", ".", "--out", "report.html")
    findings, history = (tmp_path / "report.html").read_text(encoding="utf-8").split('id="history"')
    assert "gyro-drift-between-takes" in findings
    assert history.index("z-first.s2s") < history.index("a-second.s2s")
    assert history.count("<svg") == 6
