"""Recordings of real people that are taken as sound: the corpus, and three devices that it lacks."""

from dataclasses import replace

import numpy as np

import s2s_host
from benchmarks.accuracy import cases
from s2s_host._core.signals import GRAVITY
from support.corpus import Stream
from support.folders import datasets_dir

_LAST_ON_THE_WRIST = 21  # of utd_mhad's actions. The rest were recorded on the thigh
_UTD_COLUMNS = [f"d_iner {number}" for number in range(1, 7)]


def _elsewhere():
    folder = datasets_dir()
    for path in sorted((folder / "hapt").glob("acc_*")):
        yield "hapt", "torso", path, s2s_host.load(path, path.with_name(path.name.replace("acc", "gyro")))
    for path in sorted((folder / "weda_fall").glob("*/*_accel.csv")):
        gyro = path.with_name(path.name.replace("accel", "gyro"))
        yield "weda_fall", "forearm", path, s2s_host.load(path, gyro)
    columns = {"accel_columns": _UTD_COLUMNS[:3], "gyro_columns": _UTD_COLUMNS[3:]}
    for path in sorted((folder / "utd_mhad" / "Inertial").glob("*.mat")):
        segment = "forearm" if int(path.name.split("_")[0][1:]) <= _LAST_ON_THE_WRIST else "thigh"
        yield (
            "utd_mhad",
            segment,
            path,
            s2s_host.load(path, **columns, rate_hz=50, accel_unit="g", gyro_unit="deg/s"),
        )


def elsewhere():
    """The windows of a phone on the waist, a Fitbit that rounds to 0.1, and a sensor on wrist or thigh."""
    found = []
    for source, segment, path, recording in _elsewhere():
        stream = Stream(source, f"{path.parent.name}/{path.name}", segment, "", "human", path)
        windows = filter(_is_whole, cases.cut(recording.signals))
        found += [cases.Case(stream, segment, window) for window in windows]
    return found


def _is_whole(window):
    """The Fitbit's stamps come in bursts, so only a step back or a missing value rules a window out."""
    return len(window.t) > 1 and np.diff(window.t).min() >= 0 and np.isfinite(window.imu()).all()


def is_sound(case):
    """Not hugadb, every window of which reaches its 2 g rail, nor the file that reads 1.25 g at rest."""
    stream = case.stream
    return stream.kind == "human" and stream.source != "hugadb" and stream.name != "biceps_triceps"


def _rounded(accel_step, gyro_step, dead_band=0):
    def coarsen(window):
        accel, gyro = window.accel, window.gyro
        if accel_step:
            accel = np.rint(accel / accel_step) * accel_step
        if gyro is not None:
            gyro = np.where(np.abs(gyro) < dead_band, 0, gyro)
            gyro = np.rint(gyro / gyro_step) * gyro_step if gyro_step else gyro
        return replace(window, accel=accel, gyro=gyro)

    return coarsen


# What cheaper sensors and loggers would have made of the same motion.
COARSE = {
    "rounded to 0.1": _rounded(0.1, 0.1),
    "0.01 g and 1 °/s": _rounded(GRAVITY / 100, np.radians(1)),
    "8 bits, ±2 g and ±250 °/s": _rounded(GRAVITY / 64, np.radians(250 / 128)),
    "8 bits, ±8 g and ±1000 °/s": _rounded(GRAVITY / 16, np.radians(1000 / 128)),
    "dead band of 1 °/s": _rounded(0, 0, np.radians(1)),
    "dead band of 3 °/s": _rounded(0, 0, np.radians(3)),
}
