"""Decides which samples may be exported, and accounts for the rest."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit import trust
from s2s_host._audit.result import Audit, owners
from s2s_host._core.provenance import Code, Status
from s2s_host._core.recording import NO_WINDOW, Owners, Signed
from s2s_host._core.signals import Floats
from s2s_host._core.verdict import at_least

UNSIGNED = "unsigned"
_IMU_NAMES = ("ax", "ay", "az", "gx", "gy", "gz")


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]
    t: Floats
    values: Floats  # (rows, names)
    window: Owners


@dataclass(frozen=True)
class Omission:
    code: str
    count: int
    unit: str  # "window" or "sample"
    reason: str


@dataclass(frozen=True)
class Selection:
    audit: Audit
    min_tier: str | None
    include_unverified: bool
    imu: Table
    emg: Table | None
    kept: list[int]  # indices into the audit's windows
    # One entry for each of the audit's windows, and a last for rows in none.
    scores: NDArray[np.int16]
    tiers: NDArray[np.str_]
    authenticity: NDArray[np.str_]
    left_out: list[Omission]
    withheld: bool  # asking for unverified windows would export more


def select(audit: Audit, min_tier: str | None, include_unverified: bool) -> Selection:
    windows, signals, signed = audit.windows, audit.loaded.signals, audit.loaded.signed
    tiers = np.array([*(span.verdict.tier for span in windows), "UNVERIFIED"])
    scores = np.array([*(span.verdict.score for span in windows), 0], np.int16)
    authenticity = np.array([*(str(span.status or UNSIGNED) for span in windows), UNSIGNED])
    allowed = np.array([*(include_unverified or not s.status or s.status.accepted for s in windows), True])
    good = np.isin(tiers, at_least(min_tier)) if min_tier else np.ones(len(tiers), bool)
    held = np.array([*(bool(span.marks) for span in windows), False])
    keep = allowed & good & ~held

    left_out = _failures(signed, Counter(authenticity[:-1][allowed[:-1]].tolist())) if signed else []
    if count := int((allowed & held).sum()):
        left_out.append(Omission(trust.OUT_OF_SPEC, count, "window", "the device is marked as out of spec"))
    for tier, count in Counter(tiers[:-1][(allowed & ~held & ~good)[:-1]].tolist()).items():
        left_out.append(Omission("below-min-tier", count, "window", f"{tier} is below {min_tier}"))

    imu_owners, emg_owners = owners(audit)
    values = signals.imu()
    imu = _filter(Table(_IMU_NAMES[: values.shape[1]], signals.t, values, imu_owners), keep, "IMU", left_out)
    emg = None
    if signals.emg:
        kind = "_envelope" if signals.emg.kind == "envelope" else ""  # so that it loads again as one
        names = tuple(f"emg{n}{kind}" for n in range(signals.emg.channels.shape[1]))
        emg = _filter(Table(names, signals.emg.t, signals.emg.channels, emg_owners), keep, "EMG", left_out)
    return Selection(
        audit=audit,
        min_tier=min_tier,
        include_unverified=include_unverified,
        imu=imu,
        emg=emg if emg and len(emg.t) else None,
        kept=np.flatnonzero(keep[:-1]).tolist(),
        scores=scores,
        tiers=tiers,
        authenticity=authenticity,
        left_out=left_out,
        withheld=not (allowed | held).all(),
    )


def _failures(signed: Signed, allowed: Counter[str]) -> list[Omission]:
    """From the summary, which also counts windows that were too damaged to load."""
    about_windows = {Code.MISSING.value, *(status.value for status in Status)}
    return [
        Omission(problem.code, problem.count - allowed[problem.code], "window", problem.message)
        for problem in signed.summary.problems
        if problem.code in about_windows and problem.count > allowed[problem.code]
    ]


def _filter(table: Table, keep: NDArray[np.bool_], what: str, left_out: list[Omission]) -> Table:
    rows = keep[table.window]
    if strays := int((~rows & (table.window == NO_WINDOW)).sum()):
        left_out.append(Omission("not-judged", strays, "sample", f"{what} outside every window has no tier"))
    return table if rows.all() else Table(table.names, table.t[rows], table.values[rows], table.window[rows])
