"""Each lasting fault gets its true cause, and a correction only where that is proven."""

import re
from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import encoding
from s2s_host._audit.corrections import combined, corrected
from s2s_host._audit.recording import audit
from s2s_host._sim.body import simulate
from s2s_host._sim.lasting_faults import LASTING
from support.auditing import arm, found, loaded
from support.folders import cases_dir, datasets_dir

CLEAN = replace(arm(), emg=None)
IMU_FAULTS = [name for name in LASTING if not name.startswith("emg")]


def error(signals, clean):
    return max(
        np.sqrt(np.nanmean((a - b) ** 2) / np.mean(b**2))
        for a, b in ((signals.accel, clean.accel), (signals.gyro, clean.gyro))
    )


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", IMU_FAULTS)
def test_a_lasting_fault_gets_its_cause_and_no_other(name, seed):
    fault = LASTING[name]
    laid = fault.lay(CLEAN, np.random.default_rng(seed))
    result = audit(loaded(laid.signals), "forearm")
    causes = [one for one in result.findings if one.code != "clipped"]
    assert result.state != "ready" and causes and {one.code for one in causes} <= set(fault.codes)
    assert set(laid.channels) <= {channel for one in causes for channel in one.channels}
    if fault.invertible or laid.mendable:
        assert error(corrected(laid.signals, combined(causes)), laid.mendable or CLEAN) < (
            0.1 if fault.invertible else 0.26
        )
    else:
        assert not combined(causes)


def test_a_fault_in_one_span_costs_only_its_windows():
    gyro = CLEAN.gyro.copy()
    gyro[1000:1500, 1] = gyro[1000, 1]
    result = audit(loaded(replace(CLEAN, gyro=gyro)))
    (stuck,) = result.findings
    assert (stuck.state, stuck.channels, stuck.spans) == ("review", ("gy",), (pytest.approx((10, 15)),))
    assert [bool(window.faults) for window in result.windows] == [False] * 3 + [True] * 3 + [False] * 4
    assert result.usable_s == pytest.approx(7 * 2.56)


def test_two_faults_at_once_are_both_mended():
    both = replace(CLEAN, accel=CLEAN.accel / 9.80665, gyro=np.degrees(CLEAN.gyro))
    findings = audit(loaded(both)).findings
    assert {one.code for one in findings} == {"accel-units", "gyro-units"}
    assert error(corrected(both, combined(findings)), CLEAN) < 1e-9


def half_swapped(gyro):
    return np.vstack((gyro[:1280], gyro[1280:, [1, 0, 2]]))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda s: replace(s, gyro=half_swapped(s.gyro)),
        lambda s: replace(s, gyro=np.vstack((s.gyro[:1280], 4 * s.gyro[1280:]))),
        lambda s: replace(s, accel=np.vstack((s.accel[:1000], 2 * s.accel[1000:]))),
        lambda s: replace(s, gyro=simulate(25.6, 5, 100.0).gyro),
        lambda s: replace(s, gyro=s.gyro * [4, 1, 0.25]),
        lambda s: replace(s, accel=s.accel * [1, 1, 3]),
        lambda s: replace(s, accel=np.add(s.accel, [0, 15, 0])),
    ],
    ids=[
        "swap-partway",
        "gyro-range-partway",
        "accel-range-partway",
        "foreign",
        "gyro-axis",
        "accel-axis",
        "offset",
    ],
)
def test_a_fault_that_no_one_correction_explains_gets_none(spoil):
    result = audit(loaded(spoil(CLEAN)), "forearm")
    assert result.state != "ready" and not combined(result.findings)


def test_a_burst_of_wild_values_is_not_blamed_on_the_gyro():
    accel = CLEAN.accel.copy()
    accel[700:710] = 500
    assert not any(code.startswith("gyro") for code in found(audit(loaded(replace(CLEAN, accel=accel)))))


