"""Version 1 of the laws is released, so nothing in it may move.

If a test here fails, recordings that users hold may no longer verify. Do not change what it expects: put the
change in a new version of the laws.
"""

import importlib
import json
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest

from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.signals import BoardSetup
from s2s_host._laws.v1 import limits
from s2s_host._laws.versions import laws_of
from support import golden_windows
from support.golden_windows import digest

LAWS = laws_of(1)
RUNS = golden_windows.load_runs()
GOLDEN = [json.loads(line) for line in golden_windows.measurements_file(LAWS).read_text("utf-8").splitlines()]


def test_the_tables_have_not_moved():
    """A new firmware may hold the same limits in another file, so `limits_digests` alone may grow."""
    tables = {field.name: getattr(LAWS, field.name) for field in fields(LAWS)}
    assert (
        tables.pop("limits_digests")[0] == "ea45557c812319824282b7d9fd7aa3f8d93cfbbc270d9b35facda5bea91f941c"
    )
    assert tables.pop("carried") == tables.pop("signs") == ()
    assert (
        digest({name: table for name, table in tables.items() if not callable(table)}) == "f277bfca1a2a8c14"
    )
    assert digest((DOMAINS[:6], SEGMENTS[:9])) == "47eb0d8e8ee2cdbe"  # by whose places the tables are read


def test_the_constants_have_not_moved():
    assert (
        digest({name: value for name, value in vars(limits).items() if name.isupper() and name[0] != "_"})
        == "cedf816cda772449"
    )


def test_the_constants_inside_the_formulas_have_not_moved():
    """Some only decide whether a step is taken, and few windows lie near enough to show them."""
    numbers = {}
    for name in (
        "coupling",
        "emg",
        "heartbeat",
        "integrity",
        "lead",
        "measure",
        "motion",
        "rigid",
        "spectrum",
    ):
        module = importlib.import_module(f"s2s_host._laws.v1.{name}")
        numbers[name] = sorted(
            np.ravel(value).tolist() for key, value in vars(module).items() if key.isupper()
        )
    assert digest(numbers) == "e5e0d543a6ffdc7a"


def test_the_tolerances_have_not_moved():
    assert digest(golden_windows.allowances(LAWS)) == "206ac27c99f12626"


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_the_formulas_have_not_moved(run):
    golden_windows.assert_as_pinned(LAWS, run, GOLDEN)


@pytest.mark.parametrize("from_counts", [True, False])
def test_the_golden_windows_exercise_every_measurement(from_counts):
    parts = [part for name, _, parts in GOLDEN if ("from counts" in name) == from_counts for part in parts]
    unused = {name for at, name in enumerate(LAWS.measurements) if not any(part[at] for part in parts)}
    # Counts cannot be bad values, and signals with either fault are rejected before they are measured.
    assert unused == ({"bad_values"} if from_counts else {"bad_values", "clock_steps"})


def test_what_a_law_estimates():
    values = {"tremor_dhz": 95, "emg_match_permille": 500, "emg_lead_ms": 80, "heart_rate_bpm": 61}

    def estimates(passed, values):
        return {k: v for law in LAWS.laws for k, v in LAWS.estimates(law, passed, values).items()}

    assert estimates(True, values) == {"tremor_hz": 9.5, "lead_ms": 80, "heart_rate_bpm": 61}
    assert estimates(False, values) == {"tremor_hz": None, "lead_ms": 80, "heart_rate_bpm": None}
    assert estimates(True, values | {"emg_match_permille": 499})["lead_ms"] is None


def _calibration(at, value):
    terms = [1_000_000] * 3 + [0] * 6
    terms[at] = value
    return tuple(terms)


@pytest.mark.parametrize(
    ("field", "allowed", "refused"),
    [
        (
            "imu_rate_mhz",
            (48_000, 62_500, 96_000, 125_000, 1_000_000),
            (0, 47_999, 62_501, 95_999, 1_050_000),
        ),
        ("accel_scale", (590_000, 9_600_000), (589_999, 9_600_001)),
        ("gyro_scale", (0, 60_000, 1_230_000), (59_999, 1_230_001)),
        ("emg_channels", (0, 3), (-1, 4)),
        ("emg_rate_hz", (100, 110, 2000), (90, 105, 2010)),
        ("emg_kind", ("raw", "envelope"), ("rms",)),
        ("segment", ("finger", "foot"), ("tail",)),
        ("domain", (None, "SPORT"), ("DANCE",)),
        *[
            (
                "calibration",
                [_calibration(at, v) for v in ends],
                [_calibration(at, v) for v in (ends[0] - 1, ends[1] + 1)],
            )
            for at, ends in enumerate([(900_000, 1_100_000)] * 3 + [(-2000, 2000)] * 3 + [(-500, 500)] * 3)
        ],
        ("calibration", (None,), ((1_000_000,) * 3,)),
    ],
)
def test_the_set_ups_that_it_judges(field, allowed, refused):
    setup = BoardSetup(emg_channels=1)
    for value in allowed:
        LAWS.check_setup(replace(setup, **{field: value}))
    for value in refused:
        with pytest.raises(ValueError, match=r"must|unknown|may correct"):
            LAWS.check_setup(replace(setup, **{field: value}))


def test_judging_a_window_does_not_load_scipy():
    program = """
import sys, numpy as np, s2s_host
rng, t = np.random.default_rng(0), np.arange(256) * 10_000_000
imu = {"timestamps_ns": t, "accel": rng.normal(size=(256, 3)), "gyro": rng.normal(size=(256, 3))}
s2s_host.certify(imu, {"timestamps_ns": t, "channels": rng.normal(size=(1, 256))})
print("scipy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
