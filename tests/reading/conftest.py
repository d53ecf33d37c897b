from types import SimpleNamespace

import numpy as np
import pytest

from s2s_host._sim.body import simulate


@pytest.fixture(scope="session")
def arm():
    """Six seconds at 100 Hz, rounded so that text holds it exactly."""
    signals = simulate(6, seed=3, imu_rate_hz=100)
    t = np.arange(len(signals.t)) / 100
    return SimpleNamespace(t=t, accel=signals.accel.round(4), gyro=signals.gyro.round(4))


@pytest.fixture
def write(tmp_path):
    """Writes a header and columns as a file, and returns its path."""

    def write(name, header, *columns, delimiter=","):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = np.column_stack(columns)
        np.savetxt(path, rows, "%.16g", delimiter, header=header, comments="", encoding="utf-8")
        return path

    return write
