"""Finds IMU channels that do not measure: stuck, zero-filled, copied, or holding a mark for "no reading".

These are ruled out before anything is fitted, since a fit finds a best correction whatever the fault is.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.blocks import chunks, columns, rows_where
from s2s_host._core.clock import period_s
from s2s_host._core.recording import Finding, Span, merged
from s2s_host._core.signals import IMU_CHANNELS, Floats, Signals
from s2s_host._core.words import percent, when

Rows = NDArray[np.bool_]

_LEAST_RUN_S, _LEAST_RUN = 1.0, 20  # a value that repeats for less may be a calm moment, or a clipped peak
_LIVELY = {"accelerometer": 0.3, "gyro": 0.15}  # the standard deviation of an axis that plainly moves, in SI
_LIVELY_STEPS = 8  # and the same in steps of a coarse sensor
_NOISY_SHARE = 0.7  # of samples that differ from the one before. Flicker between two values gives a half
_BRIDGE_S = 1.0  # faulty samples that lie closer make one span
_SAMPLED = 20_000  # rows that suffice to tell a sensor's resolution, or a copy that lasts throughout
_LEAST_CLIPPED = 0.005  # a smaller share of clipped samples does not move a fit
_UNITS = {"a": "m/s²", "g": "rad/s"}


def sensors(signals: Signals) -> Iterator[tuple[str, tuple[str, ...], Floats]]:
    """Each sensor's name, the names of its channels, and its rows."""
    if len(signals.t) > 2:
        yield "accelerometer", IMU_CHANNELS[:3], signals.accel
        if signals.gyro is not None:
            yield "gyro", IMU_CHANNELS[3:], signals.gyro


def spans_of(t: Floats, rows: Rows) -> tuple[Span, ...]:
    period = period_s(t[:_SAMPLED])
    return tuple(merged(((float(t[a]), float(t[b - 1] + period)) for a, b in runs(rows)), _BRIDGE_S))


def runs(rows: Rows, least: int = 1) -> list[list[int]]:
    """The first row of each run of True that is long enough, and the row after its last."""
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2)
    found: list[list[int]] = edges[edges[:, 1] - edges[:, 0] >= least].tolist()
    return found


def rails(values: Floats) -> Rows:
    """The clipped samples of one channel: more lie on its extreme than in the 2 % of range next to it."""
    clipped = np.zeros(len(values), bool)
    if not np.isfinite(values).any():
        return clipped
    low, high = np.nanmin(values), np.nanmax(values)

    def within(rail: float, share: float) -> Rows:
        return rows_where(values, lambda part: np.abs(part - rail) <= share * (high - low))

    for rail in (low, high):
        on, near = within(rail, 1e-4), within(rail, 0.02)
        if (count := np.count_nonzero(on)) >= 3 and 2 * count > np.count_nonzero(near) > count:
            clipped |= on
    return clipped


