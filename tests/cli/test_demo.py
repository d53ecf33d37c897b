import json
import shlex

import numpy as np
import pytest

from s2s_host._sim.body import simulate
from s2s_host._sim.faults import FAULTS
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import public_key_of
from support.cli import Cli, codes, counts


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """A demo's recording, and its result."""
    cli = Cli(tmp_path_factory.mktemp("take"))
    return cli.folder / "take.s2s", cli.json("demo", "--fast", "--seconds", 8, "--out", "take.s2s")


def windows_in(path):
    return [event for event in read_events(path, Verifier({}.get)) if isinstance(event, WindowChecked)]


def test_runs_about_twenty_seconds_and_leaves_nothing_behind(cli):
    result = cli.json("demo", "--fast")
    assert result["ok"] and counts(result) == {"verified": 8}
    assert result["tiers"]["REJECTED"] == result["tiers"]["UNVERIFIED"] == 0
    assert not list(cli.folder.iterdir())


def test_in_real_time_it_prints_a_command_that_verifies_its_recording(cli):
    cli.home.mkdir()
    (cli.home / "keys.json").write_text("not even read")
    output = cli.run("demo", "--seconds", 1, "--out", "my take.s2s").stdout
    (cli.home / "keys.json").unlink()
    assert cli.run(*shlex.split(output.partition("with: s2s-host ")[2])).stdout.startswith("OK: 1 window,")


def test_a_faulty_window_is_rejected_with_its_reason_and_still_verifies(cli):
    output = cli.run(
        "demo", "--fast", "--seconds", 1, "--fault", "emg-flat", env={"PYTHONIOENCODING": "ascii"}
    )
    line = output.stdout.splitlines()[0]
    assert line.split()[2:4] == ["verified", "REJECTED"] and " failed: " in line


def test_an_unknown_fault_lists_the_names(cli):
    error = cli.run("demo", "--fault", "gremlins", status=2).stderr
    assert all(name in error for name in FAULTS)


def test_replays_all_of_a_csv_recording(cli):
    arm = simulate(6, seed=3, imu_rate_hz=148)
    rows = np.column_stack((arm.t, arm.accel, arm.gyro))
    np.savetxt(cli.folder / "a.imu.csv", rows, delimiter=",", header="t,ax,ay,az,gx,gy,gz", comments="")
    result = cli.json("demo", "--fast", "--replay", "a.imu.csv", "--segment", "ankle", "--out", "a.s2s")
    assert counts(result) == {"verified": 2}
    assert windows_in(cli.folder / "a.s2s")[0].header.setup.segment == "shank"
    assert "needs emg" in cli.run("demo", "--replay", "a.imu.csv", "--fault", "emg-flat", status=2).stderr


def test_replays_its_own_recording_count_for_count(cli, take):
    cli.run("demo", "--fast", "--replay", take[0], "--out", "again.s2s")
    for again, original in zip(windows_in(cli.folder / "again.s2s"), windows_in(take[0]), strict=True):
        np.testing.assert_equal(vars(again.window), vars(original.window))
        assert again.signed == original.signed


def test_a_fault_over_its_own_recording_changes_only_that_sensor(cli, take):
    result = cli.json("demo", "--fast", "--replay", take[0], "--fault", "emg-flat", "--out", "flat.s2s")
    assert result["tiers"]["REJECTED"] == 3
    for flat, original in zip(windows_in(cli.folder / "flat.s2s"), windows_in(take[0]), strict=True):
        np.testing.assert_allclose(flat.window.imu, original.window.imu, atol=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"\xff\x00", "not a CSV"),
        (b"t,ax,ay,az\n0,0,0,9.8\n0.01,0,0,9.8\n", "shorter than one window"),
        (b"s2s recording 1\n", "no readable window"),
        (b"s2s recording 7\n", "format 7"),
    ],
)
def test_an_unusable_replay_is_refused(cli, content, message):
    if content:
        (cli.folder / "in").write_bytes(content)
    assert message in cli.run("demo", "--replay", "in", "--out", "out.s2s", status=2).stderr
    assert not (cli.folder / "out.s2s").exists()


def test_verify_follows_the_key_from_unknown_to_revoked(cli, take):
    path, key = take[0], take[1]["public_key"]
    assert counts(cli.json("verify", path, status=1)) == {"untrusted": 3}
    cli.run("keys", "import", key, "--name", "arm")
    assert cli.json("verify", path).items() <= take[1].items()
    other = public_key_of(bytes(32)).hex()
    assert counts(cli.json("verify", path, "--key", other, status=1)) == {"untrusted": 3}
    cli.run("keys", "revoke", "arm")
    assert "revoked" in codes(cli.json("verify", path, "--key", key, status=1))


def test_verify_fails_a_damaged_recording(cli, take):
    content = bytearray(take[0].read_bytes())
    content[len(content) // 2] ^= 0x55
    (cli.folder / "damaged.s2s").write_bytes(content)
    done = cli.run("verify", "damaged.s2s", "--key", take[1]["public_key"], "--json", status=1)
    assert json.loads(done.stdout)["windows"]["missing"] == 1


@pytest.mark.parametrize(("path", "message"), [("absent.s2s", "No such file"), (__file__, "not an s2s")])
def test_verify_refuses_what_is_not_a_recording(cli, path, message):
    done = cli.run("verify", path, "--json", status=2)
    assert message in done.stderr and not done.stdout


def test_replays_another_tools_file_as_the_flags_say(cli):
    arm = simulate(6, seed=3, imu_rate_hz=119)
    np.savetxt(cli.folder / "a.csv", arm.accel / 9.80665, delimiter=";", header="aX;aY;aZ", comments="")
    assert "--rate" in cli.run("demo", "--fast", "--replay", "a.csv", status=2).stderr
    run = cli.run("demo", "--fast", "--replay", "a.csv", "--rate", 119)
    assert "accel: aX, aY, aZ in g" in run.stderr
    assert "OK: 2 windows" in run.stdout
