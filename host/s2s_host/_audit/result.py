"""An audit as plain data, for `check --json` and for certificates."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from s2s_host._core.recording import NO_WINDOW, Finding, Owners, Recording, State, Window
from s2s_host._core.signals import Floats
from s2s_host._core.verdict import TIERS

if TYPE_CHECKING:
    from s2s_host._audit.chain import Chain
    from s2s_host._audit.mounting import Mounting


@dataclass(frozen=True)
class Audit:
    loaded: Recording
    segment: str
    state: State
    findings: list[Finding]  # the gravest first
    windows: list[Window]
    usable_s: float
    redo: list[tuple[float, float]]  # spans to record again
    mounting: "Mounting | None" = None
    chain: "Chain | None" = None  # if other sensors were on the same body


def overview(audit: Audit) -> dict[str, Any]:
    """Everything but the windows."""
    windows = audit.windows
    tiers = Counter(window.verdict.tier for window in windows)
    seconds = max(window.stop_s for window in windows) - windows[0].start_s if windows else 0.0
    return {
        "name": audit.loaded.name,
        "state": audit.state,
        "segment": audit.segment,
        "minutes": round(seconds / 60, 4),
        "usable_minutes": round(audit.usable_s / 60, 4),
        "record_again": [{"start_s": round(a, 3), "stop_s": round(b, 3)} for a, b in audit.redo],
        "tiers": {tier: tiers[tier] for tier in TIERS},
        "findings": [asdict(finding) for finding in audit.findings],
        "reading": asdict(audit.loaded.reading),
    }


def window_json(window: Window) -> dict[str, Any]:
    status = None if window.status is None else window.status.value
    times = {"start_s": round(window.start_s, 6), "stop_s": round(window.stop_s, 6)}
    return (
        times
        | {"authenticity": status, "marks": [mark.number for mark in window.marks]}
        | window.verdict.to_dict()
    )


def owners(audit: Audit) -> tuple[Owners, Owners]:
    """Of the IMU's rows, and of the EMG's."""
    signals, signed = audit.loaded.signals, audit.loaded.signed
    if signed:
        # Time will not do: a window that failed may claim a verified one's time.
        numbers = np.arange(len(signed.rows), dtype=np.int32)
        imu, emg = (np.repeat(numbers, counts) for counts in zip(*signed.rows, strict=True))
        return imu, emg
    emg_t = signals.emg.t if signals.emg else np.zeros(0)
    return _by_time(signals.t, audit.windows), _by_time(emg_t, audit.windows)


def _by_time(t: Floats, windows: list[Window]) -> Owners:
    """On the audit's clock, which never steps back."""
    found = np.full(len(t), NO_WINDOW, np.int32)
    for number, span in enumerate(windows):
        found[slice(*np.searchsorted(t, (span.start_s, span.stop_s)))] = number
    return found
