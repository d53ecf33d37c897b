"""The status of each of the IMU's axes, judged with regard to how coarse the sensor is.

    resolution  the smallest step that a sensor takes in the window, or 0 if it is too fine to matter
    coarseness  the resolution as a share of the RMS of the motion, for the coarser sensor
    stuck       an axis's longest run of one value, if its neighbours show that it should have changed
    copied      the longest run in which two axes of a sensor are equal, and change together
    wraps       steps over 3/4 of an axis's span, less twice the others over 1/4, if it spans a whole range
    clipped     version 1's pile-up. Where rest could explain it, only samples taken in motion count
    frozen      version 1's run. On a coarse sensor it counts only if there was motion during it, or a jump

A coarse sensor at rest repeats one value honestly, and that value is often the highest or lowest in the
window. So a repeat is held against it only by motion of several of its own steps.

Papers: noise hides a sensor's steps only from about half a step upwards. See Widrow, Kollár and Liu,
"Statistical theory of quantization" (1996). The tests themselves are our own.

Every comparison here is exact in a board's counts, so that it and the reference name the same statuses.

On the board: `s2s/laws/axes.py`, with the kernels of `s2s/dsp/runs.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Floats
from s2s_host._core.verdict import CHANNEL_STATUSES
from s2s_host._laws.lawset import Check, Condition, holds
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import integrity, limits
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.window import EvenSamples

# Each pair is for the accelerometer, in mm/s², and the gyro, in mrad/s.
FINEST_STEP = (20, 5)  # a sensor's own noise hides finer steps
COARSEST_STEP = (1300, 280)  # 8 bits over ±16 g and ±2000 °/s. Larger steps are no sensor's resolution
LEAST_STEP = (100, 50)  # motion is counted in steps of at least this, since resampling hides the true ones
LEAST_WRAPPED_SPAN = (10_000, 1000)  # no sensor's whole range is narrower
DEAD_BAND_MRAD_S = 100  # the step for a gyro axis that reads zero: some report ±3 °/s as that

RUN_PERMILLE = 250  # of the window, as for a frozen sensor
STUCK_STEPS = 10  # the neighbours' span during a run, times its share of the window. Corpus, made coarse
COPIED_CHANGES = 12  # two axes may share a few steps by chance
CLIPPED_PERMILLE = 130  # as in version 1
MOVING_HALF_STEPS = 5  # flicker spans two steps at most
MOVING_LAG_PARTS = 16  # motion is sought over this part of the window: 160 ms
TILT_M_S = 5  # m/s² of sway that may go with a turn too slow for the gyro, for each rad/s of its step

_LEAST_RUN, _LEAST_RUN_S = 16, 0.4  # for windows that are shorter than a board's
_STEP_FLOORS = np.array((limits.STEP_FLOOR_MM_S2, limits.STEP_FLOOR_MRAD_S))
_ROUNDING = 1e-9

STATUSES = numbered("imu_status", 6)
_SOUND, _STUCK, _COPIED, _WRAPPED, _FLAT, _SATURATED, _NOISE = map(
    CHANNEL_STATUSES.index, ("sound", "stuck", "copied", "wrapped", "flat", "saturated", "noise")
)

# When a whole sensor fails a check of version 1.
ACCEL_FROZEN = (Condition("frozen_permille", least=251),)
GYRO_FROZEN = (Condition("gyro_frozen_permille", least=251), Condition("accel_rms_mm_s2", least=250))
_SHOULD_TURN = (Condition("gyro_ms", least=1), Condition("resolved_accel_mm_s2", least=250))
GYRO_FLAT = (*_SHOULD_TURN, Condition("gyro_rms_mrad_s", most=14))
IMU_NOISE = (Condition("roughness_permille", least=1251), Condition("synchrony_percent", most=199))
_CONCLUDED_FROM = {"accel_step_mm_s2", "gyro_step_mrad_s"} | {
    condition.measurement for condition in (*ACCEL_FROZEN, *GYRO_FROZEN, *GYRO_FLAT, *IMU_NOISE)
}
# Rounding adds noise of step / √12. Beyond this that is 4 % of the motion, which drowns its fine detail.
_DETAIL_RESOLVED = Condition("coarseness_permille", most=150)


class _Run(NamedTuple):
    first: int = 0
    length: int = 0


@dataclass(frozen=True)
class _Sensor:
    rows: Floats  # (3, samples)
    steps: Floats
    is_gyro: bool
    scale: int  # billionths of a unit per count, or 0 if the samples are not a board's
    resolution: float
    least_run: int

    @property
    def count(self) -> int:
        return int(self.rows.shape[1])

    def limit(self, milli: int) -> float:
        return _in_whole_counts(milli, self.scale)

    def step(self, value: float | None = None) -> float:
        """What motion is counted in, beside an axis that holds this value."""
        least = DEAD_BAND_MRAD_S if self.is_gyro and value == 0 else LEAST_STEP[self.is_gyro]
        return max(self.resolution, self.limit(least))

    def may_rest_at(self, value: float) -> bool:
        return self.resolution > 0 or (self.is_gyro and value == 0)

    def permille(self, samples: int) -> int:
        return (2000 * samples + self.count) // (2 * self.count)

    def longest(self, matches: NDArray[np.bool_]) -> _Run:
        """The first of the longest runs of True, if it is long enough to count."""
        if np.count_nonzero(matches) < self.least_run:
            return _Run()
        starts, stops = np.flatnonzero(np.diff(matches, prepend=False, append=False)).reshape(-1, 2).T
        best = (stops - starts).argmax()
        run = _Run(int(starts[best]), int(stops[best] - starts[best]))
        return run if run.length >= self.least_run and self.permille(run.length) > RUN_PERMILLE else _Run()


def _in_whole_counts(milli: int, scale: int) -> float:
    """Thousandths of a unit in SI, rounded down to a count as a board does."""
    return milli * 1_000_000 // scale * scale / 1e9 if scale else milli / 1000


def _sensor(window: EvenSamples, is_gyro: bool) -> _Sensor:
    rows = window.imu[3:] if is_gyro else window.imu[:3]
    scale = (window.board.accel_scale, window.board.gyro_scale)[is_gyro] if window.board else 0
    steps = taken = rows[:, 1:] - rows[:, :-1]
    if window.uneven:  # a filled gap has steps that the sensor never took
        taken = np.diff(np.asarray(window.uneven.gyro if is_gyro else window.uneven.accel), axis=0)
    least = float(np.abs(taken).min(where=taken != 0, initial=np.inf))
    finest, coarsest = (_in_whole_counts(pair[is_gyro], scale) for pair in (FINEST_STEP, COARSEST_STEP))
    resolution = least if finest < least - _ROUNDING <= coarsest else 0.0
    least_run = max(_LEAST_RUN, round(_LEAST_RUN_S * window.rate_hz))
    return _Sensor(rows, steps, is_gyro, scale, resolution, least_run)


def measure(window: EvenSamples) -> Values:
    """Version 1's signs of a broken sensor, amended. `conclude` completes them."""
    values = integrity.measure(window) | all_sound(window.has_gyro) | {"clipped_permille": 0.0}
    sensors = [_sensor(window, is_gyro) for is_gyro in (False, True)[: 1 + window.has_gyro]]
    for sensor, frozen in zip(sensors, ("frozen_permille", "gyro_frozen_permille"), strict=False):
        runs = [sensor.longest(repeats) for repeats in sensor.steps == 0]
        for axis, (run, copied) in enumerate(zip(runs, _copied(sensor), strict=True)):
            status, name, value = _diagnosis(sensor, axis, run, copied)
            values[STATUSES[3 * sensor.is_gyro + axis]] = status
            values[name] = max(values[name], value)
        names = STATUSES[3:] if sensor.is_gyro else STATUSES[:3]
        if any(values[name] == _WRAPPED for name in names):
            leaping = zip(names, _leap_across_the_range(sensor), strict=True)
            values |= {name: _WRAPPED for name, leaps in leaping if leaps and values[name] == _SOUND}
        if _may_hold_still(sensor, sensors) and not _moved_during(runs, sensors):
            values[frozen] = 0
    accel_step, gyro_step = sensors[0].resolution, sensors[1].resolution if window.has_gyro else 0.0
    values["accel_step_mm_s2"], values["gyro_step_mrad_s"] = 1000 * accel_step, 1000 * gyro_step
    resolutions = np.rint((1000 * accel_step, 1000 * gyro_step))
    if (resolutions > _STEP_FLOORS).any():
        values["step_percent"] = 100 * _jump(window, resolutions)
    return values