def test_a_coarse_sensor_at_rest_is_neither_stuck_nor_copied():
    rng = np.random.default_rng(0)
    accel = np.round(rng.normal([0.05, 0.05, 9.8], 0.02, CLEAN.accel.shape), 1)
    still = replace(CLEAN, accel=accel, gyro=np.round(rng.normal(0, 0.02, accel.shape), 1))
    assert not found(audit(loaded(still))).keys() & {"stuck", "copied", "invalid-samples", "overflow"}


def test_unwrapping_undoes_wrapping():
    rng, t = np.random.default_rng(0), np.arange(500) / 100
    for _ in range(50):
        smooth = np.sin(2 * np.pi * rng.uniform(0.5, 2) * t + rng.uniform(0, 7)) + rng.normal(0, 0.01, len(t))
        limit = rng.uniform(0.5, 0.95)
        np.testing.assert_allclose(
            encoding.unwrapped((smooth + limit) % (2 * limit) - limit, 2 * limit), smooth, atol=1e-9
        )


@pytest.mark.parametrize(
    ("name", "state", "code", "channels", "correction"),
    [
        ("accel_axes_identical", "quarantined", "copied", "ax ay az", {}),
        ("accel_half", "quarantined", "accel-scale", "ax ay az", {"accel_scale": 2}),
        ("accel_unsigned", "quarantined", "overflow", "ax ay az", None),
        ("accel_x2_walk", "quarantined", "accel-scale", "ax ay az", {"accel_scale": 0.5}),
        ("accel_y_stuck", "quarantined", "stuck", "ay", {}),
        ("accel_z_stuck_no_gyro", "quarantined", "stuck", "az", {}),
        ("ankle_unnamed", "review", "segment-doubtful", "", {"segment": "shank"}),
        ("bytes_swapped", "quarantined", "byte-order", "ax ay az gx gy gz", None),
        ("fifo_slips_halfway", "review", "fifo-slip", "ax ay az gx gy gz", None),
        ("gyro_sentinel_rows", "quarantined", "invalid-samples", "gx gy", {}),
        ("gyro_wraps_250dps", "quarantined", "overflow", "gx gz", None),
        ("gyro_z_copies_y", "quarantined", "copied", "gy gz", {}),
        ("zero_filled_stretch", "review", "stuck", "ax ay az", {}),
    ],
)
def test_the_reported_cases(name, state, code, channels, correction):
    segment = "shank" if name == "gyro_wraps_250dps" else None
    (recording,) = s2s_host.audit(cases_dir() / f"diagnosis/{name}.csv", segment=segment).to_dict()[
        "recordings"
    ]
    (finding,) = recording["findings"]
    assert (recording["state"], finding["code"], finding["channels"]) == (state, code, channels.split())
    assert correction is None or finding["correction"] == correction
    if name == "fifo_slips_halfway":
        assert finding["spans"][0]["start_s"] == 11 and recording["usable_minutes"] == pytest.approx(
            4 * 2.56 / 60, abs=1e-3
        )
    if name == "zero_filled_stretch":
        assert recording["usable_minutes"] == pytest.approx(0.41, abs=0.005)


@pytest.mark.slow
def test_the_gyros_that_hugadbs_authors_list_as_amplified():
    listed = {"01_00": "", "03_00": "rf rs rt", "05_00": "rf lf rs", "18_03": "rf rs lf ls lt"}
    for recording in s2s_host.audit(datasets_dir() / "hugadb").to_dict()["recordings"]:
        take, sensor = re.search(r"(\d\d_\d\d).txt:(\w+)", recording["name"]).groups()
        scales = [
            one["correction"].get("gyro_scale")
            for one in recording["findings"]
            if one["code"].startswith("gyro")
        ]
        is_amplified = sensor.lower() in listed.get(take, "rf rs rt lf ls lt").split()
        assert scales == [pytest.approx(0.1, rel=0.26)] * is_amplified, recording["name"]
