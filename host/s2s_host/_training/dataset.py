"""A dataset of judged windows, all of one shape."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, Sampler

from s2s_host._api import overrides_from
from s2s_host._audit.recording import is_spoilt
from s2s_host._audit.result import Audit
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import Window as JudgedWindow
from s2s_host._core.signals import Floats, Signals
from s2s_host._core.verdict import USABLE_TIERS, at_least
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._training.grid import blank, envelopes, on_grid
from s2s_host._training.sources import Given, audited


@dataclass(frozen=True, kw_only=True)
class Window:
    """Where one window of a `WindowDataset` comes from, and its verdict."""

    recording: str  # as `s2s-host check` names it
    path: Path  # of the recording's first file
    start_s: float  # from the recording's first IMU sample
    stop_s: float
    segment: str
    score: int
    tier: str
    domain: str  # empty if the window could not be measured


class WindowDataset(Dataset[dict[str, Any]]):
    """The windows that `s2s-host check` finds in files, folders and `Recording`s, held in memory.

    `label` is called once with each `Window`. What it returns is the item's "label", and None leaves the
    window out. So does a tier under `min_tier`, unless that is None; a failed verification, unless
    `include_unverified`; and a quarantined device, a wiring fault or a copied sensor, unless
    `include_quarantined`. `segment`, `domain` and `overrides` are as for `check` and `load`.

    An item is a dictionary. "imu" is 2.56 s at `resample_hz`, as rows of acceleration in m/s² and angular
    rate in rad/s. It is always finite, and "imu_mask" is False where it was not measured. With
    `emg_channels`, "emg" and "emg_mask" hold that many envelopes at the same rate. "weight" is the score
    over 100. "score", "tier", "domain", "segment", "recording" and "start_s" are those of the `Window`.

    Raises ValueError, naming the cause, if a recording cannot be read or no window is left.
    """

    windows: tuple[Window, ...]  # one for each item
    left_out: dict[str, int]  # how many windows, by reason
    _arrays: dict[str, np.ndarray]

    def __init__(
        self,
        sources: Given | Iterable[Given],
        *,
        label: Callable[[Window], Any] | None = None,
        min_tier: str | None = "BRONZE",
        resample_hz: float = 50,
        emg_channels: int = 0,
        include_unverified: bool = False,
        include_quarantined: bool = False,
        segment: str | None = None,
        domain: str | None = None,
        **overrides: Any,
    ) -> None:
        tiers = _tiers_from(min_tier)
        if not (isinstance(resample_hz, Real) and 1 <= resample_hz <= 10_000):
            raise ValueError(f"resample_hz must be from 1 to 10000, not {resample_hz!r}")
        if not (isinstance(emg_channels, Integral) and emg_channels >= 0):
            raise ValueError(f"emg_channels must be a whole number from 0, not {emg_channels!r}")
        if not (label is None or callable(label)):
            raise ValueError("label must be a function that takes a Window")
        segment = None if segment is None else segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        grid = np.arange(round(WINDOW_S * resample_hz)) / resample_hz

        windows, arrays = [], []
        left_out: Counter[str] = Counter()
        self._labels: list[Any] = []
        for audit, samples in audited(sources, overrides_from(overrides, "WindowDataset"), segment, domain):
            spoilt = is_spoilt(audit.findings)
            for span, signals in zip(audit.windows, samples, strict=True):
                window, labelled = _describe(audit, span), None
                if span.status and not span.status.accepted and not include_unverified:
                    left_out["unverified"] += 1
                elif (span.marks or spoilt) and not include_quarantined:
                    left_out["quarantined"] += 1
                elif tiers and window.tier not in tiers:
                    left_out["below-min-tier"] += 1
                elif label and (labelled := label(window)) is None:
                    left_out["unlabelled"] += 1
                else:
                    windows.append(window)
                    arrays.append(_arrays(signals, span.start_s + grid, emg_channels))
                    self._labels.append(labelled)
        if not windows:
            reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "none was given"
            raise ValueError(f"no window is left to train on ({reasons}); `s2s-host check` says more")
        self.windows, self.left_out = tuple(windows), dict(left_out)
        self._arrays = {key: np.stack([one[key] for one in arrays]) for key in arrays[0]}

    @property
    def scores(self) -> torch.Tensor:
        """One for each item, as `CurriculumSampler` takes them."""
        return torch.tensor([window.score for window in self.windows])

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        window, label = self.windows[index], self._labels[index]
        return {
            # Copies, so that augmenting an item in place leaves the next epoch as it was.
            **{key: torch.from_numpy(array[int(index)].copy()) for key, array in self._arrays.items()},
            "weight": torch.tensor(window.score / 100, dtype=torch.float32),
            "score": window.score,
            "tier": window.tier,
            "domain": window.domain,
            "segment": window.segment,
            "recording": window.recording,
            "start_s": window.start_s,
            **({} if label is None else {"label": label}),
        }


def _tiers_from(min_tier: str | None) -> tuple[str, ...] | None:
    if min_tier is None:
        return None
    if (name := str(min_tier).upper()) not in USABLE_TIERS:
        tiers = ", ".join(USABLE_TIERS)
        raise ValueError(f"min_tier must be {tiers}, or None for every window, not {min_tier!r}")
    return at_least(name)


def _describe(audit: Audit, span: JudgedWindow) -> Window:
    return Window(
        recording=audit.loaded.name,
        path=audit.loaded.paths[0],
        start_s=float(span.start_s),
        stop_s=float(span.stop_s),
        segment=audit.segment,
        score=span.verdict.score,
        tier=span.verdict.tier,
        domain=span.verdict.domain or "",
    )


def _arrays(signals: Signals, grid: Floats, emg_channels: int) -> dict[str, np.ndarray]:
    accel, accel_mask = on_grid(signals.t, signals.accel, grid)
    gyro, gyro_mask = blank(len(grid), 3) if signals.gyro is None else on_grid(signals.t, signals.gyro, grid)
    arrays = {"imu": np.hstack((accel, gyro)), "imu_mask": np.hstack((accel_mask, gyro_mask))}
    if emg_channels:
        arrays["emg"], arrays["emg_mask"] = envelopes(signals.emg, emg_channels, grid)
    return arrays


# A sampler that starts with the best windows and grows to all of them.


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
