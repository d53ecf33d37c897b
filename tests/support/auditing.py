"""Simulated recordings to audit, in memory and as files."""

from dataclasses import replace
from functools import cache

import numpy as np

from s2s_host._core.recording import Reading, Recording
from s2s_host._core.signals import Signals
from s2s_host._sim.body import simulate


@cache
def arm(seconds=25.6, rate_hz=100.0, emg_channels=0):
    return simulate(seconds, 1, rate_hz, emg_channels=emg_channels)


def loaded(signals):
    rate_hz = float(1 / np.nanmedian(np.diff(signals.t)))
    return Recording("arm", (), signals, 0, Reading({}, {}, rate_hz, signals.emg and 1000.0, True))


def rows(signals, kept):
    return Signals(signals.t[kept], signals.accel[kept], signals.gyro[kept], signals.emg)


def with_nan(signals, *times_s):
    accel = signals.accel.copy()
    accel[np.searchsorted(signals.t, times_s), 0] = np.nan
    return replace(signals, accel=accel)


def save(path, signals):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([signals.t, signals.accel, signals.gyro])
    np.savetxt(path, table, "%.6f", ",", header="t,ax,ay,az,gx,gy,gz", comments="")
    return path


def found(audit):
    return {finding.code: finding for finding in audit.findings}
