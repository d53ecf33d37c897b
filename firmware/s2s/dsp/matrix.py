"""Least squares on small matrices of products of normalised rows, stored SIDE items to a row."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

SIDE = const(6)


@micropython.viper
def cholesky(matrix: ptr32, size: int):
    """Replace the lower triangle by L, where L times its transpose gives the matrix.

    Each partial sum is itself a product of two rows, less their projections, and so is under 2^30.
    """
    for i in range(0, size * SIDE, SIDE):
        column = 0
        for j in range(0, i + 1, SIDE):
            rest = matrix[i + column]
            for k in range(column):
                rest -= matrix[i + k] * matrix[j + k]
            if j < i:
                pivot = matrix[j + column]
                result = (rest + (pivot >> 1)) // pivot
            else:
                result = 0
                bit = 1 << 28
                while bit:
                    if rest >= result + bit:
                        rest -= result + bit
                        result += bit << 1
                    result >>= 1
                    bit >>= 2
                if rest > result or result == 0:
                    result += 1
            matrix[i + column] = result
            column += 1


@micropython.viper
def solve(vector: ptr32, lower: ptr32, size: int, first: int, step: int, gain: int):
    """Replace the items first, first + step... by y, where L y = gain * items. Bounded as `cholesky` is."""
    for i in range(size):
        rest = vector[first + i * step] * gain
        for k in range(i):
            rest -= lower[i * SIDE + k] * vector[first + k * step]
        pivot = lower[i * SIDE + i]
        vector[first + i * step] = (rest + (pivot >> 1)) // pivot
