"""The laws' buffers are large enough. Viper checks no index, so on a board a slip would stay silent."""

import numpy as np
import pytest

from s2s_host._laws.versions import CURRENT
from s2s_host._sim.runtime import load


@pytest.mark.parametrize("imu_rate_mhz", [48_000, 50_000, 100_000, 125_000, 1_000_000])
@pytest.mark.parametrize("emg_rate_hz", [100, 1000, 1930, 2000])
def test_the_longest_window_stays_inside_the_arena(imu_rate_mhz, emg_rate_hz):
    """The checked firmware raises on an index past the end of a buffer."""
    shapes = load("s2s.window", checked=True)
    setup = shapes.Setup(imu_rate_mhz, emg_channels=1, emg_rate_hz=emg_rate_hz)
    window, rng = shapes.Window(setup), np.random.default_rng(0)
    np.asarray(window.imu)[:] = rng.integers(-3000, 3000, len(window.imu))
    bursts = np.sin(np.linspace(0, 10, len(window.emg))) ** 2  # steady noise would be left out as no muscle
    np.asarray(window.emg)[:] = 2048 + bursts * rng.integers(-2000, 2000, len(window.emg))
    window.emg_count = setup.emg_capacity
    verdict = load("s2s.laws", checked=True).Laws(setup).judge(window)
    measured = dict(zip(CURRENT.measurements, verdict.measurements, strict=True))
    assert measured["residual_mm_s"] > 0 and measured["emg_match_permille"] > 0
