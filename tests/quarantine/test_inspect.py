import pytest

from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._device.lineage import _are_our_limits
from s2s_host._device.mpy import compile_firmware
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.runtime import load
from s2s_host._trust.keys import public_key_of
from support.dated_takes import record
from support.micropython import BUILD
from support.stream import OTHER_SECRET, PUBLIC_KEY

KEY = PUBLIC_KEY.hex()


@pytest.mark.parametrize(
    ("at", "sequence"), [("0", 0), ("2.559", 0), ("2.56", 1), ("8s", 3), ("2027-01-15T10:00:08+02:00", 3)]
)
def test_it_finds_the_window_that_check_judged(run, take, at, sequence):
    window = run("inspect", take, "--at", at, "--json")["window"]
    assert window["sequence"] == sequence
    assert run("check", take, "--json")["recordings"][0]["windows"][sequence].items() <= window.items()


@pytest.mark.parametrize(
    ("at", "cause"),
    [("99", "from 0 to 15.36 s"), ("2020-01-01", "2027-01-15T08:00:00Z"), ("nan", "from 0"), ("x", "a date")],
)
def test_a_time_outside_the_recording_is_refused(run, take, at, cause):
    assert cause in run("inspect", take, "--at", at, status=2)


def test_another_tools_file_is_refused(run, tmp_path):
    (tmp_path / "a.csv").write_text("t,ax,ay,az\n0,0,0,9.8\n")
    assert "not an s2s recording" in run("inspect", "a.csv", status=2)


def test_it_says_whose_key_signed_and_whether_it_is_trusted(run, take):
    (stream,) = run("inspect", take, "--json")["streams"]
    assert (stream["device"], stream["board"], stream["calibration"]) == ("arm", "simulated", None)
    assert stream["key"] == {"id": KEY, "algorithm": "ed25519", "trusted": True, "revoked_at": None}
    assert stream["sensors"]["imu"]["chip"] == "simulated" and stream["limits"]["same_as_host"]
    assert "NOT trusted" in run("inspect", take, "--key", public_key_of(OTHER_SECRET).hex(), status=1)


@pytest.mark.parametrize(
    ("key", "same", "words"),
    [(KEY, True, "this host flashed it"), (KEY, False, "NOT the firmware"), ("00" * 32, True, "no record")],
)
def test_it_holds_the_firmware_against_what_was_flashed(run, take, key, same, words):
    firmware = run("inspect", take, "--json")["streams"][0]["firmware"]
    assert not firmware["flashed_here"]
    digest = firmware["sha256"] if same else "0" * 64
    FlashLog().add(Flash("simulated", "2027-01-01T00:00:00Z", "pico", None, "", "", digest, "", key, {}))
    assert words in run("inspect", take)


def test_only_a_marked_window_is_quarantined(run, take):
    run("quarantine", "add", "arm", "--since", "2027-01-15T08:00:09Z", "--reason", "dropped")
    assert "Quarantine   none" in run("inspect", take, "--at", 1)
    assert "Mark 1       from 2027-01-15T08:00:09Z on: dropped" in run("inspect", take, "--at", 9, status=1)
    assert run("inspect", take, "--json", status=1)["streams"][0]["quarantined_windows"] == 3


def test_each_boot_is_a_stream_and_its_text_stays_text(run, tmp_path):
    terms = [1_000_000] * 3 + [0] * 6
    calibration = {"digest": "ab" * 32, "date": "2027-01-01T00:00:00Z", "temperature_cdeg": 0, "terms": terms}
    path = record(tmp_path / "two.s2s", (2, 3), flash_id="\x1b[2J\nTrust [red]", calibration=calibration)
    streams = run("inspect", path, "--json")["streams"]
    assert [(stream["boot_count"], stream["windows"]) for stream in streams] == [(1, 2), (2, 3)]
    assert streams[1]["calibration"] == calibration
    assert run("inspect", path, "--at", 6, "--json")["streams"] == streams[1:]
    text = run("inspect", path)
    assert r"\x1b[2J\nTrust [red]" in text and "ab" * 32 in text


@pytest.mark.slow
def test_the_compiled_limits_that_a_real_board_digests_are_the_hosts():
    _, digest = load("s2s.lineage").digests(str(compile_firmware("xtensawin", BUILD / "mpy") / "s2s"))
    assert _are_our_limits(CURRENT.version, digest)
    assert not _are_our_limits(1, digest)
    assert not _are_our_limits(CURRENT.version, "0" * 64)
    assert _are_our_limits(1, "d5d7002becd96d06a0ca1aa8da4c545894e316e2a69124bf8b20d7365a5e2842")  # c9090b4's
