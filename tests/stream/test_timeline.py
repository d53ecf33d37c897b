"""The shared timeline against the truth, on simulated time. With -s it prints its figures."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import drift
from s2s_host._core.signals import BoardSetup
from s2s_host._io import Overrides
from s2s_host._io.signed import read_signed, shared_take
from s2s_host._sim.board import digitise
from s2s_host._sim.body import simulate
from s2s_host._stream import messages
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.messages import Member
from s2s_host._stream.recording import RecordingWriter, read_records
from s2s_host._stream.timeline import RoundTrips
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.store import KeyStore
from support.stream import SECRET, TRUST, FakeRejudge, codes, verify_frames
from support.timed_board import BEGAN, ESP32, ESP32_FTDI, PICO, Crystal, Rig

WITH_EMG = BoardSetup(emg_channels=1, emg_rate_hz=200, emg_kind="envelope")


def errors_s(rig):
    """Of every boot. Each must lie within the uncertainty that is claimed for it."""
    found = []
    for errors, boot in rig.errors():
        assert np.abs(errors).max() <= boot.uncertainty_s
        found += errors
    return np.array(found)


def apart_ms(label, *rigs):
    """No two boards can disagree by more, whichever moments are compared."""
    apart = 1000 * np.ptp(np.concatenate([errors_s(rig) for rig in rigs]))
    claimed = 1000 * max(boot.uncertainty_s for rig in rigs for _, boot in rig.errors())
    print(f"\n{label}: {apart:.1f} ms apart; greatest uncertainty {claimed:.1f} ms")
    assert claimed < 7
    return apart


def replayed(records):
    verifier = Verifier(TRUST, FakeRejudge)
    for record in records:
        verifier.feed(record)
    return list(verifier.timeline.clocks().values())


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("member") / "take.s2s"
    with RecordingWriter(path) as writer:
        rig = Rig(PICO, Crystal(50), writer=writer).run(20)
        assert rig.finish().ok
    return list(read_records(path)), *rig.verifier.timeline.clocks().values()


def test_unlike_boards_100_ppm_apart_stay_within_5_ms_for_an_hour():
    rigs = [
        Rig(PICO, Crystal(50, -700, wander_ppm=10), 1),
        Rig(ESP32_FTDI, Crystal(-50, -3, wander_ppm=-10), 2, setup=WITH_EMG),
    ]
    for rig, ppm in zip(rigs, (50, -50), strict=True):
        assert rig.run(3600).finish().ok
        [(_, boot)] = rig.errors()
        assert abs(boot.skew_ppm - ppm) <= boot.skew_uncertainty_ppm < 3
    assert apart_ms("an hour", *rigs) < 5


@pytest.mark.parametrize("other", [PICO, ESP32, ESP32_FTDI], ids=["pico", "esp32", "esp32-ftdi"])
def test_so_do_takes_of_ten_seconds(other):
    rigs = []
    for seed in range(10):
        rigs.append(Rig(PICO, Crystal(50, -3 - 0.37 * seed), seed).run(10))
        rigs.append(Rig(other, Crystal(-50, -9 - 0.29 * seed), 100 + seed, setup=WITH_EMG).run(10))
    assert all(rig.finish().ok for rig in rigs)
    assert apart_ms("ten seconds", *rigs) < 5


def test_a_board_keeps_its_place_after_a_pulled_cable_and_finds_a_new_one_after_a_reboot():
    steady, rig = Rig(PICO, Crystal(50)).run(240), Rig(ESP32, Crystal(-50)).run(40)
    rig.plugged = False
    rig.run(130).plugged = True
    rig.run(170).reboot(Crystal(-50, 171.3))
    assert codes(rig.run(240).finish()) == {"missing"} and steady.finish().ok
    assert [round(boot.offset_s, 1) for _, boot in rig.errors()] == [3.0, -171.3]
    assert apart_ms("a dropout and a reboot", steady, rig) < 5


def test_the_uncertainty_grows_while_a_board_cannot_hear():
    rig = Rig(PICO, Crystal(50, wander_ppm=15)).run(30)
    rig.deaf = True
    rig.run(330).finish()
    [(errors, boot)] = rig.errors()
    assert boot.bounds_s[1] < 0.003 and 0.01 < boot.uncertainty_s >= np.abs(errors).max()


def test_setting_the_hosts_date_moves_nothing_and_slewing_its_clock_little():
    def host(true_s):
        slewed_s = true_s + 500e-6 * np.clip(true_s - 60, 0, 60)
        return slewed_s, slewed_s - 3600 * (true_s > 30)

    rigs = [Rig(PICO, Crystal(50), host=host).run(180), Rig(ESP32, Crystal(-50), host=host).run(180)]
    assert all(rig.finish().ok for rig in rigs)
    first, second = (np.array(errors[:175]) for rig in rigs for errors, _ in rig.errors())
    apart_s = np.abs(first - second).max()  # at the same moments, since the timeline itself bends
    print(f"\na slewed host: {1000 * apart_s:.1f} ms apart")
    assert apart_s < 0.005


@pytest.mark.parametrize("ppm", [900, -20_000])
def test_a_clock_that_is_far_off_is_followed(ppm):
    rig = Rig(PICO, Crystal(ppm)).run(60)
    rig.finish()
    assert np.abs(errors_s(rig)).max() < 0.002


def test_a_jump_of_the_offset_is_not_spread_over_its_neighbours():
    trips = RoundTrips()
    for board_s in np.arange(0.0, 200, 4):
        host_s = board_s + 7 + 0.5 * (board_s > 101)
        trips.add(host_s - 0.001, board_s, board_s, host_s + 0.001)
    trips.add(300, 200, 200.5, 300.1)  # held for longer than the whole trip took
    offsets_s = [trips.offset(board_s)[0] for board_s in (96, 108, 200)]
    assert offsets_s == pytest.approx([7, 7.5, 7.5], abs=0.001)


def test_the_recording_alone_gives_the_same_timeline(recorded):
    records, live = recorded
    [again] = replayed(records)
    assert again.shared_s.tolist() == live.shared_s.tolist() and again.describe() == live.describe()


@pytest.mark.parametrize("replies", ["absent", "false"])
def test_without_credible_replies_arrivals_are_used_and_no_uncertainty_is_claimed(recorded, replies):
    def spoilt(frame):
        if frame.kind != Kind.TIME:
            return [frame]
        seconds = int.from_bytes(frame.content[:4], "little") - 1
        earlier = Frame.unsigned(Kind.TIME, seconds.to_bytes(4, "little") + frame.content[4:])
        return [earlier] if replies == "false" else []

    records, live = recorded
    [boot] = replayed([one for frame in records for one in spoilt(frame)])
    assert boot.uncertainty_s is None and "arrival alone" in boot.describe()
    assert PICO.work_s < live.offset_s - boot.offset_s < 0.25


def test_replies_outside_the_seal_are_not_used(recorded, tmp_path):
    records, live = recorded
    at = next(n for n, frame in enumerate(records) if frame.kind == Kind.CLOSE_REQUEST) + 1
    last = next(frame for frame in reversed(records) if frame.kind == Kind.TIME)
    inserted = [
        messages.clock_record(replace(BEGAN, monotonic_ns=BEGAN.monotonic_ns + 18 * 10**9)),
        Frame.unsigned(Kind.TIME_REQUEST, b"late"),
        Frame.unsigned(Kind.TIME, b"\x16" + bytes(11) + b"late" + last.content[-4:]),
    ]
    assert replayed(records[:at] + inserted + records[at:])[0].shared_s.tolist() == live.shared_s.tolist()


def test_the_board_signs_its_membership_even_if_the_take_is_never_closed(recorded, tmp_path):
    (first, *rest), _ = recorded
    other = replace(Member.parse(first), shared_id=b"\1" * 16).record()
    assert codes(verify_frames(tmp_path / "a", [first, *rest[:-1]])) == {"not-closed"}
    assert codes(verify_frames(tmp_path / "b", [other, *rest[:-1]])) == {"not-closed", "edited"}
    assert codes(verify_frames(tmp_path / "c", rest)) == {"edited"}
    assert "malformed" in codes(verify_frames(tmp_path / "d", [first, first, *rest]))
    paths = [tmp_path / name for name in ("a", "b", "c", "absent", "")]
    assert [shared_take(path) for path in paths] == [bytes(16), b"\1" * 16, None, None, None]


def test_members_load_with_the_true_time_of_each_sample_and_their_own_clock_rate(tmp_path):
    KeyStore().import_hmac_secret("arm", SECRET)
    arm = simulate(60, seed=1, emg_rate_hz=200, emg_kind="envelope")
    window = digitise(arm.between(0, 3), WITH_EMG)
    for kind, crystal in ((PICO, Crystal(2000, -5.2)), (ESP32, Crystal(-2000, -7.7))):
        path = tmp_path / f"{crystal.ppm}.s2s"
        with RecordingWriter(path) as writer:
            rig = Rig(kind, crystal, setup=WITH_EMG, samples=window, writer=writer)
            assert rig.run(45).finish().ok
        loaded, recording = read_signed("", path, Overrides()), s2s_host.load(path)
        spans = loaded.provenance.windows
        for raw, rate_hz in ((recording.imu_raw, 100), (recording.emg_raw, 200)):
            shared_s = (np.array(raw["timestamps_ns"]) - BEGAN.utc_ns) / 1e9
            true_s = [crystal.true_s(spans[0].board_s + n / rate_hz) for n in range(len(shared_s))]
            assert np.abs(shared_s - true_s).max() < 0.0025
        zero_s = (loaded.origin_ns - BEGAN.utc_ns) / 1e9
        assert zero_s + spans[-1].start_s == pytest.approx(crystal.true_s(spans[-1].board_s), abs=0.0025)
        assert any("shared timeline: offset" in note for note in loaded.reading.notes)
    assert drift.clock_rate_of(spans).ppm == pytest.approx(crystal.ppm, abs=300)
