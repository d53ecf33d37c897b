"""Arithmetic on single numbers whose intermediate results would not fit a small integer."""

import micropython
from micropython import const

_MOST = const(1_000_000_000)  # a round number under 2^30


@micropython.viper
def muldiv(a: int, b: int, c: int) -> int:
    """a * b / c to the nearest, and at most 10^9. Needs 0 <= a, b and 0 < c, all under 2^30.

    A long product is built bit by bit, with a remainder under c, so nothing passes 2^31.
    """
    if not (a | b) >> 15 or not (a >> 20 | b >> 10):  # the product has 30 bits at most
        whole = (a * b + (c >> 1)) // c
        return whole if whole < _MOST else _MOST
    quotient = a // c
    a -= quotient * c
    bit = 1
    while bit <= b >> 1:
        bit <<= 1
    whole = 0
    rest = 0
    while bit:
        whole <<= 1
        rest <<= 1
        if rest >= c:
            rest -= c
            whole += 1
        if b & bit:
            if whole > _MOST:
                return _MOST
            whole += quotient
            rest += a
            if rest >= c:
                rest -= c
                whole += 1
        if whole > _MOST:
            return _MOST
        bit >>= 1
    return whole + 1 if rest << 1 >= c and whole < _MOST else whole


@micropython.viper
def root(square: int) -> int:
    """√square to the nearest, for 0 <= square < 2^31.

    This is the digit-by-digit method in base 2: each pass settles one bit, and `square` keeps the remainder.
    """
    result = 0
    bit = 1
    while bit <= square >> 2:
        bit <<= 2
    while bit:
        if square >= result + bit:
            square -= result + bit
            result += bit << 1
        result >>= 1
        bit >>= 2
    return result + 1 if square > result else result
