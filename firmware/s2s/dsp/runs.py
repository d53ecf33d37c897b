"""Kernels that look for runs and steps among rows of 16-bit IMU counts. Nothing in them passes 17 bits.

On a sound and fine sensor each stops early or is seldom called, so none has an assembly twin.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_AXES = const(6)  # counts in a row of samples

NO_STEP = const(1 << 16)  # from `least_step`

# The fields of `run` in `longest_match`.
GAP = const(0)  # given, in counts
PROBE = const(1)  # given, in counts
FIRST = const(2)  # returned
RUN_FIELDS = const(3)

# The fields of `plan` in `moving_rows`.
RAIL = const(0)
LAG = const(1)  # in counts
LEAST = const(2)
SENSOR = const(3)  # from the axis to its sensor's first: 0, -1 or -2
MOVING_FIELDS = const(4)


@micropython.viper
def least_step(source: ptr16, at: int, end: int, finest: int) -> int:
    """The smallest change, other than none, of the three axes from index `at`. It stops at `finest`."""
    least = NO_STEP
    while at + _AXES < end and least > finest:
        for i in range(at, at + 3):
            step = source[i + _AXES] - source[i]
            if step < 0:
                step = 0 - step
            if step and step < least:
                least = step
        at += _AXES
    return least


@micropython.viper
def steps_over(source: ptr16, at: int, end: int, size: int) -> int:
    """How many of one axis's steps, from index `at` to before `end`, are larger than `size`."""
    found = 0
    before = source[at]
    at += _AXES
    while at < end:
        value = source[at]
        if value - before > size or before - value > size:
            found += 1
        before = value
        at += _AXES
    return found


@micropython.viper
def longest_match(source: ptr16, start: int, end: int, run: ptr32) -> int:
    """The most consecutive rows, from index `start`, in which source[i] == source[i + run[GAP]].

    run[FIRST] gets the index at which they begin. It looks every run[PROBE], and may miss shorter runs.
    """
    gap = run[GAP]
    end -= gap
    longest = 0
    at = start
    while at < end:
        if source[at] == source[at + gap]:
            first = at
            while first > start and source[first - _AXES] == source[first - _AXES + gap]:
                first -= _AXES
            while at < end and source[at] == source[at + gap]:
                at += _AXES
            if at - first > longest:
                longest = at - first
                run[FIRST] = first
        at += run[PROBE]
    return longest // _AXES


@micropython.viper
def moving_rows(source: ptr16, start: int, end: int, plan: ptr32) -> int:
    """The rows in which the axis at index `start` reads plan[RAIL] while its sensor moves.

    It moves if an axis lies over plan[LEAST] from its value plan[LAG] earlier. The start is mirrored.
    """
    found = 0
    at = start
    while at < end:
        if source[at] == plan[RAIL]:
            back = at - start - plan[LAG]
            back = start - at + (back if back > 0 else 0 - back)
            first = at + plan[SENSOR]
            for i in range(first, first + 3):
                change = source[i] - source[i + back]
                if change > plan[LEAST] or 0 - change > plan[LEAST]:
                    found += 1
                    break
        at += _AXES
    return found
