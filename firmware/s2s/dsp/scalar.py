"""Arithmetic on single numbers whose intermediate results would not fit a small integer."""

import micropython


@micropython.viper
def muldiv(a: int, b: int, c: int) -> int:
    """a * b / c to the nearest, and at most 10^9. Needs 0 <= a, b and 0 < c, all under 2^30.

    A long product is built bit by bit, with a remainder under c, so nothing passes 2^31.
    """
    if a < 32768 and b < 32768:
        whole = (a * b + (c >> 1)) // c
        return whole if whole < 1_000_000_000 else 1_000_000_000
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
            if whole > 1_000_000_000:
                return 1_000_000_000
            whole += quotient
            rest += a
            if rest >= c:
                rest -= c
                whole += 1
        if whole > 1_000_000_000:
            return 1_000_000_000
        bit >>= 1
    return whole + 1 if rest << 1 >= c and whole < 1_000_000_000 else whole


@micropython.viper
def root(square: int) -> int:
    """The square root to the nearest, of 0 <= square < 2^31."""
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