@cache
def all_sound(has_gyro: bool) -> Values:
    """The measurements of the axes' faults, where there are none. Do not change the result."""
    present = dict.fromkeys(STATUSES if has_gyro else STATUSES[:3], float(_SOUND))
    return dict.fromkeys(("stuck_permille", "copied_permille", "wraps", *STATUSES), 0.0) | present


def conclude(values: Values, signed: Mapping[str, int] | None) -> None:
    """Add what needs the measurements of motion. A fault of a whole sensor marks its sound axes."""
    read = {name: round((signed or values).get(name, 0)) for name in _CONCLUDED_FROM}
    unresolved = read["accel_step_mm_s2"] + TILT_M_S * read["gyro_step_mrad_s"]
    values["resolved_accel_mm_s2"] = read["resolved_accel_mm_s2"] = max(
        0, read["accel_rms_mm_s2"] - unresolved
    )
    values["coarseness_permille"] = max(
        1000 * read["accel_step_mm_s2"] // max(1, read["accel_rms_mm_s2"]),
        1000 * read["gyro_step_mrad_s"] // max(1, read["gyro_rms_mrad_s"]),
    )
    for when, names, status in (
        (ACCEL_FROZEN, STATUSES[:3], _STUCK),
        (GYRO_FROZEN, STATUSES[3:], _STUCK),
        (GYRO_FLAT, STATUSES[3:], _FLAT),
        (IMU_NOISE, STATUSES, _NOISE),
    ):
        if holds(when, read):
            values.update({name: status for name in names if values[name] == _SOUND})


