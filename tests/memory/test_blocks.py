"""Arrays in blocks, and passes in chunks, give what numpy gives for the whole array."""

import pickle

import numpy as np
import pytest

from s2s_host._audit.corrections import corrected
from s2s_host._audit.windows import cut
from s2s_host._core.blocks import BlockArray, from_blocks
from s2s_host._core.clock import period_s, rows_before, steady_clock, tick_s
from s2s_host._core.signals import Signals


def in_blocks(whole, rng, blocks=9):
    """The array cut at random, so that some blocks are empty, and a list of the blocks that get made."""
    parts, made = np.split(whole, np.sort(rng.integers(0, len(whole) + 1, blocks))), []

    def block(number):
        made.append(number)
        return parts[number]

    return from_blocks(map(len, parts), whole.shape[1:], block), made


@pytest.mark.parametrize("seed", range(20))
def test_indexing_matches_numpy_and_leaves_the_array_in_blocks(seed):
    rng = np.random.default_rng(seed)
    whole = rng.normal(size=(rng.integers(1, 40), 3))
    array, made = in_blocks(whole, rng)
    count = len(whole)
    for _ in range(20):
        start, stop = rng.integers(-50, 50, 2).tolist()
        row, several = rng.integers(-count, count), rng.integers(-count, count, rng.integers(0, 9))
        for rows in (slice(start, stop), slice(start, stop, 4), slice(None), row, int(row), several):
            for key in (rows, (rows, 1), (rows, slice(2))):
                np.testing.assert_array_equal(array[key], whole[key], strict=True)
    for beyond in (count, -count - 1, np.array([0, count])):
        with pytest.raises(IndexError):
            array[beyond]
    made.clear()
    array[0]
    assert len(made) == 1


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("seed", range(10))
def test_a_search_matches_numpy_where_values_repeat_across_blocks(seed, side):
    rng = np.random.default_rng(seed)
    whole = np.sort(rng.integers(0, 8, 30)).astype(float)
    array, _ = in_blocks(whole, rng)
    for wanted in (3.0, (), rng.permutation(np.arange(-1, 9, 0.5)), [[np.nan, -np.inf]]):
        expected = np.searchsorted(whole, wanted, side)
        np.testing.assert_array_equal(np.searchsorted(array, wanted, side), expected, strict=True)


@pytest.mark.parametrize(
    "use",
    [
        lambda a: a.T,
        lambda a: 2 - a,
        lambda a: np.ones(3) * a,
        lambda a: a[a[:, 0] > 0],
        lambda a: a[::-1, None],
        lambda a: np.hstack((a, a)),
        lambda a: np.mean(a, axis=0),
        lambda a: np.array(a, np.float32),
        lambda a: pickle.loads(pickle.dumps(a)),
    ],
)
def test_any_other_use_gives_an_ordinary_array(use):
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(30, 3))
    result = use(in_blocks(whole, rng)[0])
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, use(whole), strict=True)


@pytest.mark.parametrize("step_s", [0.001, 0.05, 0.4])
def test_passes_over_a_clock_of_several_chunks(step_s):
    rng = np.random.default_rng(0)
    steps = step_s * rng.choice([0, 0.9, 1.1, 30], 150_000, p=[0.1, 0.44, 0.45, 0.01])
    steps[[2**16, 2**17 + 1]] = -0.1  # across the edge of a chunk, and just after one
    whole = steps.cumsum()
    steps = np.diff(whole)
    median_s = np.median(steps[steps > 0])
    for t in (whole, in_blocks(whole, rng)[0]):
        assert tick_s(t, 0.05) == max(0.05, median_s)
        assert period_s(t) == pytest.approx(steps[(steps >= 0) & (steps <= max(0.1, 2 * median_s))].mean())
        assert rows_before(t, lambda steps: steps < 0).tolist() == [2**16 - 1, 2**17]
        np.testing.assert_array_equal(steady_clock(t)[:], np.maximum.accumulate(whole))


def test_windows_run_on_across_chunks():
    starts_s = [start_s for start_s, _ in cut(np.arange(600 * 250) * 2.56 / 250)]
    np.testing.assert_allclose(starts_s, np.arange(600) * 2.56)


@pytest.mark.parametrize(
    "correction",
    [
        {"realign": [{"row": row, "places": 2, "accel_per_gyro": 4.5} for row in (1500, 3000)]},
        {"accel_scale": 2.0, "gyro_axes": ("-y", "x", "z"), "gyro_scale": 0.5, "gyro_bias": (1, 2, 3)},
        {"gyro_shift_ms": 120},
        {"gyro_shift_ms": -15_005},
    ],
)
def test_a_long_recording_is_corrected_as_a_short_one_is(correction, monkeypatch):
    rng = np.random.default_rng(0)
    signals = Signals(rng.choice([0, 0.01, 0.02], 5000).cumsum(), *rng.normal(size=(2, 5000, 3)))
    at_once = corrected(signals, correction)
    monkeypatch.setattr("s2s_host._core.blocks.CHUNK_ROWS", 1000)
    by_block = corrected(signals, correction)
    assert isinstance(by_block.gyro, BlockArray)
    np.testing.assert_array_equal(by_block.imu(), at_once.imu())
