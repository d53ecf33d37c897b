"""The kernels of `laws.rigid`, which has their equations in order. Their rows hold 64 steps near 25 Hz."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

STEPS = const(64)
VECTOR = const(3 * STEPS)  # items in a vector signal: a row each for x, y and z
_POINTS = const(2 * STEPS)  # in a row before `halve_rate`

# Where `world_accel` finds its input in `body`. The acceleration comes first.
RATE = const(VECTOR)
TURN = const(2 * VECTOR)
_ROTATION = const(RATE)  # where it may leave R
# Where it leaves R a in `world`, after the three columns of R [ω×].
WORLD_ACCEL = const(3 * VECTOR)

# The fields of a wiring: where the rows that stand for x, y and z begin, and then their signs.
_WIRING_X = const(0)
_WIRING_Y = const(1)
_WIRING_Z = const(2)
_WIRING_SIGNS = const(3)

_ITEM_BYTES = const(4)
_ONE_Q15 = const(1 << 15)
# What is added before a shift by so many bits, to round to the nearest.
_ROUND_11 = const(1 << 10)
_ROUND_14 = const(1 << 13)
_ROUND_15 = const(1 << 14)
_ROUND_16 = const(1 << 15)
_ROUND_17 = const(1 << 16)
_ROUND_18 = const(1 << 17)

# Taylor's series in s = h², each coefficient in the scale that its place in Horner's rule needs.
# cos h = 1 - s/2! + s²/4! - s³/6! + s⁴/8!
_COS_2 = const(16384)  # Q15
_COS_4 = const(21845)  # Q19
_COS_6 = const(728)  # Q19
_COS_8 = const(13)  # Q19
# sin h / h = 1 - s/3! + s²/5! - s³/7! + s⁴/9!
_SIN_3 = const(5461)  # Q15
_SIN_5 = const(4369)  # Q19
_SIN_7 = const(104)  # Q19
_SIN_9 = const(3)  # Q20

# The trends that `detrend` removes are orthogonal: a constant, the line 2i - 63, and (line² - 1365) / 4.
_LINE_START = const(1 - STEPS)  # for the assembly twin
_LINE_MEAN_SQUARE = const((STEPS * STEPS - 1) // 3)
_TILT_GAIN = const(3)  # 2^18 / Σ line²
WHOLE_BEND = const(1442)  # 2^33 / Σ parabola²


@micropython.viper
def halve_rate(target: ptr32, source: ptr32, first: int, gain: int, shift: int):
    """target[i] = (source[2i + first] + source[2i + first + 1]) · gain / 2^shift, for three axes.

    `first` is 0 or 1. With 1, the last step has no pair and is zero. `gain` is Q8 and has at most 15 bits.
    A sum has 23 bits, so its low byte and the rest are multiplied apart, and neither product passes 2^30.
    """
    half = (1 << shift) >> 1
    for axis in range(3):
        target[axis * STEPS + STEPS - 1] = 0
        for i in range(STEPS - first):
            at = axis * _POINTS + 2 * i + first
            value = source[at] + source[at + 1]
            target[axis * STEPS + i] = ((value >> 8) * gain + (((value & 255) * gain) >> 8) + half) >> shift


@micropython.viper
def world_accel(world: ptr32, body: ptr32, sign: int, keep: int):
    """Integrate sign · ω to the rotation R, and write the three columns of R [ω×] and then R a.

    `body` holds three vector signals: a (Q7 m/s², shorter than 2^16.2), ω (normalised), and h, which is
    half of each step's turn (Q15 rad, shorter than 1.7). R is kept as a unit quaternion q = (w, x, y, z):

        q[0] = 1,  q[i + 1] = q[i] · (cos |h|, h sin |h| / |h|)

    q is Q15 and R is Q14. A row of R has length 1, so no sum of products passes 2^30.2.
    R a comes out in Q10 m/s², and R [ω×] in the scale of ω.
    With `keep`, R's columns overwrite ω, h and the vector signal after them, for `rewired_accel`.
    """
    w = _ONE_Q15
    x = 0
    y = 0
    z = 0
    for i in range(STEPS):
        rate_x = sign * body[i + RATE]
        rate_y = sign * body[i + RATE + STEPS]
        rate_z = sign * body[i + RATE + 2 * STEPS]
        hx = sign * body[i + TURN]
        hy = sign * body[i + TURN + STEPS]
        hz = sign * body[i + TURN + 2 * STEPS]
        for row in range(3):
            # One row (r0, r1, r2) of the rotation. Off the diagonal, one bit less of shift doubles it.
            if row == 0:
                r0 = (w * w + x * x - y * y - z * z + _ROUND_16) >> 16
                r1 = (x * y - w * z + _ROUND_15) >> 15
                r2 = (x * z + w * y + _ROUND_15) >> 15
            elif row == 1:
                r0 = (x * y + w * z + _ROUND_15) >> 15
                r1 = (w * w - x * x + y * y - z * z + _ROUND_16) >> 16
                r2 = (y * z - w * x + _ROUND_15) >> 15
            else:
                r0 = (x * z - w * y + _ROUND_15) >> 15
                r1 = (y * z + w * x + _ROUND_15) >> 15
                r2 = (w * w - x * x - y * y + z * z + _ROUND_16) >> 16
            # That row of R [ω×] is r × ω, and of R a is r · a.
            at = row * STEPS + i
            world[at] = (r1 * rate_z - r2 * rate_y + _ROUND_14) >> 14
            world[at + VECTOR] = (r2 * rate_x - r0 * rate_z + _ROUND_14) >> 14
            world[at + 2 * VECTOR] = (r0 * rate_y - r1 * rate_x + _ROUND_14) >> 14
            world[at + WORLD_ACCEL] = (
                r0 * body[i] + r1 * body[i + STEPS] + r2 * body[i + 2 * STEPS] + _ROUND_11
            ) >> 11
            if keep:
                body[at + _ROTATION] = r0
                body[at + _ROTATION + VECTOR] = r1
                body[at + _ROTATION + 2 * VECTOR] = r2

        # This step's turn, as the quaternion (cosine, hx, hy, hz) in Q15. `square` is |h|² in Q14.
        square = ((hx >> 1) * hx + (hy >> 1) * hy + (hz >> 1) * hz + _ROUND_15) >> 15
        tail = _COS_4 - (((_COS_6 - ((square * _COS_8) >> 14)) * square) >> 14)
        tail = _COS_2 - ((tail * (square >> 1) + _ROUND_17) >> 17)
        cosine = _ONE_Q15 - ((tail * square + _ROUND_14) >> 14)
        tail = _SIN_5 - (((_SIN_7 - ((square * _SIN_9) >> 15)) * square) >> 14)
        tail = _SIN_3 - ((tail * square + _ROUND_18) >> 18)
        sinc = _ONE_Q15 - ((tail * square + _ROUND_14) >> 14)
        hx = (hx * sinc + _ROUND_15) >> 15
        hy = (hy * sinc + _ROUND_15) >> 15
        hz = (hz * sinc + _ROUND_15) >> 15

        # Hamilton's product of q and that turn.
        next_w = (w * cosine - x * hx - y * hy - z * hz + _ROUND_15) >> 15
        next_x = (w * hx + x * cosine + y * hz - z * hy + _ROUND_15) >> 15
        next_y = (w * hy - x * hz + y * cosine + z * hx + _ROUND_15) >> 15
        next_z = (w * hz + x * hy - y * hx + z * cosine + _ROUND_15) >> 15

        # One Newton step back to length 1: q += q (1 - |q|²) / 2, with the shortfall in Q16.
        square = next_w * next_w + next_x * next_x + next_y * next_y + next_z * next_z
        shortfall = (1 << 16) - ((square + _ROUND_14) >> 14)
        w = next_w + ((next_w * shortfall + _ROUND_17) >> 17)
        x = next_x + ((next_x * shortfall + _ROUND_17) >> 17)
        y = next_y + ((next_y * shortfall + _ROUND_17) >> 17)
        z = next_z + ((next_z * shortfall + _ROUND_17) >> 17)


@micropython.viper
def rewired_accel(target: ptr32, body: ptr32, wiring: ptr32):
    """target = R M a, for the wiring M and the R that `world_accel` kept, with its scales and bounds."""
    for i in range(STEPS):
        x = wiring[_WIRING_SIGNS + _WIRING_X] * body[wiring[_WIRING_X] + i]
        y = wiring[_WIRING_SIGNS + _WIRING_Y] * body[wiring[_WIRING_Y] + i]
        z = wiring[_WIRING_SIGNS + _WIRING_Z] * body[wiring[_WIRING_Z] + i]
        for at in range(i, VECTOR, STEPS):
            target[at] = (
                body[at + _ROTATION] * x
                + body[at + _ROTATION + VECTOR] * y
                + body[at + _ROTATION + 2 * VECTOR] * z
                + _ROUND_11
            ) >> 11


@micropython.viper
def velocity(rows: ptr32, gravity: ptr32):
    """Integrate a vector signal f in place, less its mean g: v[i] = 2 Σ(j < i) (f[j] - g) + (f[i] - g).

    That is the integral to the middle of step i, with time counted in points, which are half steps.
    `gravity` gets g. f has 20 bits, so v has at most 26.
    """
    for axis in range(3):
        mean = STEPS >> 1
        i = STEPS
        while i:
            i -= 1
            mean += rows[i]
        mean >>= 6
        gravity[axis] = mean
        running = 0
        for _ in range(STEPS):
            value = rows[0] - mean
            rows[0] = running + value
            running += value << 1
            rows = ptr32(uint(rows) + _ITEM_BYTES)


@micropython.viper
def detrend(rows: ptr32, count: int, bend_gain: int):
    """x -= mean + tilt · line + bend · parabola, in each of `count` normalised rows.

    The three factors are the least-squares ones, but the bend is scaled by bend_gain / WHOLE_BEND.
    The line has length 296 and the parabola 2441, so their sums with x stay under 2^23.2 and 2^26.3.
    Those are then multiplied by 3, and by at most 1442 / 64.
    """
    for _ in range(count):
        mean = STEPS >> 1
        tilt = 0
        bend = 0
        # The line is odd and the parabola even, so each item goes with its mirror image, `line` items on.
        first = rows
        line = STEPS + 1
        while line > 1:
            line -= 2
            value = rows[line] + rows[0]
            mean += value
            tilt += (rows[line] - rows[0]) * line
            bend += ((line * line - _LINE_MEAN_SQUARE) >> 2) * value
            rows = ptr32(uint(rows) + _ITEM_BYTES)
        # The sums become factors in Q12. The mean carries the half that rounds the last shift.
        mean <<= 6
        tilt = (_TILT_GAIN * tilt + 32) >> 6
        bend = ((bend >> 6) * bend_gain + _ROUND_15) >> 15
        rows = first
        line = STEPS + 1
        while line > 1:
            line -= 2
            value = ((line * line - _LINE_MEAN_SQUARE) >> 2) * bend + mean
            rows[0] -= (value - tilt * line) >> 12
            rows[line] -= (value + tilt * line) >> 12
            rows = ptr32(uint(rows) + _ITEM_BYTES)
        rows = ptr32(uint(first) + _ITEM_BYTES * STEPS)
