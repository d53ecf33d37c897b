"""The benchmark's arithmetic, and its refusal to time wrong answers."""

import os
from pathlib import Path

import pytest

pytest.importorskip("littlefs", reason="needs the emulated Pico: run make pico")

from benchmarks.speed import builds, report, stages
from benchmarks.speed.rig import CYCLES_PER_MS, BenchError
from benchmarks.speed.sections import cpu_figures, several_figures
from benchmarks.speed.streaming import gap_figures
from s2s_host._sim.runtime import source_dir


def test_a_collection_is_no_gap_and_only_a_gaps_start_makes_a_timer_late():
    notes = [(ms * CYCLES_PER_MS, mark) for ms, mark in [(0, 0), (2, 0), (22, 1), (27, 0), (29, 0), (30, 0)]]
    assert gap_figures(notes) == {"longest_ms": 5, "late_percent_at_200_hz": 25}


def test_cpu_is_the_busiest_window_with_its_share_of_a_collection():
    periods = [
        {"window_ms": 2000, "busy_ms": busy_ms, "bus_ms": 60, "flash_ms": 20} for busy_ms in (80, 98, 86)
    ]
    figures = cpu_figures(periods, {"gc_ms_per_window": 2})
    assert (figures["cpu_percent"], figures["i2c_percent"]) == (5, 3)
    assert (figures["awake_percent"], figures["awake_worst_percent"]) == (8.5, 9)


def test_the_first_seconds_of_asking_for_the_time_are_counted_apart():
    periods = [
        {"window_ms": 2000, "busy_ms": ms - 30, "bus_ms": 10, "flash_ms": 20}
        for ms in (198, 218, 98, 138, 98)
    ]
    figures = several_figures(periods, {"gc_ms_per_window": 2})
    assert figures == {"eager_percent": 11, "worst_percent": 7, "mean_percent": 6}


def test_one_channel_is_singular():
    row = {"emg_channels": 1, "imu_rate_hz": 500, "awake_percent": 9, "limit": "none"}
    assert report.table({"capacity": [row]}).count("1 EMG channel") == 2
    assert "channels" not in report.table({"capacity": [row]})


def test_a_missed_target_is_marked():
    table = report.table({"laws_ms": 45.5, "ed25519_ms": 44.0})
    assert "45.50 (MISSES 45)" in table and "44.00 (target 45)" in table


@pytest.mark.skipif(
    not os.environ.get("S2S_UF2"),
    reason="needs a MicroPython image for the Pico: set S2S_UF2",
)
def test_a_wrong_signature_is_not_timed():
    files = builds.compiled(source_dir(), thumb=True)
    files["lib/s2s/crypto/__init__.py"] = b"class signer:\n def __init__(*_): pass\n def sign(*_): pass\n"
    with pytest.raises(BenchError, match="differs from libsodium"):
        stages.signing(Path(os.environ["S2S_UF2"]), files, compare=False)
