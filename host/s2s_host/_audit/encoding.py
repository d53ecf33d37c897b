"""Finds integers that were decoded wrongly: bytes swapped, signed read as unsigned, or wrapped round.

Each mistake makes a smooth signal jump. So the proof of a correction is that the jumps vanish, as measured by
the second difference x[n+1] - 2 x[n] + x[n-1], which is small in any motion that was sampled fast enough.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.channels import rails, sensors, spans_of
from s2s_host._core.blocks import chunks, columns
from s2s_host._core.clock import rows_before
from s2s_host._core.recording import Finding
from s2s_host._core.signals import GRAVITY, Floats, Signals

# The whole ranges that sensors offer. ST's gyros reach 14.7 % beyond their names.
_RANGES = {
    "accelerometer": 2 * GRAVITY * np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64]),
    "gyro": 2 * np.radians(np.outer([125, 250, 500, 1000, 2000, 4000], [1, 1.14688])).ravel(),
}
_RANGE_SLACK = 0.04
_SMOOTHER = 0.1  # a correction must leave this share of the roughness, or less
_HALF_WORD = 2**15
_SAMPLED = 2000  # rows that suffice to tell the byte order
_LEAST_DISTINCT = 20  # fewer values are a coarse sensor's flicker
_LATTICE_VALUES = 200
_ON_LATTICE = 0.7  # the length of the values' mean phase. By chance, the best of the sizes tried has 0.25
_TURNS = np.arange(-2, 3)  # by how many ranges a sample may have wrapped
_COST_OF_A_TURN = 0.002  # for each sample, against a step of one whole range, which costs 1


def swapped_bytes(values: Floats, count_size: float) -> Floats:
    counts = np.rint(np.nan_to_num(values) / count_size).clip(-_HALF_WORD, _HALF_WORD - 1).astype(np.int16)
    return np.where(np.isfinite(values), counts.byteswap() * count_size, values)


def signed(values: Floats, whole_range: float) -> Floats:
    return np.where(values >= whole_range / 2, values - whole_range, values)


def unwrapped(values: Floats, whole_range: float) -> Floats:
    """Adds whole ranges so that the steps are least, and the signal stays inside its range most of the time.

    Unwrapping step by step would carry one wrong guess to the end. So the turns are chosen together, by
    dynamic programming over the stretches between large steps (Viterbi 1967).
    """
    known = np.flatnonzero(np.isfinite(values))
    steps = np.diff(values[known]) / whole_range
    edges = np.flatnonzero(np.abs(steps) > 0.3)
    lengths = np.diff([-1, *edges, len(known) - 1])
    costs, choices = _COST_OF_A_TURN * lengths[0] * _TURNS**2, []
    for step, length in zip((steps - _slopes(steps, 1))[edges], lengths[1:], strict=True):
        options = costs + (step + _TURNS[:, None] - _TURNS) ** 2  # to each number of turns, from each
        choices.append(options.argmin(1))
        costs = options.min(1) + _COST_OF_A_TURN * length * _TURNS**2
    path = [int(costs.argmin())]
    for choice in reversed(choices):
        path.append(int(choice[path[-1]]))
    result = values.copy()
    result[known] += whole_range * np.repeat(_TURNS[path[::-1]], lengths)
    return result


def _slopes(steps: Floats, whole_range: float) -> Floats:
    """For each step, the mean of its two neighbours, with any wrapping taken out of them."""
    plain = np.pad(steps - whole_range * np.rint(steps / whole_range), 1)
    return np.asarray((plain[:-2] + plain[2:]) / 2)


def _roughness(values: Floats, near: NDArray[np.intp] | None = None) -> float:
    """The mean square of the second difference: everywhere, or within two samples of some steps."""
    squares = np.diff(values, 2) ** 2
    if near is not None:
        squares = squares[np.unique((near[:, None] + np.arange(-2, 2)).clip(0, len(squares) - 1))]
    return float(np.nan_to_num(squares).mean())


def _whiteness(rows: Floats) -> float:
    """1 for white noise, whose roughness is six times its variance, and near 0 for smooth motion."""
    return float(sum(map(_roughness, rows.T)) / (6 * rows.var(0).sum() + 1e-300))


def _force_g(accel: Floats) -> float:
    return float(np.nanmedian(np.linalg.norm(accel[:_SAMPLED], axis=1))) / GRAVITY


def byte_order(signals: Signals) -> Iterator[Finding]:
    sizes: dict[str, float] = {}
    for _, names, values in sensors(signals):
        head = values[:_SAMPLED][np.isfinite(values[:_SAMPLED]).all(1)]
        if len(np.unique(head)) < _LEAST_DISTINCT or _whiteness(head) < 0.3:
            continue
        tried = {size: swapped_bytes(head, size) for size in _count_sizes(head.ravel())}
        for size, mended in sorted(tried.items(), key=lambda item: _whiteness(item[1])):
            # A sensor at rest gives noise in either order, and then only gravity tells.
            finds_gravity = abs(_force_g(mended) - 1) < 0.1 < abs(_force_g(head) - 1) and names[0] == "ax"
            if finds_gravity or _whiteness(mended) < _whiteness(head) / 2:
                sizes |= dict.fromkeys(names, size)
                break
    if sizes:
        yield Finding(
            "byte-order",
            f"the byte order is wrong: {', '.join(sizes)} are smooth once each value's bytes are swapped",
            "Decode the sensor's 16-bit words in the other byte order.",
            "quarantined",
            {"swap_bytes": sizes},
            tuple(sizes),
            spans_of(signals.t, np.ones(len(signals.t), bool)),
        )


def _count_sizes(values: Floats) -> Iterator[float]:
    """The size of one count, if the values are whole counts that fill a 16-bit word, as swapped ones do.

    It is the size q for which the phases exp(2πi x / q) of all values x agree.
    """
    distinct = np.unique(values)
    some = distinct[:: max(1, len(distinct) // _LATTICE_VALUES)]
    largest = np.abs(values).max()
    top_counts = np.arange(0.85 * _HALF_WORD, _HALF_WORD + 1, 0.25)  # how many counts the largest might be
    agreement = np.concatenate(
        [
            np.cos(2 * np.pi * np.outer(part, some / largest)).mean(1)
            for part in np.array_split(top_counts, 16)
        ]
    )
    # Values that use few of the low bits fit several sizes, so the best few are tried.
    for best in np.argsort(-agreement)[:8]:
        if agreement[best] > _ON_LATTICE:
            counts = np.rint(distinct / largest * top_counts[best])
            yield float(counts @ distinct / (counts @ counts))


def overflow(signals: Signals) -> Iterator[Finding]:
    for sensor, names, values in sensors(signals):
        ranges = [found for axis in columns(values) if (found := _wrapping_range(axis, _RANGES[sensor]))]
        is_unsigned = not any((values[chunk] < 0).any() for chunk in chunks(len(values)))
        if not ranges and is_unsigned and sensor == "accelerometer":
            ranges = _range_by_gravity(values)
        if not ranges:
            continue
        whole = float(np.median(ranges))
        mended = np.column_stack([(signed if is_unsigned else unwrapped)(axis, whole) for axis in values.T])
        changed = np.abs(mended - values) > whole / 2
        wrong = {name: whole for name, axis in zip(names, changed.T, strict=True) if axis.any()}
        if not wrong:
            continue
        unit, size = ("g", GRAVITY) if sensor == "accelerometer" else ("°/s", np.pi / 180)
        what = ", ".join(wrong)
        if is_unsigned:
            message = (
                f"the {sensor}'s signed values were read as unsigned, so negative ones wrap round: {what}"
            )
            advice, correction = "Decode them as two's complement.", {"read_as_signed": wrong}
        else:
            message = f"the {sensor} overflows, and wraps round at ±{whole / 2 / size:.4g} {unit}: {what}"
            advice, correction = "Choose a wider range, or a wider integer in the logger.", {"unwrap": wrong}
        # Where the mended signal still leaps by nearly half the range, the turns are a guess.
        leaps = np.count_nonzero(np.abs(np.diff(mended, axis=0)) > 0.4 * whole)
        proven = is_unsigned or leaps <= 0.03 * np.count_nonzero(np.diff(changed, axis=0))
        spans = spans_of(signals.t, np.asarray(changed.any(1)))
        yield Finding(
            "overflow", message, advice, "quarantined", correction if proven else {}, tuple(wrong), spans
        )


def _wrapping_range(values: Floats, usual: Floats) -> float | None:
    """The range at whose ends this channel wraps round, if it does."""
    values = values if np.isfinite(values).all() else values[np.isfinite(values)]
    if len(values) < 20 or not (size := float(np.ptp(values))):
        return None
    low, high = values.min(), values.max()
    jumps = rows_before(values, lambda steps: np.abs(steps) > size / 2)
    if len(jumps) < 2 or not (abs(low + high) < 0.15 * size or 0 <= low < 0.1 * size):
        return None
    if len(np.unique(values[:: 1 + len(values) // _SAMPLED])) < _LEAST_DISTINCT:
        return None
    if low < 0 and rails(values).any():  # a clipped signal may leap from one rail to the other
        return None
    # Each jump between its two neighbouring steps, which are 0 beyond the ends.
    steps = np.diff(values[(jumps[:, None] + np.arange(-1, 3)).clip(0, len(values) - 1)]).ravel()
    whole = float(np.median(np.abs(steps - _slopes(steps, size))[1::3]))
    if not 0.9 * size < whole < 1.5 * size:
        return None
    fitting = usual[(usual >= 0.998 * size) & (np.abs(usual / whole - 1) < _RANGE_SLACK)]
    whole = float(fitting[np.abs(fitting - whole).argmin()]) if len(fitting) else max(whole, size)
    mended = signed(values, whole) if low >= 0 else unwrapped(values, whole)
    return whole if _roughness(mended, jumps) < _SMOOTHER * _roughness(values, jumps) else None


def _range_by_gravity(accel: Floats) -> list[float]:
    """If no axis ever crosses zero there is no jump, and only gravity shows that the values were signed."""
    if not np.isfinite(accel[:_SAMPLED]).all(1).any() or _force_g(accel) < 2.5:
        return []
    usual = [whole for whole in _RANGES["accelerometer"] if whole / 2 < np.nanmax(accel) < whole]
    return [whole for whole in usual if abs(_force_g(signed(accel[:_SAMPLED], whole)) - 1) < 0.08][:1]
