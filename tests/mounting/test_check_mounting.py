import pytest

from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._sim.slow_faults import mount_slip
from s2s_host._sim.wearable import Wearable
from support.stream import OTHER_SECRET, SECRET, Session


def mount_findings(recording):
    return [finding for finding in recording["findings"] if finding["code"].startswith("mount")]


def test_the_demos_slip_is_found_and_a_clean_demo_raises_nothing(cli):
    cli.run("demo", "--fast", "--seconds", 40, "--out", "clean.s2s")
    cli.run("demo", "--fast", "--seconds", 40, "--fault", "mount-slip", "--out", "slip.s2s")
    clean, slip = cli.json("check", "clean.s2s", "slip.s2s")["recordings"]
    assert (clean["state"], mount_findings(clean)) == ("ready", [])
    assert clean["mounting"]["lever_arm_m"] == pytest.approx([0.22, 0.016, -0.013], abs=0.02)
    assert [finding["code"] for finding in mount_findings(slip)] == ["mount-slip"]
    assert slip["mounting"]["changed_at_s"] == pytest.approx(20, abs=3)
    assert "Mounting lever arm 2" in cli.run("check", "slip.s2s").stdout


def test_only_one_devices_takes_are_compared_in_the_order_of_recording(cli, tmp_path):
    takes = {"c": (SECRET, False), "other": (OTHER_SECRET, True), "b": (SECRET, False), "a": (SECRET, True)}
    for seed, (name, (secret, turned)) in enumerate(takes.items()):
        signals = simulate(24, seed, emg_channels=0, fixed_elbow=True)
        signals = mount_slip(signals, at_s=-10) if turned else signals
        setup = setup_for(signals)
        session = Session(tmp_path / f"{name}.s2s")
        session._now_ns = seed * 60 * 10**9
        session.run(Wearable(board_windows(signals, setup), setup, secret, fast=True))
    recordings = cli.json("check", ".")["recordings"]
    ((name, finding),) = [(one["name"], found) for one in recordings for found in mount_findings(one)]
    assert (name[0], finding["code"], finding["state"]) == ("a", "mount-changed", "ready")
    assert finding["message"].startswith("since b")
    cli.run("report", ".", "--out", "report.html")
    assert "mount-changed" in (tmp_path / "report.html").read_text()
