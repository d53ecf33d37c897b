"""What reading and auditing a recording produce."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.provenance import Header, Status, Summary
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import Verdict
from s2s_host._trust.quarantine import Mark

State = Literal["ready", "review", "quarantined"]
STATES: tuple[State, ...] = ("quarantined", "review", "ready")  # the gravest first
NOT_FORGED = (None, Status.VERIFIED, Status.UNCHECKED, Status.UNTRUSTED)


@dataclass(frozen=True)
class Reading:
    """How the files were understood. The dictionaries are keyed by "time", "accel", "gyro" and "emg"."""

    columns: dict[str, list[str]]
    units: dict[str, str]
    rate_hz: float
    emg_rate_hz: float | None
    has_gravity: bool
    notes: tuple[str, ...] = ()  # whatever was inferred, and from what

    def lines(self) -> list[str]:
        """For people. The text comes from the files, so escape it."""
        lines = [
            f"{role}: {', '.join(names)}" + (f" in {self.units[role]}" if self.units.get(role) else "")
            for role, names in self.columns.items()
        ]
        rates = f"{self.rate_hz:.4g} Hz" + (f", EMG at {self.emg_rate_hz:.4g} Hz" if self.emg_rate_hz else "")
        return [*lines, f"{rates}, gravity {'present' if self.has_gravity else 'not present'}", *self.notes]


@dataclass(frozen=True)
class Window:
    """One window of a recording, from `start_s` up to `stop_s` on the clock of its signals."""

    start_s: float
    stop_s: float
    verdict: Verdict
    status: Status | None = None  # None for another tool's file, which nobody signed
    header: Header | None = None
    sequence: int | None = None
    temperature_c: float | None = None  # of the IMU
    received_s: float | None = None  # on the host's monotonic clock
    board_s: float | None = None  # when it began, on the board's own clock
    utc_s: tuple[float, float] | None = None  # when it began and when it reached the host, if that is known
    marks: tuple[Mark, ...] = ()  # that quarantine it; the audit fills them in


def is_forged(window: Window) -> bool:
    """Whether verification speaks against the window. An unknown key does not."""
    return window.status not in NOT_FORGED


@dataclass(frozen=True)
class Signed:
    """What verifying one of our own recordings showed."""

    summary: Summary
    windows: list[Window]  # those whose samples are in the signals, trusted or not, in order
    key_name: str | None
    rows: list[tuple[int, int]]  # how many of the IMU's and of the EMG's each window holds


@dataclass(frozen=True)
class Recording:
    """One IMU's recording, with its EMG."""

    name: str
    paths: tuple[Path, ...]
    signals: Signals  # SI, in seconds from the first IMU sample
    origin_ns: int  # that sample's time: since 1970 if the file or the host says, else the file's own
    reading: Reading
    segment: str | None = None  # if the file or its name says
    domain: str | None = None
    signed: Signed | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    advice: str
    state: State  # the best that a recording with this finding can be
    correction: dict[str, Any] = field(default_factory=dict)  # for programs, such as {"gyro_scale": 0.5}


def ranked(findings: Iterable[Finding]) -> tuple[State, list[Finding]]:
    """The gravest first, with the state that it sets."""
    ordered = sorted(findings, key=lambda finding: STATES.index(finding.state))
    return ordered[0].state if ordered else "ready", ordered


# Finds the window that each sample belongs to.

Owners = NDArray[np.int32]  # for each row, an index into the audit's windows
NO_WINDOW = -1
