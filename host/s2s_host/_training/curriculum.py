"""A sampler that starts with the best windows and grows to all of them."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np
import torch
from torch.utils.data import Sampler


class CurriculumSampler(Sampler[int]):
    """Yields the indices of the best-scored windows, shuffled. Call `set_epoch` before each epoch.

    Epoch 0 holds the best `start_share` of `scores`. The share grows evenly, and is all of them from epoch
    `ramp_epochs` on. The order depends only on `seed` and the epoch.
    """

    def __init__(
        self,
        scores: Sequence[float] | torch.Tensor,
        ramp_epochs: int,
        *,
        start_share: float = 0.25,
        seed: int = 0,
    ) -> None:
        if not 0 < start_share <= 1:
            raise ValueError(f"start_share must be above 0 and at most 1, not {start_share!r}")
        self._start_share = start_share
        self._ramp_epochs = _count("ramp_epochs", ramp_epochs)
        self._seed = _count("seed", seed)
        self._epoch = 0
        try:
            values = np.array(scores.tolist() if isinstance(scores, torch.Tensor) else list(scores), float)
        except (TypeError, ValueError):
            values = np.zeros(0)
        if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
            raise ValueError("scores must hold one finite number for each window, as dataset.scores does")
        # Scores are whole numbers, so ties are common. Broken by position, they would favour the first files.
        self._ranked = np.lexsort((np.random.default_rng(seed).random(len(values)), -values))

    def set_epoch(self, epoch: int) -> None:
        """Epochs count from 0."""
        self._epoch = _count("epoch", epoch)

    def __len__(self) -> int:
        grown = min(1, self._epoch / self._ramp_epochs) if self._ramp_epochs else 1
        return max(1, round(len(self._ranked) * (self._start_share + (1 - self._start_share) * grown)))

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng((self._seed, self._epoch + 1))
        return map(int, rng.permutation(self._ranked[: len(self)]))


def _count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise ValueError(f"{name} must be a whole number from 0, not {value!r}")
    return int(value)
