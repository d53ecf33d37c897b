"""A dataset of judged windows, all of one shape."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, Sampler

from s2s_host._audit import pipeline
from s2s_host._audit.emg.channels import masked
from s2s_host._audit.policy import Policy
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._audit.sources import Given, sources_of
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import Window as JudgedWindow
from s2s_host._core.signals import Floats
from s2s_host._core.windows import Windows
from s2s_host._io.keywords import overrides_from
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._training.grid import blank, envelopes, on_grid
from s2s_host._training.takes import labels_of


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
    label: str | None = None  # the recording's own, if one label span holds the whole window
    subject: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)  # the recording's


class WindowDataset(Dataset[dict[str, Any]]):
    """The windows that `s2s-host check` finds in files, folders and `Recording`s, held in memory.

    `label` is called once with each `Window`. What it returns is the item's "label", and None leaves the
    window out. So does a tier under `min_tier`, unless that is None; a failed verification, unless
    `include_unverified`; and a recording or a device that is quarantined, unless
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
        laws_version: int | None = None,
        **overrides: Any,
    ) -> None:
        policy = Policy(
            None if min_tier is None else str(min_tier).upper(), include_unverified, include_quarantined
        )
        if not (isinstance(resample_hz, Real) and 1 <= resample_hz <= 10_000):
            raise ValueError(f"resample_hz must be from 1 to 10000, not {resample_hz!r}")
        if not (isinstance(emg_channels, Integral) and emg_channels >= 0):
            raise ValueError(f"emg_channels must be a whole number from 0, not {emg_channels!r}")
        if not (label is None or callable(label)):
            raise ValueError("label must be a function that takes a Window")
        segment = None if segment is None else segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        grid = np.arange(round(WINDOW_S * resample_hz)) / resample_hz

        options = pipeline.Options(
            overrides_from(overrides, "WindowDataset"), segment, domain, None, laws_version
        )
        keep = partial(_cut, grid=grid, emg_channels=emg_channels)
        results = pipeline.run(sources_of(sources, options.overrides), options, keep)
        if results.unreadable:
            raise ValueError(results.unreadable[0].message)

        windows, batches = [], []
        left_out: Counter[str] = Counter()
        self._labels: list[Any] = []
        for one in results.recordings:
            (judged, batch), chosen = one.kept, []
            labels = labels_of(judged, one.summary.annotations, one.summary.reading.rate_hz)
            for number, reason in enumerate(policy.reasons(judged, one.summary.findings)):
                window, labelled = _describe(one.summary, judged[number], labels[number]), None
                if reason or (label and (labelled := label(window)) is None):
                    left_out[reason or "unlabelled"] += 1
                    continue
                windows.append(window)
                chosen.append(number)
                self._labels.append(labelled)
            batches.append(batch[chosen])
        if not windows:
            reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "none was given"
            raise ValueError(f"no window is left to train on ({reasons}); `s2s-host check` says more")
        self.windows, self.left_out = tuple(windows), dict(left_out)
        whole = Windows.joined(batches)
        self._arrays = {"imu": whole.values[..., :6], "imu_mask": whole.measured[..., :6]}
        if emg_channels:
            self._arrays |= {"emg": whole.values[..., 6:], "emg_mask": whole.measured[..., 6:]}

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


def _describe(summary: AuditSummary, span: JudgedWindow, label: str | None) -> Window:
    return Window(
        recording=summary.name,
        path=summary.paths[0],
        start_s=float(span.start_s),
        stop_s=float(span.stop_s),
        segment=summary.segment,
        score=span.verdict.score,
        tier=span.verdict.tier,
        domain=span.verdict.domain or "",
        label=label,
        subject=summary.metadata.get("subject"),
        metadata=dict(summary.metadata),
    )


def _cut(audit: Audit, grid: Floats, emg_channels: int) -> tuple[list[JudgedWindow], Windows]:
    """The audit's windows, and their samples on the grid: the IMU's six channels, and then the envelopes."""
    shape = (len(audit.windows), len(grid), 6 + emg_channels)
    batch = Windows(np.zeros(shape, np.float32), np.zeros(shape, bool))
    for number, window in enumerate(audit.windows):
        signals, times = audit.recording.signals.at(window.rows, window.emg_rows), window.start_s + grid
        gyro = blank(len(grid), 3) if signals.gyro is None else on_grid(signals.t, signals.gyro, times)
        emg = signals.emg and masked(signals.emg, [window], window.emg_rows.start)
        parts = (on_grid(signals.t, signals.accel, times), gyro, envelopes(emg, emg_channels, times))
        batch.values[number], batch.measured[number] = map(np.hstack, zip(*parts, strict=True))
    return audit.windows, batch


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
