"""What a mark, or a revoked key, does to check, report and export."""

import json
from pathlib import Path

import numpy as np
import pytest

from s2s_host._stream.frames import Kind
from s2s_host._stream.messages import HostTime, clock_record, parse_clock
from s2s_host._stream.recording import MAGIC, read_records
from s2s_host._trust.keys import public_key_of
from s2s_host._trust.ledger import home
from support.stream import OTHER_SECRET, PUBLIC_KEY

KEY = PUBLIC_KEY.hex()
MIDDLE = ("--since", "2027-01-15T08:00:06Z", "--until", "2027-01-15T09:00:09+01:00")  # windows 2 and 3


def held(run, take, *flags, status=1):
    (recording,) = run("check", take, *flags, "--json", status=status)["recordings"]
    assert (recording["state"] == "quarantined") == (status == 1)
    return [number for number, window in enumerate(recording["windows"]) if window["marks"]]


@pytest.mark.parametrize(
    ("period", "windows"),
    [
        (MIDDLE, [2, 3]),
        (("--since", "2027-01-15T08:00:12.799Z"), [4, 5]),
        (("--since", "2027-01-15T08:00:12.801Z"), [5]),
        (("--until", "2027-01-15T08:00:02.559Z"), [0]),
        (("--until", "2027-01-15T08:00:02.561Z"), [0, 1]),
        ((), [0, 1, 2, 3, 4, 5]),
        (("--until", "2027-01-15T07:59:59Z"), []),
        (("--since", "2027-01-15T08:00:16Z"), []),
    ],
)
def test_a_mark_covers_the_windows_in_its_period(run, take, period, windows):
    run("quarantine", "add", "arm", *period, "--reason", "dropped")
    assert held(run, take, status=1 if windows else 0) == windows


def test_only_the_marked_span_is_to_be_redone_and_lifting_releases_all(run, take):
    before = take.read_bytes()
    run("quarantine", "add", KEY[:8], *MIDDLE, "--reason", "<b>dropped\x1b[2J")
    (recording,) = run("check", take, "--json", status=1)["recordings"]
    assert recording["record_again"] == [{"start_s": 5.12, "stop_s": 10.24}]
    assert recording["usable_minutes"] == 0
    for text in (run("check", take, status=1), run("quarantine"), run("inspect", take, status=1)):
        assert "<b>dropped" in text and "\x1b" not in text
    run("report", take, "--out", "r.html", status=1)
    page = Path("r.html").read_text()
    assert "&lt;b&gt;dropped" in page and "<b>dropped" not in page
    run("verify", take)

    run("quarantine", "lift", 1, "--reason", "wrong board")
    assert held(run, take, status=0) == []
    (mark,) = run("quarantine", "list", "--json")["marks"]
    assert mark["lifted_at"] and (mark["device"], mark["lift_reason"]) == ("arm", "wrong board")
    assert take.read_bytes() == before


@pytest.mark.parametrize("flags", [(), ("--key", KEY), ("--include-unverified",), ("--segment", "hand")])
def test_export_leaves_marked_windows_out(run, take, flags):
    run("quarantine", "add", "arm", *MIDDLE, "--reason", "dropped")
    assert "Left out 2 windows" in run("export", take, "--out", "o.npz", *flags, status=1)
    with np.load("o.npz") as out:
        assert set(out["window"]) == set(out["emg_window"]) == {0, 1, 4, 5}
        (omission,) = json.loads(str(out["metadata"]))["left_out"]
    assert (omission["code"], omission["count"]) == ("out-of-spec", 2)


def test_a_mark_is_about_one_key_enrolled_or_not(run, take):
    (home() / "keys.json").unlink()
    run("quarantine", "add", public_key_of(OTHER_SECRET).hex(), "--reason", "another")
    assert held(run, take, status=0) == []
    assert "no enrolled key" in run("quarantine", "add", KEY.upper(), *MIDDLE, "--reason", "dropped")
    assert held(run, take) == held(run, take, "--key", KEY) == [2, 3]


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("shift_s", [None, -86400, 86400])
def test_removed_or_shifted_clock_readings_quarantine_the_whole_recording(run, take, shift_s, closed):
    frames = []
    for frame in read_records(take):
        if frame.kind == Kind.CLOCK and shift_s:
            now = parse_clock(frame)
            frames.append(clock_record(HostTime(now.utc_ns + shift_s * 10**9, now.monotonic_ns)))
        elif frame.kind != Kind.CLOCK and (closed or frame.kind != Kind.CLOSING):
            frames.append(frame)
    take.write_bytes(MAGIC + b"".join(frame.encode() for frame in frames))
    run("quarantine", "add", "arm", *MIDDLE, "--reason", "dropped")
    assert held(run, take) == [0, 1, 2, 3, 4, 5]
    assert "nothing reliable dates" in run("inspect", take, "--at", "2027-01-15T08:00:06Z", status=2)


@pytest.mark.parametrize("flags", [(), ("--key", KEY)])
def test_a_revoked_key_quarantines_everything(run, take, flags):
    before = take.read_bytes()
    run("keys", "revoke", "arm")
    (recording,) = run("check", take, *flags, "--json", status=1)["recordings"]
    assert (recording["state"], recording["usable_minutes"]) == ("quarantined", 0)
    assert "revoked" in [finding["code"] for finding in recording["findings"]]
    assert "1 quarantined" in run("report", take, *flags, "--out", "r.html", status=1)
    assert "revoked" in run("export", take, *flags, "--out", "o.csv", status=1)
    assert not Path("o.csv").exists() and take.read_bytes() == before
    (stream,) = run("inspect", take, *flags, "--json", status=1)["streams"]
    assert stream["key"]["revoked_at"] and not stream["key"]["trusted"]


def test_a_date_alone_includes_its_day(run, take):
    day = ("--since", "2027-01-15", "--until", "2027-01-15")
    mark = run("quarantine", "add", "arm", *day, "--reason", "hot", "--json")
    since, until = (np.datetime64(mark[end].removesuffix("Z")) for end in ("since", "until"))
    assert until - since == np.timedelta64(1, "D")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("add", "leg", "--reason", "x"), "no key named 'leg'"),
        (("add", "arm", "--reason", " "), "a reason is"),
        (("add", "arm", "--reason", "x", "--since", "soon"), "not a date"),
        (("add", "arm", "--reason", "x", "--until", "9999-12-31"), "not a date"),
        (("add", "arm", "--reason", "x", "--since", "2027-02-01", "--until", "2027-01-01"), "is empty"),
        (("lift", "0"), "no mark 0"),
    ],
)
def test_bad_calls_are_refused(run, take, args, cause):
    assert cause in run("quarantine", *args, status=2)
    assert not (home() / "quarantine.json").exists()


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), ('{"version": 2}', "version 2")])
def test_an_unreadable_store_releases_nothing(run, take, content, cause):
    (home() / "quarantine.json").write_text(content)
    assert cause in run("check", take, status=2)
    assert cause in run("export", take, "--out", "o.csv", status=2)
    assert cause in run("quarantine", "add", "arm", "--reason", "x", status=2)
    assert (home() / "quarantine.json").read_text() == content
