"""32-bit words and pointers on CPython: what rewritten viper code calls as it runs."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from operator import index
from typing import Any

PREFIX = "_viper_"
SIGN = 1 << 31
MASK = (1 << 32) - 1


@dataclass(slots=True)
class Address:
    """A pointer cast to an integer, as in `ptr32(uint(table) + 4 * row)`."""

    buffer: Any
    offset: int = 0

    def __add__(self, step: int) -> "Address":
        return Address(self.buffer, self.offset + step)

    __radd__ = __add__

    def __sub__(self, step: int) -> "Address":
        return self + -step


def _bytes(target: Any) -> memoryview:
    if isinstance(target, Address):
        if target.offset < 0:
            raise IndexError(f"a pointer lies {-target.offset} bytes before its buffer")
        return _bytes(target.buffer)[target.offset :]
    return memoryview(target).cast("B")


def ptr8(target: Any) -> Any:
    return target if type(target) is bytearray else _bytes(target)


def ptr16(target: Any) -> Any:
    view = _bytes(target)
    return view[: len(view) & ~1].cast("H")


def ptr32(target: Any) -> Any:
    if type(target) is array and target.typecode == "i":
        return target  # making a view costs more than many a small kernel does
    if type(target) is Address and type(words := target.buffer) is memoryview and words.format == "i":
        place, rest = divmod(target.offset, 4)
        if place >= 0 and not rest:
            return words[place:]  # a kernel that walks along a row does this at every turn
    view = _bytes(target)
    return view[: len(view) & ~3].cast("i")


def to_int(value: Any) -> int:
    if type(value) is int and -SIGN <= value < SIGN:
        return value
    return ((index(value) + SIGN) & MASK) - SIGN


def to_uint(value: Any) -> int:
    return index(value) & MASK


def check_int(value: int) -> int:
    if -SIGN <= value < SIGN:
        return value
    raise OverflowError(f"{value} does not fit a viper int")


def check_divide(dividend: int, divisor: int) -> int:
    """MicroPython rounds down by first moving the dividend away from zero, which can itself overflow."""
    if (dividend < 0) != (divisor < 0):
        check_int(dividend - divisor + (1 if divisor > 0 else -1))
    return check_int(dividend // divisor)


def check_index(value: int) -> int:
    """CPython checks the upper end by itself, but would count a negative index from there."""
    if value < 0:
        raise IndexError(f"pointer index {value} is negative")
    return value


def check_shift(count: int) -> int:
    if 0 <= count < 32:
        return count
    raise OverflowError(f"processors disagree on a shift by {count} bits")


def check_store(value: int, bits: int) -> int:
    if -(1 << bits - 1) <= value < 1 << bits:
        return value
    raise OverflowError(f"{value} does not fit a ptr{bits} store")


HELPERS: dict[str, Callable[..., Any]] = {
    "ptr": ptr8,
    "ptr8": ptr8,
    "ptr16": ptr16,
    "ptr32": ptr32,
    "int": to_int,
    "uint": to_uint,
    "bool": bool,
    "address": Address,
    "check_int": check_int,
    "check_divide": check_divide,
    "check_index": check_index,
    "check_shift": check_shift,
    "check_store": check_store,
}
