"""What the report says and carries, without a browser."""

import base64
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import s2s_host
from s2s_host._audit import pipeline
from s2s_host._audit.recording import audit
from s2s_host._audit.sources import Inputs, sources_of
from s2s_host._cli.report import report
from s2s_host._core.recording import Finding, Reading, Recording, Span
from s2s_host._core.verdict import CheckResult
from s2s_host._io import Overrides
from s2s_host._laws.versions import RELEASED
from s2s_host._report import preview, words
from s2s_host._report.causes import explain
from s2s_host._report.history import histories
from s2s_host._report.listing import Listing
from s2s_host._report.samples import Piece, Samples, option_for, samples_of, shared_out
from s2s_host._report.section import fitted, section, with_previews
from support.arm_files import arm, save, with_hum

ROOM = 10**7


def recording(signals, name="arm"):
    return Recording(name, (Path(name),), signals, 0, Reading({}, {}, 100, 1000, True))


def sections_of(inputs, room=ROOM, keys=()):
    overrides, keep = Overrides(keys=keys), partial(section, among=len(inputs.sources), sample_bytes=room)
    return fitted(with_previews(pipeline.run(inputs, pipeline.Options(overrides), keep), overrides), room)


def carried(samples, kind, mended=False):
    """A sensor's times and channels, decoded as the page does."""
    kinds = [(one["kind"], one.get("mended", False)) for one in samples.sensors]
    number, tables = kinds.index((kind, mended)), []
    for start_s, _, *texts in samples.to_dict()["pieces"]:
        if texts[number]:
            planes = np.frombuffer(zlib.decompress(base64.b64decode(texts[number])), np.uint8).reshape(4, -1)
            table = planes.T.copy().view("<f4").reshape(1 + len(samples.sensors[number]["names"]), -1)
            tables.append(np.column_stack((start_s + table[0].astype(float).cumsum() / 1e6, table[1:].T)))
    return np.vstack(tables)


def test_every_sample_is_carried_once():
    signals = arm(7, emg_channels=2)
    samples = samples_of(audit(recording(signals)), ROOM, 1)
    assert samples.is_whole
    for kind, t, rows in (("gyro", signals.t, signals.gyro), ("emg", signals.emg.t, signals.emg.channels)):
        np.testing.assert_allclose(carried(samples, kind), np.column_stack((t, rows)), rtol=1e-7, atol=1e-6)


def test_a_small_budget_keeps_the_fault_and_names_one_that_holds_all():
    inputs = Inputs([recording(arm(26, frozen=[(18, 21)]))])
    (small,) = sections_of(inputs, 30_000)
    ((start_s, stop_s),) = small.samples.spans
    assert start_s <= 18 < stop_s < start_s + 8 and not small.samples.is_whole
    assert sum(piece.size for piece in small.samples.pieces) <= 30_000
    assert option_for([small.samples]) == "`--samples 1` makes room for all."
    assert sections_of(inputs, 10**6)[0].samples.is_whole


@given(st.lists(st.lists(st.integers(0, 200), max_size=6), max_size=6), st.integers(0, 2000))
def test_sharing_never_overspends_and_leaves_no_room_that_a_next_piece_fits(sizes, room):
    asked = [Samples([], [Piece(Span(0, 1), ("x" * size,)) for size in own], len(own), 0) for own in sizes]
    got = shared_out(asked, room)
    left = room - sum(piece.size for one in got for piece in one.pieces)
    assert left >= 0
    for wanted, kept in zip(asked, got, strict=True):
        assert kept.pieces == wanted.pieces[: len(kept.pieces)]
        assert kept.is_whole or wanted.pieces[len(kept.pieces)].size > left


def _slipped(signals):
    imu = signals.imu() / np.repeat((0.004788, 0.001064), 3)
    imu[1100:] = np.roll(np.round(imu[1100:]), 1, axis=1)
    imu = np.round(imu) * np.repeat((0.004788, 0.001064), 3)
    return replace(signals, accel=imu[:, :3], gyro=imu[:, 3:])


FAULTS = {
    "gyro-axes-swapped": ("gyro", lambda signals: replace(signals, gyro=signals.gyro[:, [0, 2, 1]])),
    "gyro-time-offset": ("gyro", lambda signals: replace(signals, gyro=np.roll(signals.gyro, -20, axis=0))),
    "fifo-slip": ("accel", _slipped),
    "emg-hum": ("emg", with_hum),
}


