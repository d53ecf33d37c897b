"""The kernels that take four items a turn, at every remainder, against their formulas."""

import math
from array import array

from hypothesis import given
from hypothesis import strategies as st

from s2s_host._sim import runtime

vector = runtime.load("s2s.dsp.vector", True)
ROWS = st.integers(1, 21).flatmap(
    lambda bits: st.lists(st.integers(-(2**bits), 2**bits), min_size=3, max_size=14)
)


def in_place(kernel, values, count, *more):
    row = array("i", values)
    kernel(row, row, count, *more)
    assert row[count:].tolist() == values[count:]
    return row[:count].tolist()


@given(ROWS, st.integers(0, 2))
def test_each_item_is_worked_on_once_and_none_beyond(values, gap):
    count = len(values) - gap
    pairs, mean = list(zip(values, values[gap:], strict=False)), (sum(values[:count]) + count // 2) // count
    assert in_place(vector.differences, values, count, gap) == [b - a for a, b in pairs]
    assert in_place(vector.pair_sums, values, count, gap) == [b + a for a, b in pairs]
    assert in_place(vector.centre, values, count) == [one - mean for one in values[:count]]


@given(ROWS)
def test_a_normalised_row_has_the_unit_length(values):
    length = vector.norm(array("i", values), len(values))
    assert abs(length - math.hypot(*values)) <= 1 + 0.004 * length
    if length > 1000:
        unit = array("i", in_place(vector.normalise, values, len(values), max(length, *map(abs, values))))
        assert abs(math.sqrt(vector.dot(unit, unit, len(unit))) / vector.UNIT - 1) < 0.005


@given(
    st.lists(st.tuples(*[st.integers(-(2**14), 2**14 - 1) | st.integers(-2, 2)] * 3), min_size=1, max_size=8)
)
def test_a_length_is_the_nearest_root_whatever_came_before_it(points):
    axes = array("i", [0] * 3 * vector.ROW)
    for place, point in enumerate(points):
        axes[place :: vector.ROW] = array("i", point)
    vector.lengths(axes, axes, len(points))
    assert axes[: len(points)].tolist() == [round(math.hypot(*point)) for point in points]
