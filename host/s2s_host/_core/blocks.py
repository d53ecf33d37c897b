"""Long arrays that are never whole in memory, and passes over any array a chunk at a time.

A day of EMG at 1 kHz is 173 MB as a board's counts, and 1.4 GB as floats with their times. So a signed
take keeps its counts, and a `BlockArray` turns them into floats only as they are asked for.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from s2s_host._core.signals import Floats

CHUNK_ROWS = 2**16
_BLOCK_ROWS = 1024  # few, since reading one row makes its whole block


def chunks(rows: int, overlap: int = 0, rows_each: int = CHUNK_ROWS) -> Iterator[slice]:
    """Slices that cover so many rows. Each also takes in the first `overlap` rows of the next."""
    for start in range(0, rows - overlap, rows_each):
        yield slice(start, min(start + rows_each + overlap, rows))


def rows_where(values: Floats, test: Callable[[Floats], Any]) -> NDArray[np.bool_]:
    """`test(values)`, for a test that says yes or no to each row."""
    return np.concatenate([np.zeros(0, bool), *(test(values[chunk]) for chunk in chunks(len(values)))])


def columns(values: Floats) -> Iterator[Floats]:
    """What iterating over `values.T` gives."""
    return (values[:, column] for column in range(values.shape[1]))


def from_rows(shape: tuple[int, ...], make: Callable[[slice], Floats]) -> Floats:
    """The array of which `make` gives any slice of rows. Only a short one is made at once."""
    if shape[0] <= CHUNK_ROWS:
        return make(slice(0, shape[0]))
    parts = list(chunks(shape[0], rows_each=_BLOCK_ROWS))
    return from_blocks((part.stop - part.start for part in parts), shape[1:], lambda n: make(parts[n]))


def from_blocks(lengths: Iterable[int], row_shape: tuple[int, ...], block: Callable[[int], Floats]) -> Floats:
    """What `np.concatenate` would make of `block(0)`, `block(1)` and so on, which have these lengths."""
    return cast(Floats, BlockArray(lengths, row_shape, block))


class BlockArray(NDArrayOperatorsMixin):
    """Stands in for an array of floats, and makes the blocks of rows that each use needs.

    Only these leave it in blocks: its length and shape, `searchsorted`, and indexing by a row, a slice of
    rows or an array of rows, such as `a[5:9]` and `a[:, 0]`. They give ordinary arrays, which are copies.
    Any other use gives the same result as an ordinary array would, since it builds one and keeps it.
    """

    dtype = np.dtype(np.float64)

    def __init__(self, lengths: Iterable[int], row_shape: tuple[int, ...], block: Callable[[int], Floats]):
        self._edges = list(accumulate(lengths, initial=0))
        self._block = block
        self._whole: Floats | None = None
        self.shape = (self._edges[-1], *row_shape)
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        rows, *rest = key if isinstance(key, tuple) and key else (key,)
        if self._whole is None and all(type(one) in (int, slice) for one in rest):
            if type(rows) is int or isinstance(rows, np.integer):
                row = range(len(self))[rows]
                return self._slice(range(row, row + 1), rest)[0]
            if isinstance(rows, slice) and (wanted := range(len(self))[rows]).step > 0:
                return self._slice(wanted, rest)
            if isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind == "i":
                return self._take(rows, rest)
        return self._built()[key]

    def searchsorted(self, values: Any, side: Literal["left", "right"] = "left", sorter: Any = None) -> Any:
        """`np.searchsorted` calls this."""
        if self._whole is not None or sorter is not None or not len(self):
            return self._built().searchsorted(values, side, sorter)
        numbers, firsts = self._firsts
        wanted = np.ravel(values)
        holders = numbers[np.maximum(firsts.searchsorted(wanted, side) - 1, 0)]
        rows = np.empty(len(wanted), np.intp)
        for number, places in _grouped(holders):
            rows[places] = self._edges[number] + self._block(number).searchsorted(wanted[places], side)
        return rows.reshape(np.shape(values))[()]

    @cached_property
    def _firsts(self) -> tuple[NDArray[np.intp], Floats]:
        """The blocks that have rows, and the first value of each."""
        numbers = np.flatnonzero(np.diff(self._edges))
        return numbers, np.array([self._block(number)[0] for number in numbers.tolist()])

    def _empty(self, rows: int, rest: list[Any]) -> Floats:
        return np.empty((rows, *np.empty((0, *self.shape[1:]))[:, *rest].shape[1:]))

    def _slice(self, rows: range, rest: list[Any]) -> Floats:
        result, done = self._empty(len(rows), rest), 0
        while done < len(rows):
            number = bisect_right(self._edges, rows[done]) - 1
            start, stop = self._edges[number : number + 2]
            count = len(range(rows[done], min(stop, rows.stop), rows.step))
            result[done : done + count] = self._block(number)[rows[done] - start :: rows.step, *rest][:count]
            done += count
        return result

    def _take(self, rows: NDArray[np.intp], rest: list[Any]) -> Floats:
        if len(rows) and not -len(self) <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"an index is out of bounds for {len(self)} rows")
        result, edges = self._empty(len(rows), rest), np.array(self._edges)
        for chunk in chunks(len(rows)):
            own = rows[chunk].astype(np.intp) % len(self)
            for number, places in _grouped(edges.searchsorted(own, "right") - 1):
                result[chunk][places] = self._block(number)[own[places] - edges[number], *rest]
        return result

    # Everything else goes to the whole array.

    def _built(self) -> Floats:
        if self._whole is None:
            self._whole = self._slice(range(len(self)), [])
            del self._block  # and with it the counts, once no other array needs them
        return self._whole

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._built().astype(dtype or self.dtype, copy=bool(copy))

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        def plain(values: Iterable[Any]) -> tuple[Any, ...]:
            return tuple(one._built() if isinstance(one, BlockArray) else one for one in values)

        if "out" in options:
            options["out"] = plain(options["out"])
        return getattr(ufunc, method)(*plain(inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self._built(), name)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._built()[key] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self._built())

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self._built(),)


def _grouped(numbers: NDArray[np.intp]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each number that occurs, with the places where it does."""
    order = np.argsort(numbers, kind="stable")
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
    for start, stop in pairwise([*starts.tolist(), len(order)]):
        yield int(numbers[order[start]]), order[start:stop]
