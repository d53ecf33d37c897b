"""The simulated arm, saved as the files that a user would have."""

from dataclasses import replace

import numpy as np

from s2s_host._sim.body import simulate


def arm(seconds, frozen=(), seed=1, **settings):
    """The accelerometer sticks during each (start, stop) of `frozen`."""
    signals = simulate(seconds, seed, **settings)
    accel = signals.accel.copy()
    for start_s, stop_s in frozen:
        rows = (signals.t >= start_s) & (signals.t < stop_s)
        accel[rows] = accel[rows][0]
    return replace(signals, accel=accel)


def with_hum(signals, channel=0):
    emg = signals.emg
    channels = emg.channels.copy()
    channels[:, channel] += 5 * channels[:, channel].std() * np.sin(2 * np.pi * 50 * emg.t)
    return replace(signals, emg=replace(emg, channels=channels))


def save(signals, folder, name):
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.imu.csv"
    _table(path, "t,ax,ay,az,gx,gy,gz", signals.t, signals.accel, signals.gyro)
    if signals.emg:
        names = ",".join(f"emg{number}" for number in range(signals.emg.channels.shape[1]))
        _table(folder / f"{name}.emg.csv", f"t,{names}", signals.emg.t, signals.emg.channels)
    return path


def _table(path, header, *columns):
    with open(path, "w") as file:
        np.savetxt(file, np.column_stack(columns), "%.6f", ",", header=header, comments="")
