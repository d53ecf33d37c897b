"""Inversion modulo p by Bernstein and Yang's division steps ("Fast constant-time gcd computation
and modular inversion", 2019), at about a quarter of the cost of raising to the power p - 2.

The steps drive (f, g) from (p, x) to (±1, 0), and keep f = d x and g = e x modulo p. With delta
starting at 1/2, 590 steps are enough for 0 <= g <= f < 2^256 (Wuille, "safegcd-bounds"), which is why
x is reduced first. We take 598.
"""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

from .field import assign, freeze, mul

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

_BITS = const(13)
_MASK = const(8191)
_TOP = const(19)
_BATCHES = const(46)  # of 13 steps
_INVERSE_OF_19 = const(2587)  # modulo 2^13
_ZETA = const(4)  # where -(delta + 1/2) is kept, after the matrix


@micropython.viper
def _divide(state: ptr32, f_limbs: ptr32, g_limbs: ptr32):
    """Take 13 steps, which the low limbs decide, and store their matrix (u, v; q, r) times 2^13.

    The sizes in a row sum to at most 2^13, and f and g stay under 2^14.
    """
    f = f_limbs[0]
    g = g_limbs[0]
    zeta = state[_ZETA]
    u = r = 1
    v = q = 0
    for _ in range(_BITS):
        sign = ((zeta >> 31) | 1) * (g & 1)  # 0 for an even g; otherwise -1 if delta is positive, or 1
        g += f * sign
        q += u * sign
        r += v * sign
        swap = sign >> 31
        zeta = (zeta ^ swap) - 1
        f += g & swap
        u = ((q & swap) + u) * 2
        v = ((r & swap) + v) * 2
        g >>= 1
    state[0] = u
    state[1] = v
    state[2] = q
    state[3] = r
    state[_ZETA] = zeta


@micropython.viper
def _transform(a: ptr32, b: ptr32, state: ptr32):
    """(a, b) = matrix * (a, b) / 2^13 modulo p, with limbs 0 to 18 in 0..8191 and a signed top limb.

    Each result first gains the multiple of p that clears its low limb: none for f and g, which divide
    exactly. So d and e grow by at most p a batch, top limbs stay within 47 * 256, and sums under 2^27.
    """
    u = state[0]
    v = state[1]
    q = state[2]
    r = state[3]
    sum_a = a[0] * u + b[0] * v
    sum_b = a[0] * q + b[0] * r
    times_a = ((sum_a & _MASK) * _INVERSE_OF_19) & _MASK
    times_b = ((sum_b & _MASK) * _INVERSE_OF_19) & _MASK
    sum_a -= times_a * 19
    sum_b -= times_b * 19
    left = _TOP
    while left:
        left -= 1
        sum_a = (sum_a >> _BITS) + a[1] * u + b[1] * v
        sum_b = (sum_b >> _BITS) + a[1] * q + b[1] * r
        a[0] = sum_a & _MASK
        b[0] = sum_b & _MASK
        if left:
            a = ptr32(uint(a) + 4)
            b = ptr32(uint(b) + 4)
    sum_a += times_a << 8  # bit 255 is bit 8 of the top limb
    sum_b += times_b << 8
    a[0] = sum_a & _MASK
    b[0] = sum_b & _MASK
    a[1] = sum_a >> _BITS
    b[1] = sum_b >> _BITS


@micropython.viper
def _start(f: ptr32, state: ptr32):
    """f = p, and delta = 1/2."""
    f[0] = _MASK - 18
    for i in range(1, _TOP):
        f[i] = _MASK
    f[_TOP] = 255
    state[_ZETA] = -1


class Inverter:
    """Works in four borrowed elements, which it overwrites."""

    def __init__(self, f: array, d: array, e: array, state: array) -> None:
        self._f, self._d, self._e, self._state = f, d, e, state

    def invert(self, g: array, pause: Callable[[], object]) -> None:
        """Replace an element by its inverse, of one term. Zero stays zero."""
        f = self._f
        state = self._state
        freeze(g)
        _start(f, state)
        assign(self._d, 0)
        assign(self._e, 1)
        for _ in range(_BATCHES):
            _divide(state, f, g)
            _transform(f, g, state)
            _transform(self._d, self._e, state)
        mul(self._d, 1, f, g)  # f is ±1 in two terms, and d has three
        pause()