def _diagnosis(sensor: _Sensor, axis: int, run: _Run, copied: int) -> tuple[int, str, int]:
    """One cause for an axis: its status, and the measurement that shows it, with its value."""
    if copied:
        return _COPIED, "copied_permille", copied
    row = sensor.rows[axis]
    low, high = float(row.min()), float(row.max())
    if wraps := _wraps(sensor, axis, low, high):
        return _WRAPPED, "wraps", wraps
    clipped = _clipped(sensor, axis, low, high)
    if run.length and _is_stuck(sensor, axis, run):
        # A signal runs into a rail and out of it, where an axis that sticks at one jumps there.
        edges = sensor.steps[axis, max(0, run.first - 1) : run.first + run.length + 1]
        ran_in = row[run.first] in (low, high) and np.abs(edges).max() <= (high - low) / 4 + _ROUNDING
        if not (ran_in and clipped > CLIPPED_PERMILLE):
            return _STUCK, "stuck_permille", sensor.permille(run.length)
    return _SATURATED if clipped > CLIPPED_PERMILLE else _SOUND, "clipped_permille", clipped


def _is_stuck(sensor: _Sensor, axis: int, run: _Run) -> bool:
    """Its neighbours move far, or their noise changes three samples in four."""
    others, value = np.arange(3) != axis, sensor.rows[axis, run.first]
    span = np.ptp(sensor.rows[others, run.first : run.first + run.length + 1], axis=1).max()
    if span * run.length >= STUCK_STEPS * sensor.step(value) * sensor.count - 1000 * _ROUNDING:
        return True
    changes = np.count_nonzero(sensor.steps[others, run.first : run.first + run.length], axis=1).min()
    return not sensor.may_rest_at(value) and bool(4 * changes >= 3 * run.length)


