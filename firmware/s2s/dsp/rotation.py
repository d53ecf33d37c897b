"""Kernels that turn a window into the world's frame, at 64 steps near 25 Hz."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

STEPS = const(64)
_ROW = const(128)


@micropython.viper
def pair_up(target: ptr32, source: ptr32, first: int, gain: int, shift: int):
    """Three rows of (source[2i + first] + source[2i + first + 1]) * gain / 2^(8 + shift).

    A sum has 23 bits and the gain at most 15, so they are multiplied in two parts.
    """
    half = (1 << shift) >> 1
    for axis in range(3):
        target[axis * STEPS + STEPS - 1] = 0
        for i in range(STEPS - first):
            at = axis * _ROW + 2 * i + first
            value = source[at] + source[at + 1]
            target[axis * STEPS + i] = ((value >> 8) * gain + (((value & 255) * gain) >> 8) + half) >> shift


@micropython.viper
def to_world(world: ptr32, body: ptr32, wiring: ptr32):
    """Integrate the gyro to a rotation R, and write R (w x) by columns, then R a: twelve rows.

    `body` holds three rows each of a (Q7 m/s², under 2^16.2 long), w (normalised) and half of each step's
    turn (Q15 rad, under 1.7 long). `wiring` says where the gyro's x, y and z rows lie, and their sign.
    R is Q14 and its rows have length 1, so no product passes 2^30.2. R a comes out in Q10.
    """
    w = 32768  # a unit quaternion in Q15, whose products are Q30
    x = 0
    y = 0
    z = 0
    sign = wiring[3]
    for i in range(STEPS):
        at_x = 3 * STEPS + wiring[0] + i
        at_y = 3 * STEPS + wiring[1] + i
        at_z = 3 * STEPS + wiring[2] + i
        bx = sign * body[at_x]
        by = sign * body[at_y]
        bz = sign * body[at_z]
        for row in range(3):
            if row == 0:
                r0 = (w * w + x * x - y * y - z * z + 32768) >> 16
                r1 = (x * y - w * z + 16384) >> 15
                r2 = (x * z + w * y + 16384) >> 15
            elif row == 1:
                r0 = (x * y + w * z + 16384) >> 15
                r1 = (w * w - x * x + y * y - z * z + 32768) >> 16
                r2 = (y * z - w * x + 16384) >> 15
            else:
                r0 = (x * z - w * y + 16384) >> 15
                r1 = (y * z + w * x + 16384) >> 15
                r2 = (w * w - x * x - y * y + z * z + 32768) >> 16
            at = row * STEPS + i
            world[at] = (r1 * bz - r2 * by + 8192) >> 14
            world[at + 3 * STEPS] = (r2 * bx - r0 * bz + 8192) >> 14
            world[at + 6 * STEPS] = (r0 * by - r1 * bx + 8192) >> 14
            world[at + 9 * STEPS] = (
                r0 * body[i] + r1 * body[i + STEPS] + r2 * body[i + 2 * STEPS] + 1024
            ) >> 11

        bx = sign * body[at_x + 3 * STEPS]
        by = sign * body[at_y + 3 * STEPS]
        bz = sign * body[at_z + 3 * STEPS]
        # The half angle's square in Q14, then its cosine and sine-over-angle by their series, in Q15.
        r0 = ((bx >> 1) * bx + (by >> 1) * by + (bz >> 1) * bz + 16384) >> 15
        r1 = 21845 - (((728 - ((r0 * 13) >> 14)) * r0) >> 14)
        r1 = 32768 - (((16384 - ((r1 * (r0 >> 1) + 65536) >> 17)) * r0 + 8192) >> 14)
        r2 = 4369 - (((104 - ((r0 * 3) >> 15)) * r0) >> 14)
        r2 = 32768 - (((5461 - ((r2 * r0 + 131072) >> 18)) * r0 + 8192) >> 14)
        bx = (bx * r2 + 16384) >> 15
        by = (by * r2 + 16384) >> 15
        bz = (bz * r2 + 16384) >> 15
        r0 = (w * r1 - x * bx - y * by - z * bz + 16384) >> 15
        r2 = (w * bx + x * r1 + y * bz - z * by + 16384) >> 15
        at = (w * by - x * bz + y * r1 + z * bx + 16384) >> 15
        z = (w * bz + x * by - y * bx + z * r1 + 16384) >> 15
        # One Newton step back to length 1.
        r1 = 65536 - ((r0 * r0 + r2 * r2 + at * at + z * z + 8192) >> 14)
        w = r0 + ((r0 * r1 + 65536) >> 17)
        x = r2 + ((r2 * r1 + 65536) >> 17)
        y = at + ((at * r1 + 65536) >> 17)
        z += (z * r1 + 65536) >> 17


@micropython.viper
def integrate(rows: ptr32, means: ptr32):
    """Replace three rows of 20 bits by twice the integral of each less its mean: at most 26 bits."""
    for axis in range(3):
        first = axis * STEPS
        mean = STEPS >> 1
        for i in range(first, first + STEPS):
            mean += rows[i]
        mean >>= 6
        means[axis] = mean
        running = 0
        for i in range(first, first + STEPS):
            value = rows[i] - mean
            rows[i] = running + value
            running += 2 * value


@micropython.viper
def detrend(rows: ptr32, count: int, gain: int):
    """From each of `count` normalised rows take its line, and gain / 1442 of its parabola.

    The line is 2i - 63, of length 296, and the parabola (line² - 1365) / 4, of length 2441. So the sums
    stay under 2^23.2 and 2^26.3 before they are scaled by 3 and by at most 1442 / 64.
    """
    for first in range(0, count * STEPS, STEPS):
        mean = STEPS >> 1
        tilt = 0
        bend = 0
        line = -63
        for i in range(first, first + STEPS):
            value = rows[i]
            mean += value
            tilt += value * line
            bend += value * ((line * line - 1365) >> 2)
            line += 2
        mean <<= 6  # Q12, with the half that rounds
        tilt = (3 * tilt + 32) >> 6  # Q12
        bend = ((bend >> 6) * gain + 16384) >> 15  # Q12
        line = -63
        for i in range(first, first + STEPS):
            rows[i] -= (mean + tilt * line + bend * ((line * line - 1365) >> 2)) >> 12
            line += 2
