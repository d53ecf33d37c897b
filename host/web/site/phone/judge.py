"""Runs on MicroPython in the browser: hands each window to the firmware's laws, and reads their verdict."""
# mypy: ignore-errors

import builtins
from array import array

import uctypes

_ANY_LENGTH = 1 << 20  # a pointer knows no end
_HALVES = (uctypes.ARRAY, uctypes.UINT16 | _ANY_LENGTH)
_WORDS = (uctypes.ARRAY, uctypes.INT32 | _ANY_LENGTH)

# Viper's casts, as the laws' kernels use them. Nothing wraps at 32 bits, which the kernels never rely on.
builtins.uint = uctypes.addressof
builtins.ptr16 = lambda buffer: uctypes.struct(uctypes.addressof(buffer), _HALVES)
builtins.ptr32 = lambda address: uctypes.struct(address, _WORDS)

from s2s import laws, limits, tables, window  # noqa: E402

# A board locks its heap while it judges. Here a cast allocates, and so does an integer of over 31 bits.
laws.heap_lock = laws.heap_unlock = lambda: None


class _Board:
    def __init__(self, fields: dict) -> None:
        self.fields = fields
        setup = window.Setup(**fields)
        self.laws = laws.Laws(setup)
        self.window = window.Window(setup)


def _checks() -> list:
    """Each check in the firmware's table, as a table of its own. Its rules of evidence are left out."""
    rule, rows, at, found = tables.rule(0, ()), limits.OUTCOMES, 0, []
    while at < len(rows):
        end = at + len(rule) + rows[at + len(rule) - 1] * len(tables.condition(0, 0, 0))
        if rows[at + 1] != rule[1]:  # a rule names no measurement
            found.append(rows[at:end])
        at = end
    return found


_CHECKS = _checks()
_board = None


def _marks(rows, verdict: window.Verdict, count: int) -> bytearray:
    marks, varying = bytearray(count), _board.laws._judge._varying[verdict.domain]
    tables.apply(rows, len(rows), verdict.measurements, varying, marks, count)
    return marks


def judge(setup: dict, rate_mhz: int, counts: list, follows: bool) -> dict:
    """`counts` are rows of six, end to end. The laws remember the last window only if this one `follows`."""
    global _board
    if _board is None or _board.fields != setup:
        _board = _Board(setup)
    if not follows:
        _board.laws.forget()
    _board.window.imu_rate_mhz = rate_mhz
    _board.window.imu[:] = array("h", counts)
    verdict = _board.laws.judge(_board.window)
    # A verdict says which laws failed. The same tables, a row at a time, say why.
    suspects = _CHECKS if verdict.tier == limits.Tier.REJECTED else ()
    return {
        "tier": verdict.tier,
        "score": verdict.score,
        "outcomes": list(verdict.outcomes),
        "measurements": list(verdict.measurements),
        "failed": [tables.FAILED in list(_marks(row, verdict, limits.LAW_COUNT)) for row in suspects],
        "lacking": [mark != tables.PASSED for mark in _marks(limits.SIGNS, verdict, limits.SIGN_COUNT)],
        "wiring": verdict.measurements[limits.Measurement.miswiring],
    }