@pytest.mark.slow
@pytest.mark.parametrize("code", FAULTS)
def test_the_signal_after_fix_is_the_one_that_fix_writes(code, tmp_path, monkeypatch):
    kind, spoil = FAULTS[code]
    path = save(spoil(arm(22, emg_channels=int(kind == "emg"))), tmp_path, "arm")
    (fixed,) = s2s_host.fix(path, out=tmp_path / "fixed").to_dict()["recordings"]
    assert fixed["applied"] == [code]
    copy = s2s_host.load(*fixed["files"])
    t = (copy.signals.emg.t if kind == "emg" else copy.signals.t) + copy.origin_ns / 1e9
    rows = copy.signals.emg.channels if kind == "emg" else getattr(copy.signals, kind)
    (one,) = sections_of(sources_of(path, Overrides()))
    assert [finding.code for finding in one.preview.mended] == [code] and one.preview.excerpt is None
    np.testing.assert_allclose(carried(one.samples, kind, True), np.column_stack((t, rows)), 1e-5, 1e-5)

    monkeypatch.setattr(preview, "_MOST_VALUES", 8000)  # as if it were long
    (one,) = sections_of(sources_of(path, Overrides()))
    part = carried(one.samples, kind, True)
    assert 100 < len(part) < 0.6 * len(t) and one.preview.excerpt.start_s <= one.preview.axis.start_s
    expected = rows[np.searchsorted(t, part[:, 0] - 1e-5)]
    assert np.sqrt(np.mean((part[:, 1:] - expected) ** 2)) < 0.2 * rows.std(0).mean()


def test_a_file_that_is_gone_costs_only_its_picture(tmp_path):
    signals = arm(8, emg_channels=0)
    path = save(replace(signals, accel=2 * signals.accel), tmp_path, "arm")
    results = pipeline.run(sources_of(path, Overrides()), pipeline.Options(), section)
    path.unlink()
    assert "arm.imu.csv" in with_previews(results, Overrides())[0].preview.failure


def test_failures_that_a_cause_accounts_for_are_side_effects_and_others_are_not():
    signals = with_hum(arm(16))
    one = section(audit(recording(replace(signals, accel=signals.accel / 2))))
    why = explain(one)
    assert {cause.finding.code for cause in why.causes} == {"accel-scale", "emg-hum"}
    assert why.blamed["force"] == "accel-scale" and "emg_hum" not in why.blamed
    assert list(why.bad_channels) == ["ax", "ay", "az", "emg0"]

    # As when only the comparison of short trials finds the cause, and adds it last.
    symptom, cause = Finding("force", "", "", "quarantined"), Finding("accel-scale", "", "", "review")
    first, second = explain(replace(one, findings=[symptom, Finding("gaps", "", "", "review"), cause])).causes
    assert (first.finding, first.effects, second.finding.code) == (cause, [symptom], "gaps")
    elsewhere = Finding("stuck", "", "", "review", channels=("ax",), spans=(Span(0, 2),))
    assert explain(replace(one, findings=[elsewhere, symptom])).blamed == {}


def test_every_reading_of_every_law_has_plain_words():
    checks = [
        CheckResult("", one.measurement, 0, 0, True, 0, False)
        for laws in RELEASED.values()
        for one in laws.checks
    ]
    assert {check.to_dict()["measurement"] for check in checks} <= set(words.READINGS)


def test_names_that_look_alike_get_links_of_their_own():
    one = section(audit(recording(arm(3, emg_channels=0))))
    listing = Listing([replace(one, name=name) for name in ("a b", "a/b", "a b", "é.csv")])
    assert listing.anchors == ["r-a-b", "r-a-b~2", "r-a-b~3", "r-é.csv"]
    assert set(listing.by_name) == {"a/b", "é.csv"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "seconds", "why"),
    [("emg-hum", 20, None), ("swapped-axes", 20, "gyro-axes-swapped"), ("emg-hum", 5, "too short")],
)
def test_history_plots_a_bias_only_where_it_means_something(cli, fault, seconds, why):
    take = cli.json("demo", "--fast", "--seconds", seconds, "--fault", fault, "--out", "take.s2s")
    inputs = sources_of(cli.folder / "take.s2s", Overrides())
    (device,) = histories(sections_of(inputs, 0, (bytes.fromhex(take["public_key"]),)))
    assert any("bias" in plot.title for plot in device.plots) == (why is None)
    assert why in device.takes[0].no_bias if why else device.takes[0].no_bias is None


@pytest.mark.slow
def test_the_command_says_when_samples_were_left_out(tmp_path):
    path, out = save(arm(28, emg_channels=8), tmp_path, "arm"), tmp_path / "r.html"
    for name in "abc":
        (tmp_path / f"{name}.imu.csv").hardlink_to(path)
        (tmp_path / f"{name}.emg.csv").hardlink_to(tmp_path / "arm.emg.csv")
    done = CliRunner().invoke(report, [str(tmp_path), "--out", str(out), "--samples", "1"])
    assert "zoom reaches only a part of 4 recordings. `--samples" in done.output
    assert out.read_text("utf-8").count("this report holds the samples of only") == 4
