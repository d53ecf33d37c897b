"""Kernels for rows of IMU counts that were lost or that repeat."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_AXES = const(6)  # counts in a row of samples: ax, ay, az, gx, gy, gz
_ZERO = const(32768)  # is added to each count, so that an unsigned load needs no sign extension
_LOST = const(32768)  # -32768, as an unsigned load gives it


@micropython.viper
def fill_imu(target: ptr16, source: ptr16, rows: int) -> int:
    """Copy rows of counts, plus 32768, and return how many were lost.

    A gap of n rows is bridged by x[i] = before + (after - before) · i / (n + 1), and one at either end of
    the window holds the nearest row. A 16-bit rise times at most 6 · 2560 fits.
    """
    at = 0
    lost = 0
    last = -_AXES
    end = _AXES * rows
    while at <= end:
        if at < end and source[at] == _LOST:
            lost += 1
        else:
            if at < end:
                for i in range(at, at + _AXES):
                    target[i] = source[i] ^ _ZERO
            if at - last > _AXES:
                for axis in range(_AXES):
                    before = target[last + axis] if last >= 0 else target[at + axis] if at < end else _ZERO
                    rise = target[at + axis] - before if at < end else 0
                    for i in range(_AXES, at - last, _AXES):
                        target[last + i + axis] = before + rise * i // (at - last)
            last = at
        at += _AXES
    return lost


@micropython.viper
def frozen_rows(source: ptr16, at: int, end: int, zero_counts: int) -> int:
    """The longest run of rows in which the three axes from index `at` repeat the row before.

    A row of three zeros extends a run only if `zero_counts` is set.
    """
    longest = 0
    run = 0
    at += _AXES
    while at < end:
        run += 1
        before = at - _AXES
        if (
            source[at] != source[before]
            or source[at + 1] != source[before + 1]
            or source[at + 2] != source[before + 2]
        ) or (
            not zero_counts and source[at] == _ZERO and source[at + 1] == _ZERO and source[at + 2] == _ZERO
        ):
            run = 0
        elif run > longest:
            longest = run
        at += _AXES
    return longest
