"""What a program may hand to the pipeline: files, folders, and recordings that it has loaded."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from s2s_host._core import raw
from s2s_host._core.recording import Recording
from s2s_host._io import Overrides, Source, Unused, discover, read

Given = str | os.PathLike[str] | Recording

_MOST_REASONS = 3


@dataclass(frozen=True)
class Inputs:
    sources: Sequence[Source | Recording]
    unused: Sequence[Unused] = ()


def sources_of(given: Given | Iterable[Given], overrides: Overrides, keypoints: bool = False) -> Inputs:
    """Raises ValueError for anything else, and if the paths hold no recording.

    Files of keypoints are passed over, and named as unused, unless the caller asks for `keypoints`.
    """
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    items = list(cast(Iterable[Given], given)) if several else [given]
    for one in items:
        if not isinstance(one, str | os.PathLike | Recording):
            raise ValueError(f"a source is a file, a folder or a Recording, not {type(one).__name__}")
    paths = [Path(one) for one in items if isinstance(one, str | os.PathLike)]
    found = discover(paths, overrides, keypoints)
    if paths and not found.sources:
        reasons = "".join(f"; {one.name}: {one.reason}" for one in found.unused[:_MOST_REASONS])
        raise ValueError(f"there are no recordings in {', '.join(map(str, paths))}{reasons}")
    loaded = [_as_it_stands(one, overrides) for one in items if isinstance(one, Recording)]
    return Inputs([*found.sources, *loaded], found.unused)


def _as_it_stands(recording: Recording, overrides: Overrides) -> Recording:
    """With any edits to its `imu_raw` and `emg_raw`. A signed one must have none."""
    if recording.provenance is None:
        signals, origin_ns = raw.read(recording.imu_raw, recording.emg_raw)
        return replace(recording, signals=signals, origin_ns=origin_ns)
    # Only the file says which windows verified, and a key may have been revoked since it was loaded.
    keys = overrides.keys or recording.provenance.named_keys
    signed = read(Source(recording.name, recording.paths), Overrides(keys=keys))
    try:
        np.testing.assert_equal((recording.imu_raw, recording.emg_raw), (signed.imu_raw, signed.emg_raw))
    except AssertionError:
        raise ValueError(
            f"{recording.name} no longer holds the samples signed in {recording.paths[0]}: "
            "load it again, and edit only the items"
        ) from None
    return replace(
        signed, segment=recording.segment, annotations=recording.annotations, metadata=recording.metadata
    )


def recording_of(source: Source | Recording, overrides: Overrides) -> Recording:
    """Reads one of the inputs, unless it is a recording already."""
    return read(source, overrides) if isinstance(source, Source) else source
