"""`s2s-host calibrate`, from the poses to the values that a later recording loads with."""

import itertools
import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from s2s_host._cli import calibrate as command
from s2s_host._core.signals import GRAVITY
from s2s_host._device.boards import load_board
from s2s_host._device.calibrating import CalibrationData, from_stream
from s2s_host._device.calibration import load_calibration
from s2s_host._device.calibration_fit import MG, still_moments
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._io import Overrides, read_one
from s2s_host._sim.posing import SETUP, Sensor, posed, posed_windows
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.listen import Session
from s2s_host._stream.port import PortError
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import ED25519, TrustedKey
from support.stream import PUBLIC_KEY, SECRET

TRUST = {PUBLIC_KEY: TrustedKey("board", ED25519, PUBLIC_KEY)}.get
SENSOR = Sensor.drawn(3)


def run(*args, status=0):
    done = CliRunner().invoke(
        command.calibrate, [*map(str, args), "--json"], standalone_mode=False, catch_exceptions=False
    )
    assert done.return_value == status, done.output
    return json.loads(done.stdout)


def wearable(**options):
    return Wearable(posed_windows(SENSOR, 3), SETUP, SECRET, fast=True, **options)


def test_the_demo_guides_fits_and_leaves_the_store_alone(cli):
    done = cli.run("calibrate", "--demo", "--out", "kept", "--json")
    result = json.loads(done.stdout)
    assert result["simulated_error_mg"]["before"] > 160 and result["simulated_error_mg"]["after"] < 5
    assert load_calibration(cli.folder / result["file"]).temperature_cdeg == 2650
    assert done.stderr.count("Rest it with") == 6
    assert not cli.home.exists()


def test_the_demo_names_the_missing_pose_and_writes_nothing(tmp_path):
    result = run("--demo", "--fault", "missing-pose", "--out", tmp_path / "kept", status=1)
    assert (result["missing_poses"], result["problems"][0]["code"]) == (["-z"], "poor-coverage")
    assert not (tmp_path / "kept").exists()


def test_a_port_gives_a_kept_file_and_a_flash_command_that_repeats_the_set_up(monkeypatch):
    monkeypatch.setattr(command, "port_named", lambda name: wearable())
    config = load_board("pico").config("simulated") | {"gate": 15}
    FlashLog().add(
        Flash("simulated", "2026-01-01T00:00:00Z", "pico", None, "1.25.0", "armv6m", "", "", "", config)
    )
    result = run("COM3", "--key", PUBLIC_KEY.hex())
    path = Path(result["file"])
    assert path.parent == Path(os.environ["S2S_HOME"]) / "calibrations"
    assert load_calibration(path).key_id == PUBLIC_KEY.hex()
    assert SENSOR.worst_error_mg(load_calibration(path).terms) < 5
    assert shlex.split(result["next"])[:3] == ["s2s-host", "flash", "COM3"]
    assert "--segment forearm --emg-channels 0 --gate 15 --calibration" in result["next"]


def test_a_stranger_on_the_port_is_refused(monkeypatch):
    monkeypatch.setattr(command, "port_named", lambda name: wearable())
    assert run("COM3", status=1)["problems"][0]["code"] == "not-verified"


def test_a_silent_board_is_given_up_on():
    silent = Wearable([], SETUP, SECRET, fast=True)
    with pytest.raises(PortError, match="no live, verified window"):
        from_stream(silent, TRUST, CalibrationData("live"), print, clock=itertools.count().__next__)


def test_a_calibrated_recording_loads_corrected_and_keeps_its_raw_counts(tmp_path):
    signals = posed(SENSOR, 3)
    rows = np.column_stack((signals.t, signals.accel, signals.gyro))
    np.savetxt(tmp_path / "poses.csv", rows, "%.5f", ",", header="time,ax,ay,az,gx,gy,gz", comments="")
    first = load_calibration(Path(run("--from", tmp_path / "poses.csv")["file"]))
    assert (first.key_id, first.source) == (None, "unverified")
    assert SENSOR.worst_error_mg(first.terms) < 5

    board, writer = wearable(calibration=first.for_board()), RecordingWriter(tmp_path / "take.s2s")
    session = Session(board, Take(Verifier(TRUST), writer))
    while not session.done:
        session.step()
        if board.finished:
            session.stop()
    session.finish()
    writer.close()
    assert session.summary().ok

    loaded = read_one([tmp_path / "take.s2s"], Overrides(keys=(PUBLIC_KEY,)))
    assert f"applied the signed calibration {first.digest[:16]} of {first.date}" in loaded.reading.notes
    at_rest = still_moments(loaded.signals)
    assert max(abs(np.linalg.norm(still.accel) - GRAVITY) for still in at_rest) < 5 * MG
    assert np.abs(np.median([still.gyro for still in at_rest], axis=0)).max() < 1e-3

    again = load_calibration(Path(run("--from", tmp_path / "take.s2s", "--key", PUBLIC_KEY.hex())["file"]))
    assert (again.key_id, again.source) == (PUBLIC_KEY.hex(), "recording")
    assert SENSOR.worst_error_mg(again.terms) < 5
