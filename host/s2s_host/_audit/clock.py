"""Finds faults of the clock and of sampling, and says where and how large they are."""

from collections.abc import Iterator

import numpy as np

from s2s_host._core.clock import period_s, rows_before, tick_s
from s2s_host._core.recording import Finding
from s2s_host._core.signals import Floats, Signals
from s2s_host._core.words import counted, duration, moments, percent
from s2s_host._laws.window import missing_share

_LEAST_RATE_HZ = 24  # as in the laws: a nominal 25 Hz may run 4 % slow
_GAP_S = 0.25  # longer than a radio link holds samples back
_GAPS_TO_REVIEW = 0.05  # of the recording's time
_DROPPED_TO_SHOW, _DROPPED_TO_REVIEW = 0.005, 0.15  # of the samples; the second is the laws' own limit
_REPEATS_TO_REVIEW = 0.02
_JITTER_TO_SHOW, _JITTER_TO_REVIEW_S = 0.1, 0.02  # of the period; and one of the laws' 50 Hz points
_BLOCK_S = 5.0  # over which a rate is measured
_RATE_CHANGE = 1.15


def gaps(t: Floats) -> list[tuple[float, float]]:
    """The spans of a steady clock that have no samples."""
    if not (period := period_s(t)):
        return []
    longest_s = max(_GAP_S, 3 * period, 1.5 * tick_s(t, _GAP_S / 2))  # the tick of a coarse clock is no gap
    rows = rows_before(t, lambda steps: steps > longest_s)
    return [(float(t[row] + period), float(t[row + 1])) for row in rows]


def clock_findings(signals: Signals, steady: Signals) -> list[Finding]:
    found = [*_steps_back(signals.t, steady.t, "the clock"), *_gaps(steady.t, "samples")]
    if signals.emg is not None and steady.emg is not None:
        # EMG in the IMU's rows shares its faults, which are worth saying once.
        of_emg = [*_steps_back(signals.emg.t, steady.emg.t, "the EMG's clock"), *_gaps(steady.emg.t, "EMG")]
        found += [finding for finding in of_emg if finding.code not in {known.code for known in found}]
    if period := period_s(steady.t):
        found += _repeats(signals, steady.t)
        found += _pace(steady.t, period)
    return found


def _steps_back(t: Floats, steady: Floats, clock: str) -> Iterator[Finding]:
    rows = rows_before(t, lambda steps: steps < 0)
    if len(rows):
        most = duration(float((t[rows] - t[rows + 1]).max()))
        size = f"by {most}" if len(rows) == 1 else f"{len(rows)} times, by up to {most},"
        yield Finding(
            "clock-steps-back",
            f"{clock} steps back {size} at {moments(steady[rows].tolist())}",
            "Stamp samples from one monotonic clock, and split files at a restart.",
            "review",
        )


def _gaps(t: Floats, what: str) -> Iterator[Finding]:
    if not (spans := gaps(t)):
        return
    lost_s = sum(stop - start for start, stop in spans)
    start, stop = max(spans, key=lambda span: span[1] - span[0])
    share = lost_s / float(t[-1] - t[0])
    where = f"at {moments([start])}"
    if len(spans) > 1:
        where = f"in {len(spans)} gaps; the longest is {duration(stop - start)}, {where}"
    yield Finding(
        "gaps",
        f"{duration(lost_s)} of {what} ({percent(share)}) is missing {where}",
        "Keep the receiver in range, and stop the logger from sleeping.",
        "review" if share >= _GAPS_TO_REVIEW else "ready",
    )


def _repeats(signals: Signals, steady: Floats) -> Iterator[Finding]:
    rows = np.flatnonzero(signals.t[1:] == signals.t[:-1])
    if not len(rows):
        return
    # Samples that share only a stamp came in one packet, and the laws space them out again.
    copied = (signals.accel[rows] == signals.accel[rows + 1]).all(axis=1)
    share, copies = len(rows) / len(steady), int(copied.sum())
    # A slow sensor's value is held from row to row, whether or not the stamp repeats.
    others = np.flatnonzero(signals.t[1:] != signals.t[:-1])[:100_000]
    if (
        len(others)
        and 2 * (signals.accel[others] == signals.accel[others + 1]).all(axis=1).mean() > copied.mean()
    ):
        copies = 0
    yield Finding(
        "duplicate-timestamps",
        f"the timestamp repeats in {counted(len(rows), 'sample')} ({percent(share)}), "
        f"first at {moments([float(steady[rows[0]])])}"
        + (f"; the values repeat too in {copies}" if copies else ""),
        "Drop the repeated rows."
        if 2 * copies > len(rows)
        else "Stamp each sample when it is taken, with a finer clock, and not when its packet arrives.",
        "review" if copies / len(steady) >= _REPEATS_TO_REVIEW else "ready",
    )


