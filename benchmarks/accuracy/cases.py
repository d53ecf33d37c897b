"""The windows that the benchmark judges: real ones, and the fault catalogue laid over them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from s2s_host._core.names import segment_name
from s2s_host._core.signals import BoardSetup, Signals
from s2s_host._io import read_signals
from s2s_host._sim.board import digitise, setup_for, to_signals
from s2s_host._sim.faults import FAULTS, inject
from s2s_host._sim.resampling import Track
from support.corpus import Stream

WINDOW_S = 2.56
BOARD_LEAST_HZ = 48
ARMS = ("hand", "forearm", "upper_arm")


@dataclass(frozen=True)
class Case:
    stream: Stream
    segment: str
    signals: Signals
    fault: str | None = None
    setup: BoardSetup | None = None  # if the signals are at a board's rates

    @property
    def rate_hz(self):
        """Of the whole recording, so that a fault does not change it."""
        return _rate_hz(self.stream)


@cache
def recording(stream):
    signals = read_signals(stream.path)
    if signals.emg is not None and len(signals.emg.t) < 100 * np.ptp(signals.emg.t):
        return replace(signals, emg=None)  # too slow to be raw EMG
    return signals


@cache
def _rate_hz(stream):
    return 1 / np.median(np.diff(recording(stream).t))


def cut(signals):
    """Consecutive windows, at the recording's own rate."""
    starts = np.arange(signals.t[0], signals.t[-1] - WINDOW_S, WINDOW_S) - 1e-6
    return [signals.between(start, start + WINDOW_S) for start in starts]


def has_sound_timestamps(window):
    """No step back, no gap over 0.1 s, and nine tenths of the samples that the median step implies."""
    steps = np.diff(window.t)
    return (
        len(steps) > 1
        and 0 <= steps.min() <= steps.max() <= 0.1
        and len(window.t) * np.median(steps) >= 0.9 * WINDOW_S
    )


def is_moving(window):
    return window.gyro is not None and window.gyro.std(0).max() > 0.5


def segment_of(stream):
    try:
        return segment_name(stream.placement)
    except ValueError:
        return "forearm"


def real_cases(stream):
    segment = segment_of(stream)
    return [
        Case(stream, segment, window) for window in cut(recording(stream)) if has_sound_timestamps(window)
    ]


def as_a_board_sees_it(case):
    """At 100 Hz, or 50 Hz if that is all the recording can feed, with the EMG at the board's rate too."""
    setup = replace(
        setup_for(case.signals, case.segment), imu_rate_mhz=100_000 if case.rate_hz > 90 else 50_000
    )
    return replace(case, signals=to_signals(digitise(case.signals, setup), setup), setup=setup)


def for_boards(cases):
    return [as_a_board_sees_it(case) for case in cases if case.rate_hz >= BOARD_LEAST_HZ]


def sample(cases, count, rng):
    return [cases[i] for i in sorted(rng.permutation(len(cases))[:count])]


def per_source(cases, count, rng):
    """At most `count` from each source, so that no one source decides a figure."""
    sources = sorted({case.stream.source for case in cases})
    return [
        c for source in sources for c in sample([c for c in cases if c.stream.source == source], count, rng)
    ]


def _donor(case, donors, rng):
    """A window of another recording, on this one's clock."""
    others = [d for d in donors if (d.stream.source, d.stream.name) != (case.stream.source, case.stream.name)]
    donor, t = others[rng.integers(len(others))].signals, case.signals.t
    columns = [
        np.interp(t - t[0], donor.t - donor.t[0], axis) for axis in np.hstack((donor.accel, donor.gyro)).T
    ]
    return Signals(t, np.transpose(columns[:3]), np.transpose(columns[3:]), donor.emg)


def faulted(bases, name, rng, size=None):
    """One fault over each of these moving windows that has the sensor it needs."""
    bases = [case for case in bases if getattr(case.signals, FAULTS[name].needs) is not None]
    return [
        replace(case, fault=name, signals=inject(name, case.signals, rng, _donor(case, bases, rng), size))
        for case in bases
    ]


def _remounted(window, rng):
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    return replace(
        window, accel=window.accel @ turn, gyro=None if window.gyro is None else window.gyro @ turn
    )


def _biased(window, rng):
    bias = rng.normal(size=3)
    bias *= np.radians(20) / np.linalg.norm(bias)
    return replace(window, gyro=None if window.gyro is None else window.gyro + bias)


def _resampled(window, rng):
    rate_hz = float(rng.choice([50, 60, 100, 128, 200]))
    values = window.accel if window.gyro is None else np.hstack((window.accel, window.gyro))
    rows = Track(window.t, values).sample(window.t[0], int(np.ptp(window.t) * rate_hz) + 1, rate_hz)
    kept = np.flatnonzero(~np.isnan(rows).any(axis=1))
    gyro = None if window.gyro is None else rows[kept, 3:]
    return Signals(window.t[0] + kept / rate_hz, rows[kept, :3], gyro, window.emg)


# Changes that must not alter whether a window is accepted.
HARMLESS = {
    "mounting orientation": _remounted,
    "sample rate, 50 to 200 Hz": _resampled,
    "gyro bias of 20 °/s": _biased,
    "sign of gravity": lambda window, rng: replace(window, accel=-window.accel),
}
