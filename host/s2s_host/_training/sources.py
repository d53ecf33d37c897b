"""Audits what a dataset is given, and finds each window's samples."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import cast

import numpy as np

from s2s_host._api import Recording as Public
from s2s_host._audit.chain import chained
from s2s_host._audit.recording import audit
from s2s_host._audit.result import Audit, owners
from s2s_host._core import raw
from s2s_host._core.recording import NO_WINDOW, Owners, Reading, Recording
from s2s_host._core.signals import Emg, Signals
from s2s_host._io import Overrides, Source, discover, discovery, read

Given = str | os.PathLike[str] | Public


def audited(
    sources: Given | Iterable[Given], overrides: Overrides, segment: str | None, domain: str | None
) -> Iterator[tuple[Audit, list[Signals]]]:
    """Each recording's audit, with the samples of each of its windows.

    Not by `audit_all`, whose workers would run the caller's script again unless it guards `__main__`.
    """
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping)
    given = list(cast(Iterable[Given], sources)) if several else [sources]
    for one in given:
        if not isinstance(one, str | os.PathLike | Public):
            raise ValueError(f"a source is a file, a folder or a Recording, not {type(one).__name__}")
    paths = [Path(one) for one in given if isinstance(one, str | os.PathLike)]
    found = discover(paths, sensor=overrides.sensor)
    if paths and not found:
        raise ValueError(f"there are no recordings in {', '.join(map(str, paths))}")
    for places in discovery.bodies(found):
        audits = [audit(read(found[place], overrides), segment, domain) for place in places]
        for result in chained(audits, [discovery.sensor_label(found[place]) for place in places]):
            yield result, _samples(result)
    for one in given:
        if isinstance(one, Public):
            keys = overrides.keys or one._keys
            result = audit(_from_recording(one, keys), segment or one.segment, domain)
            yield result, _samples(result)


def _from_recording(recording: Public, keys: tuple[bytes, ...]) -> Recording:
    name, paths = recording.name, recording._paths
    signals, origin_ns = raw.read(recording.imu_raw, recording.emg_raw)
    if recording.verified is None:
        reading = Reading(
            recording.columns,
            recording.units,
            recording.rate_hz,
            recording.emg_rate_hz,
            recording.has_gravity,
        )
        return Recording(name, paths, signals, origin_ns, reading, recording.segment)
    # Only the file says which windows verified, and a key may have been revoked since it was loaded.
    loaded = read(Source(name, paths), Overrides(keys=keys))
    held, signed = (recording.imu_raw, recording.emg_raw), raw.write(loaded.signals, loaded.origin_ns)
    try:
        np.testing.assert_equal(held, signed)
    except AssertionError:
        raise ValueError(
            f"{name} no longer holds the samples signed in {paths[0]}: load it again, and edit only the items"
        ) from None
    return loaded


def _samples(result: Audit) -> list[Signals]:
    signals = result.loaded.signals
    gyro, emg = signals.gyro, signals.emg
    imu_rows, emg_rows = (_rows(owned, len(result.windows)) for owned in owners(result))
    return [
        Signals(
            signals.t[rows],
            signals.accel[rows],
            None if gyro is None else gyro[rows],
            None if emg is None else Emg(emg.t[own], emg.channels[own], emg.kind),
        )
        for rows, own in zip(imu_rows, emg_rows, strict=True)
    ]


def _rows(owned: Owners, windows: int) -> list[slice]:
    """A window's rows are consecutive."""
    rows = [slice(0)] * windows
    for owner, first, count in zip(*np.unique(owned, return_index=True, return_counts=True), strict=True):
        if owner != NO_WINDOW:
            rows[owner] = slice(first, first + count)
    return rows
