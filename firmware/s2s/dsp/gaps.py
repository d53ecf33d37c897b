"""Kernels for rows of IMU counts that were lost or that repeat."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_ZERO = const(32768)  # is added to each count, so that an unsigned load needs no sign extension
_LOST = const(32768)  # -32768, as an unsigned load gives it


@micropython.viper
def fill_imu(target: ptr16, source: ptr16, rows: int) -> int:
    """Copy rows of six, drawing straight lines across lost ones, and return how many were lost.

    A 16-bit rise times at most 2^12 rows fits.
    """
    at = 0
    lost = 0
    last = -6
    end = 6 * rows
    while at <= end:
        if at < end and source[at] == _LOST:
            lost += 1
        else:
            if at < end:
                for i in range(at, at + 6):
                    target[i] = source[i] ^ _ZERO
            if at - last > 6:
                for axis in range(6):
                    before = target[last + axis] if last >= 0 else target[at + axis] if at < end else _ZERO
                    rise = target[at + axis] - before if at < end else 0
                    for i in range(6, at - last, 6):
                        target[last + i + axis] = before + rise * i // (at - last)
            last = at
        at += 6
    return lost


@micropython.viper
def frozen_rows(source: ptr16, at: int, end: int, zero_counts: int) -> int:
    """The longest run of rows whose three axes, from `at`, repeat the row before."""
    longest = 0
    run = 0
    at += 6
    while at < end:
        run += 1
        if (
            source[at] != source[at - 6]
            or source[at + 1] != source[at - 5]
            or source[at + 2] != source[at - 4]
        ) or (
            not zero_counts and source[at] == _ZERO and source[at + 1] == _ZERO and source[at + 2] == _ZERO
        ):
            run = 0
        elif run > longest:
            longest = run
        at += 6
    return longest
