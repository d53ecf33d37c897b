"""Our own recordings."""

from dataclasses import replace

import pytest

import s2s_host
from s2s_host._audit.contract import Contract
from s2s_host._audit.recording import audit
from s2s_host._io import Overrides, read_one
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.frames import Kind
from s2s_host._stream.judging import reference_checker
from s2s_host._stream.recording import MAGIC, read_records
from s2s_host._trust.keys import public_key_of
from s2s_host._trust.store import KeyStore
from support.auditing import arm, found
from support.stream import ED25519, OTHER_SECRET, PUBLIC_KEY, SECRET, Session, flip, on_window, resign


@pytest.fixture(scope="module")
def windows():
    setup = setup_for(arm(13.0))
    return setup, list(board_windows(arm(13.0), setup))


@pytest.fixture
def take(tmp_path, windows):
    def record(line=lambda frame: [frame]):
        path, (setup, source) = tmp_path / "take.s2s", windows
        board = Wearable(source, setup, SECRET, ED25519, fast=True)
        Session(path, checker=reference_checker).run(board, line)
        return path

    return record


def audited(path, *keys, **options):
    return audit(read_one([path], Overrides(keys=keys)), **options)


def test_an_unknown_key_is_a_finding_and_no_more(take):
    path = take()
    trusted, unknown = audited(path, PUBLIC_KEY), audited(path)
    assert (trusted.state, trusted.findings) == ("ready", [])
    assert (unknown.state, list(found(unknown))) == ("ready", ["unknown-key"])
    assert [w.verdict for w in unknown.windows] == [w.verdict for w in trusted.windows]
    assert unknown.usable_s == trusted.usable_s > 12
    assert Contract(signed=True).apply(trusted).state == "ready"
    assert Contract(signed=True).apply(unknown).state == "quarantined"


def shaken(covered):
    covered[-300:-200] = bytes(range(100))
    return covered


@pytest.mark.parametrize("keys", [(PUBLIC_KEY,), ()], ids=["trusted", "unknown"])
@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("altered", lambda frame: [flip(frame, 400)]),
        ("replayed", lambda frame: [frame, frame]),
        ("disagreeing", lambda frame: [resign(frame, shaken)]),
    ],
)
def test_one_forged_window_quarantines(take, keys, code, change):
    result = audited(take(on_window(2, change)), *keys)
    assert result.state == found(result)[code].state == "quarantined"
    assert len(result.redo) == (code != "replayed")


def test_a_revoked_key_quarantines(take):
    path = take()
    KeyStore().revoke(PUBLIC_KEY.hex())
    result = audited(path)
    assert (result.state, list(found(result)), result.usable_s) == ("quarantined", ["revoked"], 0)


def test_a_take_that_was_cut_short_needs_review(take):
    path = take()
    path.write_bytes(MAGIC + b"".join(frame.encode() for frame in list(read_records(path))[:-3]))
    result = audited(path, PUBLIC_KEY)
    assert (result.state, list(found(result))) == ("review", ["not-closed"])


def test_naming_another_segment_judges_the_signed_windows_again(take):
    path = take()
    signed, again = audited(path, PUBLIC_KEY), audited(path, PUBLIC_KEY, segment="ankle")
    assert {window.verdict.segment for window in again.windows} == {"shank"}
    assert [replace(w, verdict=None) for w in again.windows] == [
        replace(w, verdict=None) for w in signed.windows
    ]


def test_a_key_that_was_not_named_quarantines_and_an_unknown_one_is_not_verified(take, cli):
    path = take()
    result = audited(path, public_key_of(OTHER_SECRET))
    assert (result.state, list(found(result)), result.usable_s) == ("quarantined", ["other-key"], 0)
    assert cli.run("check", path).stdout.startswith("READY: take.s2s, not verified, ")
    assert "not verified" not in cli.run("check", path, "--key", PUBLIC_KEY.hex()).stdout


def test_damage_that_spares_every_window_is_not_forgery(take):
    path = take()
    whole = path.read_bytes()
    clock = [record for record in read_records(path) if record.kind == Kind.CLOCK][2].encode()
    at = whole.index(clock) + 5
    for damaged in (whole + b"\n", whole[:at] + bytes([whole[at] ^ 0x10 or 1]) + whole[at + 1 :]):
        path.write_bytes(damaged)
        result = audited(path, PUBLIC_KEY)
        assert (result.state, list(found(result))) == ("review", ["file-damage"])
        assert not s2s_host.verify(path, PUBLIC_KEY).ok