def _copied(sensor: _Sensor) -> list[int]:
    """For each axis, in thousandths of the window. Nothing tells a copy from its original, so both count."""
    found = [0, 0, 0]
    for first, second in ((0, 1), (0, 2), (1, 2)):
        run = sensor.longest(sensor.rows[first] == sensor.rows[second])
        if not run.length:
            continue
        changes = np.count_nonzero(sensor.steps[first, run.first : run.first + run.length - 1])
        if changes >= max(COPIED_CHANGES, run.length // 8):
            for axis in (first, second):
                found[axis] = max(found[axis], sensor.permille(run.length))
    return found


def _wraps(sensor: _Sensor, axis: int, low: float, high: float) -> int:
    """A range lies evenly about zero, or starts at zero if its values were read as unsigned."""
    span = high - low
    unsigned = 0 <= 32 * low <= span + _ROUNDING
    if not (unsigned or 16 * abs(high + low) <= span + _ROUNDING):
        return 0
    if span <= sensor.limit(LEAST_WRAPPED_SPAN[sensor.is_gyro]) + _ROUNDING:
        return 0
    sizes = np.abs(sensor.steps[axis]) - _ROUNDING
    leaps, large = (int(np.count_nonzero(sizes > share * span)) for share in (3 / 4, 1 / 4))
    wraps = leaps - 2 * (large - leaps)
    # A splice leaps once, and a spike from near zero twice.
    return wraps if wraps >= 2 + unsigned else 0


def _leap_across_the_range(sensor: _Sensor) -> NDArray[np.bool_]:
    """For each axis. They share one range, so once one of them has shown it, a single leap suffices."""
    whole_range = np.ptp(sensor.rows, axis=1).max()
    return np.asarray(np.abs(sensor.steps).max(1) - _ROUNDING > 3 / 4 * whole_range)


def _clipped(sensor: _Sensor, axis: int, low: float, high: float) -> int:
    least_span = (limits.CLIP_RANGE_MM_S2, limits.CLIP_RANGE_MRAD_S)[sensor.is_gyro] / 1000
    if high - low < least_span - _ROUNDING:
        return 0
    row, most = sensor.rows[axis], 0
    for rail in (high, low):
        pile_up = integrity.pile_up(row, rail == high)
        # A small pile-up fails nothing, so a board spends no time on it.
        if 2 * sensor.permille(pile_up) > CLIPPED_PERMILLE and _rest_may_explain(sensor, axis, rail):
            least = MOVING_HALF_STEPS * sensor.step(rail) / 2 + _ROUNDING
            lag = max(1, sensor.count // MOVING_LAG_PARTS)
            moving = (np.abs(sensor.rows - sensor.rows[:, np.abs(np.arange(len(row)) - lag)]) > least).any(0)
            pile_up = min(pile_up, int(np.count_nonzero(moving & (row == rail)))) if high - low > least else 0
        most = max(most, pile_up)
    return sensor.permille(most)


def _rest_may_explain(sensor: _Sensor, axis: int, rail: float) -> bool:
    """A neighbour that mostly repeats itself shows a coarse sensor even after resampling."""
    changes = np.count_nonzero(np.delete(sensor.steps, axis, 0), axis=1).min()
    return sensor.may_rest_at(rail) or bool(2 * changes < sensor.count)


def _may_hold_still(sensor: _Sensor, sensors: list[_Sensor]) -> bool:
    """A sensor that never changes shows no resolution, and is taken to be as coarse as the other."""
    return any(one.resolution for one in ([sensor] if sensor.steps.any() else sensors))


def _moved_during(runs: list[_Run], sensors: list[_Sensor]) -> bool:
    """Whether any axis moved far while all three runs lasted, or at the sample to either side."""
    first, last = max(run.first for run in runs), min(run.first + run.length for run in runs)
    return first < last and any(
        np.ptp(one.rows[:, max(0, first - 1) : last + 2], axis=1).max()
        >= STUCK_STEPS * one.step() - _ROUNDING
        for one in sensors
    )


def _jump(window: EvenSamples, resolutions: Floats) -> float:
    """Version 1's step, with a floor of no less than the resolution. Shrinking a signal raises its floor."""
    gains = np.repeat(_STEP_FLOORS / np.maximum(_STEP_FLOORS, resolutions), 3)[:, None]
    near_100_hz = window.imu[:, :: window.stride][:, : window.imu.shape[1] // window.stride]
    return integrity._step(gains * np.diff(near_100_hz), window.has_gyro)


_EXACT = (
    "coarseness_permille",
    "resolved_accel_mm_s2",
    "stuck_permille",
    "copied_permille",
    "wraps",
    *STATUSES,
)

AMENDMENT = Amendment(
    own=("accel_step_mm_s2", "gyro_step_mrad_s", *_EXACT),
    checks=(
        Check("stuck", limits.INTEGRITY, "stuck_permille", ideal=0, limit=RUN_PERMILLE),
        Check("copied", limits.INTEGRITY, "copied_permille", ideal=0, limit=RUN_PERMILLE),
        Check("wrapped", limits.INTEGRITY, "wraps", ideal=0, limit=1),
        Check("gyro_dead", limits.INTEGRITY, "gyro_rms_mrad_s", ideal=100, limit=15, when=_SHOULD_TURN),
        *(
            check._replace(when=(*check.when, _DETAIL_RESOLVED))
            for check in limits.CHECKS
            if check.code in ("uncoupled", "uncoupled_slow")
        ),
    ),
    allowances=dict.fromkeys(_EXACT, (0, 0)),
)
