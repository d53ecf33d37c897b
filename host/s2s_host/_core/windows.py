"""A batch of windows of one shape, cut from a recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Windows:
    values: NDArray[np.float32]  # (windows, samples, channels), in SI and always finite
    measured: NDArray[np.bool_]  # the same shape; False where a value only fills a gap

    def __getitem__(self, chosen: Sequence[int]) -> "Windows":
        return Windows(self.values[list(chosen)], self.measured[list(chosen)])

    def end_to_end(self) -> "Windows":
        """As one long window."""
        shape = (1, -1, self.values.shape[2])
        return Windows(self.values.reshape(shape), self.measured.reshape(shape))

    @staticmethod
    def joined(batches: Sequence["Windows"]) -> "Windows":
        values, measured = [one.values for one in batches], [one.measured for one in batches]
        return Windows(np.concatenate(values), np.concatenate(measured))

    @staticmethod
    def beside(batches: Sequence["Windows"]) -> "Windows":
        """The same windows, with the channels of each batch in turn."""
        values, measured = [one.values for one in batches], [one.measured for one in batches]
        return Windows(np.concatenate(values, 2), np.concatenate(measured, 2))