def _resolution(values: Floats) -> float:
    gaps = np.diff(np.unique(values[:: max(1, len(values) // _SAMPLED)]))
    return float(np.quantile(gaps[np.isfinite(gaps)], 0.1)) if np.isfinite(gaps).any() else 0.0


def channel_findings(signals: Signals) -> list[Finding]:
    if not (period := period_s(signals.t[:_SAMPLED])):
        return []
    least = max(_LEAST_RUN, round(_LEAST_RUN_S / period))
    findings, zero = _zero_filled(signals, least)
    for sensor, names, values in sensors(signals):
        step = _resolution(values)
        for axis, name in enumerate(names):
            stuck = _stuck_rows(values, axis, least, max(_LIVELY[sensor], _LIVELY_STEPS * step)) & ~zero
            if stuck.any():
                held, spans = (
                    f"{values[stuck.argmax(), axis]:.4g} {_UNITS[name[0]]}",
                    spans_of(signals.t, stuck),
                )
                message = (
                    f"the {sensor}'s {name[1]} axis, {name}, is stuck at {held} {when(spans, signals.t)}"
                )
                advice = (
                    "Check that the driver reads this axis and that it is switched on, or replace the sensor."
                )
                findings.append(Finding("stuck", message, advice, "quarantined", {}, (name,), spans))
        findings += _invalid(
            signals.t,
            names,
            values,
            zero,
            {name for one in findings[:] if one.channels[1:] == () for name in one.channels},
        )
    return findings + _copied(signals, least)


def _all_zero(values: Floats) -> Rows:
    return rows_where(values, lambda part: ~part.any(1))


def _zero_filled(signals: Signals, least: int) -> tuple[list[Finding], Rows]:
    """A body always feels gravity, and cannot shake the accelerometer without turning."""
    accel, gyro = signals.accel, signals.gyro
    rows, names = _all_zero(accel), IMU_CHANNELS[:3]
    if rows.any() and not rows.all():
        # Without gravity, a coarse sensor at rest reads zero honestly.
        forces = np.linalg.norm(accel[np.flatnonzero(~rows)[:_SAMPLED]], axis=1)
        rows &= np.quantile(np.nan_to_num(forces), 0.25) > 2 * _LIVELY_STEPS * _resolution(accel)
    found = [(names, rows)]
    if gyro is not None:
        still = _all_zero(gyro)
        if rows.any() and still[rows].all():
            found = [(IMU_CHANNELS, rows)]
        alone = np.zeros(len(rows), bool)
        for start, stop in runs(still & ~rows, least // 2):
            alone[start:stop] = accel[start:stop].std(0).max() > 3 * _LIVELY["accelerometer"]
        found.append((IMU_CHANNELS[3:], alone))
    findings = []
    for names, own in found:
        if own.any():
            spans, advice = (
                spans_of(signals.t, own),
                "Have the logger leave out, or mark, the samples that it missed.",
            )
            where = f"{when(spans, signals.t)}: {percent(own.mean())} of the samples"
            message = f"{', '.join(names)} are zero-filled {where}"
            findings.append(Finding("stuck", message, advice, "quarantined", {}, names, spans))
    return findings, np.logical_or.reduce([own for _, own in found])


def _stuck_rows(values: Floats, axis: int, least: int, lively: float) -> Rows:
    """An axis that holds one value while its neighbours move, or while their noise never lets them."""
    stuck, channel = np.zeros(len(values), bool), values[:, axis]
    for start, stop in runs(channel[1:] == channel[:-1], least):
        others = np.delete(values[start : min(stop + 1, start + _SAMPLED)], axis, 1)
        is_noisy = stop - start >= 3 * least and (others[1:] != others[:-1]).mean(0).min() > _NOISY_SHARE
        stuck[start : stop + 1] = is_noisy or others.std(0).max() > lively
    return stuck


def _extremes(values: Floats, rows: Rows) -> tuple[float, float]:
    return values.min(where=rows, initial=np.inf), values.max(where=rows, initial=-np.inf)


def _invalid(t: Floats, names: tuple[str, ...], values: Floats, zero: Rows, stuck: set[str]) -> list[Finding]:
    """One value that recurs, far from all the others, is a driver's mark and no reading."""
    marks, rows = {}, np.zeros(len(t), bool)
    for name, axis in zip(names, columns(values), strict=True):
        measured = ~zero & np.isfinite(axis)
        for extreme in _extremes(axis, measured) if measured.any() and name not in stuck else ():
            rest = measured & (axis != extreme)
            if np.count_nonzero(measured & ~rest) < 3:
                continue
            low, high = _extremes(axis, rest)
            if (
                min(abs(low - extreme), abs(high - extreme)) > (high - low) / 2
                and len(np.unique(axis[rest][:_SAMPLED])) >= _LEAST_RUN
            ):
                marks[name] = f"{extreme:.4g} {_UNITS[name[0]]}"
                rows |= axis == extreme
    if not marks:
        return []
    held = " and ".join(f"{name} holds {mark}" for name, mark in marks.items())
    message = f"{percent(rows.mean())} of the samples are invalid: {held}, far from every other value"
    advice = "Read the sensor only when it has a new sample, and leave out the rows that it marks as invalid."
    return [Finding("invalid-samples", message, advice, "quarantined", {}, tuple(marks), spans_of(t, rows))]


def _copied(signals: Signals, least: int) -> list[Finding]:
    channels = [(name, values) for _, names, values in sensors(signals) for name in names]
    if not (pairs := list(combinations(range(len(channels)), 2))):
        return []
    firsts, seconds = np.transpose(pairs)
    # One pass finds where each pair is equal, as a bit for each row.
    parts = (signals.at(range(len(signals.t))[chunk], range(0)).imu() for chunk in chunks(len(signals.t)))
    bits = np.hstack([np.packbits(imu.T[firsts] == imu.T[seconds], axis=1) for imu in parts])
    every = max(1, len(signals.t) // _SAMPLED)
    sample = np.hstack([values[::every] for *_, values in sensors(signals)]).T
    groups: list[tuple[set[str], Rows]] = []
    for (first, second), own in zip(pairs, bits, strict=True):
        names, equal = {channels[first][0], channels[second][0]}, np.unpackbits(own, count=len(signals.t))
        rows = _copied_rows(channels[first][1], first % 3, equal.view(bool), sample[[first, second]], least)
        if rows.any():
            for group in [group for group in groups if group[0] & names]:
                groups = [other for other in groups if other is not group]
                names, rows = names | group[0], rows | group[1]
            groups.append((names, rows))
    findings = []
    for names, rows in groups:
        (source, *others), spans = [name for name in IMU_CHANNELS if name in names], spans_of(signals.t, rows)
        copies = f"{others[0]} is a copy" if len(others) == 1 else f"{' and '.join(others)} are copies"
        message = (
            f"{copies} of {source}, or the other way round: the axes are identical {when(spans, signals.t)}"
        )
        advice = "Check which register the driver reads, and which column the logger writes, for each axis."
        findings.append(Finding("copied", message, advice, "quarantined", {}, (source, *others), spans))
    return findings


def _copied_rows(values: Floats, axis: int, equal: Rows, pair: Floats, least: int) -> Rows:
    """Where two channels change together and are equal; or every row, if one is a multiple of the other.

    The first is `values[:, axis]`, and `pair` is a sample of both.
    """
    rows = np.zeros(len(equal), bool)
    for start, stop in runs(equal, least):
        rows[start:stop] = (
            len(np.unique(values[start : min(stop, start + _SAMPLED), axis])) >= _LEAST_RUN // 2
        )
    pair = pair[:, (np.abs(pair) < 1e9).all(0)]
    if not rows.any() and min(len(np.unique(axis)) for axis in pair) >= 2 * _LEAST_RUN:
        # Ranks, since a few wild values that the two share would make any two channels correlate.
        ranks = pair.argsort(1, kind="stable").argsort(1)
        of_values, of_ranks = (np.abs(np.corrcoef(one)).min() for one in (pair, ranks))
        rows[:] = of_values > 1 - 1e-6 and of_ranks > 0.999
    return rows


def across_rails(values: Floats) -> Floats:
    """Rows of channels, with a parabola through each clipped peak: a guess, for fitting and for nothing else.

    A fit to clipped peaks would find too little rotation, and make up for it with a wrong scale.
    """
    guessed = values
    for axis, channel in enumerate(columns(values)):
        clipped = rails(channel)
        for start, stop in runs(clipped) if clipped.mean() > _LEAST_CLIPPED else ():
            if start >= 2 and stop + 2 <= len(channel):
                guessed = values[:].copy() if guessed is values else guessed
                guessed[start:stop, axis] = _peak(channel[start - 2 : stop + 2])
    return guessed


def _peak(samples: Floats) -> Floats:
    """A parabola between the two samples at each end, as steep as the gentler of their slopes.

    The steeper one is often an impact, and says nothing of the peak.
    """
    rail, count = samples[2:-2], len(samples) - 3
    side, u = np.sign(rail), np.arange(1, count) / count
    slope = max(0.0, min(side[0] * (samples[1] - samples[0]), side[0] * (samples[-2] - samples[-1])))
    height = np.abs((1 - u) * samples[1] + u * samples[-2]) + slope * count * u * (1 - u)
    return np.asarray(side * np.clip(height, np.abs(rail), 2 * np.abs(rail)))