def _pace(t: Floats, period: float) -> Iterator[Finding]:
    """The rate, its changes, dropped samples and jitter, from blocks that hold no gap."""
    if 1 / period < _LEAST_RATE_HZ and np.median(np.diff(t)) > 1 / _LEAST_RATE_HZ:
        yield Finding(
            "rate-too-low",
            f"the rate is {1 / period:.3g} Hz, and the laws need 25 Hz or more",
            "Record at 50 Hz or more. If it was, check the unit of time.",
            "quarantined",
        )
        return
    if not (blocks := list(_blocks(t))):
        return
    starts = np.array([block[0] for block in blocks])
    dropped = np.array([missing_share(block) for block in blocks])
    rates = np.array([(len(block) - 1) / (block[-1] - block[0]) for block in blocks]) / (1 - dropped)
    if changes := list(_rate_change(starts, rates)):
        yield from changes
        return  # a block that holds both rates would look like loss and jitter
    if (share := float(dropped.mean())) >= _DROPPED_TO_SHOW:
        worst = int(dropped.argmax())
        yield Finding(
            "dropped-samples",
            f"about {percent(share)} of the samples were dropped; "
            f"at worst {percent(dropped[worst])}, from {moments([starts[worst]])}",
            "Shorten the link, lower the rate, or read the sensor's FIFO sooner.",
            "review" if share > _DROPPED_TO_REVIEW else "ready",
        )
    yield from _jitter(blocks, rates)


def _blocks(t: Floats) -> Iterator[Floats]:
    for run in np.split(t, rows_before(t, lambda steps: steps > _GAP_S) + 1):
        count = min(max(1, round((run[-1] - run[0]) / _BLOCK_S)), len(run))
        edges = np.searchsorted(run, np.linspace(run[0], run[-1], count + 1)[1:-1])
        yield from (block for block in np.split(run, edges) if len(block) >= 16 and np.ptp(block) >= 1)


def _rate_change(starts: Floats, rates: Floats) -> Iterator[Finding]:
    """A rate counts once two blocks in a row hold it, so that one bad patch is no change."""
    held = np.flatnonzero(np.abs(np.log(rates[1:] / rates[:-1])) < np.log(_RATE_CHANGE) / 2)
    if not len(held):
        return
    first = rates[held[0]]
    other = held[np.abs(np.log(rates[held] / first)) > np.log(_RATE_CHANGE)]
    if len(other):
        yield Finding(
            "rate-changes",
            f"the rate changes from {first:.3g} Hz to {rates[other[0] + 1]:.3g} Hz "
            f"near {moments([starts[other[0]]])}",
            "Fix the sensor's rate, or split the file there and resample.",
            "review",
        )


def _jitter(blocks: list[Floats], rates: Floats) -> Iterator[Finding]:
    errors = []
    for block, rate in zip(blocks, rates, strict=True):
        steps = np.diff(block)
        # In an otherwise even block, a step of several periods is loss and not jitter.
        even = np.median(np.abs(steps * rate - 1)) < _JITTER_TO_SHOW
        periods = np.maximum(1, np.rint(steps * rate)) if even else 1
        errors.append(np.sqrt(np.mean((steps - periods / rate) ** 2)))
    jitter_s, period = float(np.median(errors)), 1 / float(np.median(rates))
    if jitter_s >= _JITTER_TO_SHOW * period:
        yield Finding(
            "jitter",
            f"the time between samples is {duration(period)}, and varies by {duration(jitter_s)} RMS",
            "Stamp samples with the sensor's own clock, or resample before training.",
            "review" if jitter_s > _JITTER_TO_REVIEW_S else "ready",
        )
