"""The status of each IMU axis: false alarms on coarse sensors, and faults that are named."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import cases, people
from benchmarks.accuracy.tables import percent, table
from s2s_host._laws import v1, v2
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.v2 import axes
from s2s_host._laws.window import from_signals
from s2s_host._sim.lasting_faults import LASTING
from support.corpus import streams

PER_SOURCE = 50
ALARMS = {"clipped", "frozen", "gyro_frozen", "stuck", "copied", "wrapped"}
SENSORS = {"as recorded": lambda window: window, **people.COARSE}
# The limits that lean on data: the values tried, and the measurement that each governs, with its limit.
# The rule takes the least value that fails at most MOST_FALSE of the sound windows, over all kinds of sensor.
FITTED = {
    "STUCK_STEPS": ((6, 8, 10, 12, 16), "stuck_permille", axes.RUN_PERMILLE),
    "MOVING_HALF_STEPS": ((3, 5, 7), "clipped_permille", axes.CLIPPED_PERMILLE),
}
MOST_FALSE = 0.001
NAMED = {"stuck-axis": "stuck", "copied-axis": "copied", "wrap-round": "wrapped", "unsigned": "wrapped"}


def judged(laws, case, change):
    return Sequence(laws).judge(replace(change(case.signals), emg=None), case.segment)


def held_out_row(name, windows, sources):
    """`windows` holds a list for each kind of sensor."""
    tried, measurement, limit = FITTED[name]

    def fails(value):
        with patch.object(axes, name, value):
            return [[axes.measure(window)[measurement] > limit for window in kind] for kind in windows]

    false = np.array([fails(value) for value in tried])  # by value, sensor and window

    def chosen(among):
        good = false[:, :, among].mean((1, 2)) <= MOST_FALSE
        return good.argmax() if good.any() else len(tried) - 1

    places = {source: chosen(sources != source) for source in set(sources)}
    scored = np.hstack([false[place][:, sources == source] for source, place in places.items()])
    without = ", ".join(str(tried[place]) for place in sorted(set(places.values())))
    rule = tried[chosen(slice(None))]
    return [name, f"{100 * scored.mean():.2f}", percent(scored[scored.sum(1).argmax()]), without, rule]


def coarse_rows(sound):
    for name, change in SENSORS.items():
        failed = [
            [set(judged(laws, case, change).failed_codes()) for case in sound] for laws in (v1.LAWS, v2.LAWS)
        ]
        left = Counter(code for codes in failed[1] for code in codes)
        yield [
            name,
            *(percent([bool(codes & ALARMS) for codes in version]) for version in failed),
            *(percent([not codes for codes in version]) for version in failed),
            ", ".join(f"{code} {count}" for code, count in left.most_common(4)),
        ]


def fault_rows(moving):
    for fault, status in NAMED.items():
        rng = np.random.default_rng(0)
        laid = [(case, LASTING[fault].lay(case.signals, rng)) for case in moving]
        laid = [(case, one) for case, one in laid if (one.signals.imu() != case.signals.imu()).any()]
        old, new = (
            [judged(laws, replace(case, signals=one.signals), SENSORS["as recorded"]) for case, one in laid]
            for laws in (v1.LAWS, v2.LAWS)
        )
        named = [
            any(verdict.channels.get(name) == status for name in one.channels or verdict.channels)
            for verdict, (_, one) in zip(new, laid, strict=True)
        ]
        rejected = (percent([verdict.tier == "REJECTED" for verdict in version]) for version in (old, new))
        yield [fault, len(laid), *rejected, percent(named)]


def main():
    real = [case for stream in streams() for case in cases.real_cases(stream)] + people.elsewhere()
    sound = cases.per_source(list(filter(people.is_sound, real)), PER_SOURCE, np.random.default_rng(0))
    sources = np.array([case.stream.source for case in sound])
    windows = [[from_signals(change(case.signals)) for case in sound] for change in SENSORS.values()]
    table(
        "Limits placed with each source held out",
        ("Limit", "False alarms, %", "On the worst sensor, %", "Values without a source", "With all"),
        (held_out_row(name, windows, sources) for name in FITTED),
    )
    table(
        f"{len(sound)} sound windows, made coarse, %",
        ("Sensor", "An axis is blamed: version 1", "2", "Accepted: version 1", "2", "What still fails"),
        coarse_rows(sound),
    )
    table(
        "Faults laid over one moving window, %",
        ("Fault", "Windows", "Rejected: version 1", "2", "Status named"),
        fault_rows([case for case in sound if cases.is_moving(case.signals)]),
    )


if __name__ == "__main__":
    main()
