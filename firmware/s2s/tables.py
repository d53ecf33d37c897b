"""The form of the tables in `limits`: rows of integers, laid end to end, which `apply` reads.

A table is packed as `limits` is imported, so that the heap never keeps it in another form.
"""

from array import array

import micropython
from micropython import const

# The fields of a row. Its conditions follow them.
_MARK = const(0)  # which item of `marks` the row decides
_MEASUREMENT = const(1)
_IDEAL = const(2)
_LIMIT = const(3)
_CONDITIONS = const(4)  # how many there are
_ROW_FIELDS = const(5)
_NO_MEASUREMENT = const(-1)  # a row that is not a check

# The fields of a condition. Its measurement comes first.
_LEAST = const(1)
_MOST = const(2)
_CONDITION_FIELDS = const(3)

VARIES = const(1_000_000_001)  # as a limit or a least value, VARIES + n stands for item n of `varying`

# `limits.Outcome`, in the form that viper can inline. `verdict` holds the two together.
SKIPPED = const(0)
PASSED = const(1)
FAILED = const(2)

AT_LIMIT = const(1000)  # a check's strain there. It is 0 at the ideal
_MOST_DISTANCE = const(1_000_000)  # from an ideal, so that a strain fits 30 bits


def condition(measurement: int, least: int, most: int) -> tuple:
    return measurement, least, most


def check(mark: int, measurement: int, ideal: int, limit: int, when: tuple) -> tuple:
    """A row that fails its mark if its conditions hold and the measurement is beyond the limit."""
    return sum(when, (mark, measurement, ideal, limit, len(when)))


def rule(mark: int, when: tuple) -> tuple:
    """A row that passes its mark if its conditions hold."""
    return check(mark, _NO_MEASUREMENT, 0, 0, when)


def table(*rows: tuple) -> array:
    return array("i", [field for row in rows for field in row])


@micropython.viper
def apply(rows: ptr32, end: int, values: ptr32, varying: ptr32, marks: ptr8, count: int) -> int:
    """Set each of `count` marks by the last row that decides it. `rows` is a table of `end` items.

    Returns the worst strain of the checks whose conditions hold: 1000 · (value - ideal) / (limit - ideal).
    """
    for at in range(count):
        marks[at] = SKIPPED
    worst = 0
    row = 0
    while row < end:
        at = row + _ROW_FIELDS
        following = at + _CONDITION_FIELDS * rows[row + _CONDITIONS]
        while at < following:
            value = values[rows[at]]
            bound = rows[at + _LEAST]
            if value < (bound if bound < VARIES else varying[bound - VARIES]) or value > rows[at + _MOST]:
                break
            at += _CONDITION_FIELDS
        if at == following and rows[row + _MEASUREMENT] == _NO_MEASUREMENT:
            marks[rows[row + _MARK]] = PASSED
        elif at == following:
            distance = values[rows[row + _MEASUREMENT]] - rows[row + _IDEAL]
            bound = rows[row + _LIMIT]
            allowed = (bound if bound < VARIES else varying[bound - VARIES]) - rows[row + _IDEAL]
            if distance > allowed if allowed > 0 else distance < allowed:
                marks[rows[row + _MARK]] = FAILED
            strain = AT_LIMIT * (distance if distance < _MOST_DISTANCE else _MOST_DISTANCE) // allowed
            if strain > worst:
                worst = strain
        row = following
    return worst
