"""Least squares on small matrices of products of normalised rows, stored SIDE items to a row."""
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

from s2s.dsp.vector import LOWER_TRIANGLE, dots_plan

SIDE = const(6)


def gram_plan(rows: int, step: int, count: int) -> array:
    """A plan for `dots` that gives the lower triangle of G = A Aᵀ, for rows of A that lie `step` apart."""
    return dots_plan(count, a_rows=rows, a_step=step, b_rows=LOWER_TRIANGLE, b_step=step, out_a_step=SIDE)


@micropython.viper
def add_products(target: ptr32, gram: ptr32, parts: ptr32, size: int):
    """target = gram / 8 + P Pᵀ, in the lower triangle, where P has `size` rows of SIDE items.

    `parts` holds P in Q15. The caller scales it so that the result is no more than UNIT².
    """
    for i in range(0, size * SIDE, SIDE):
        column = 0
        for j in range(0, i + 1, SIDE):
            total = gram[i + column] >> 3
            for k in range(SIDE):
                total += ((parts[i + k] + (1 << 14)) >> 15) * ((parts[j + k] + (1 << 14)) >> 15)
            target[i + column] = total
            column += 1


@micropython.viper
def cholesky(matrix: ptr32, size: int, ridged: int, ridge: int):
    """Replace the lower triangle of G by L, where L Lᵀ = G plus `ridge` on its first `ridged` diagonal items.

        L[i][j] = (G[i][j] - Σ(k < j) L[i][k] L[j][k]) / L[j][j],  and the root of that bracket where i = j

    G is in units of UNIT², and L in units of UNIT, with a diagonal of at least 1. Each partial sum is itself
    a product of two rows, less their projections, and so is under 2^30.
    """
    for i in range(ridged):
        matrix[i * SIDE + i] += ridge
    for i in range(0, size * SIDE, SIDE):
        column = 0
        for j in range(0, i + 1, SIDE):
            rest = matrix[i + column]
            for k in range(column):
                rest -= matrix[i + k] * matrix[j + k]
            if j < i:
                pivot = matrix[j + column]
                result = (rest + (pivot >> 1)) // pivot
            else:  # the root, as `scalar.root` finds it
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
def solve(items: ptr32, lower: ptr32, size: int, vectors: int, step: int, gain: int):
    """Replace each vector v by y, where L y = gain · v: y[i] = (gain v[i] - Σ(k < i) L[i][k] y[k]) / L[i][i].

    gain · v is in units of UNIT², and y in units of UNIT. The sums are bounded as in `cholesky`.
    With a `step` of 1 the vectors follow one another. Otherwise they are columns of rows that long.
    """
    for vector in range(vectors):
        first = vector * size if step == 1 else vector
        for i in range(size):
            rest = items[first + i * step] * gain
            for k in range(i):
                rest -= lower[i * SIDE + k] * items[first + k * step]
            pivot = lower[i * SIDE + i]
            items[first + i * step] = (rest + (pivot >> 1)) // pivot
