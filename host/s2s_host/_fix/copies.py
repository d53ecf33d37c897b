"""A mended copy on the disk: NPZ arrays named as in an export, and the record of how they were made.

The record holds no clock reading and no path, and nothing is compressed, so equal work gives equal bytes.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import count
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np

from s2s_host._core.files import digest
from s2s_host._core.recording import Recording
from s2s_host._fix.proposal import Round
from s2s_host._io import Overrides, Source, described
from s2s_host._io.formats import read_table
from s2s_host._io.readers.exports import MENDED_FORMAT

VERSION = 1
_ENDING = ".mended.npz"
_LONGEST_PART = 100

Record = dict[str, Any]


def relative_paths(names: Sequence[str], bodies: Sequence[Sequence[int]]) -> list[Path]:
    """Where each recording's copy goes. Folders are kept, but the sensors of one body share their first's."""
    paths: dict[int, Path] = {}
    taken: set[str] = set()
    for body in bodies:
        folder = Path(*filter(None, map(_plain, PurePath(names[body[0]]).parts[:-1])))
        for place in body:
            name = PurePath(names[place]).name
            stem = _plain(re.sub(r"(\.imu|\.emg|\.mended)?\.[A-Za-z0-9]{1,7}(\.gz)?(?=:|$)", "", name))
            rivals = (folder / f"{stem or 'recording'}{f'-{n}' * (n > 1)}{_ENDING}" for n in count(1))
            paths[place] = next(path for path in rivals if str(path).lower() not in taken)
            taken.add(str(paths[place]).lower())
    return [paths[place] for place in range(len(names))]


def _plain(part: str) -> str:
    return re.sub(r"[^\w.-]+", "_", part)[-_LONGEST_PART:].strip("._")


def lineage(source: Source | Recording, original: Recording, flags: Overrides) -> Record:
    """What the copy was made from. A recording in memory may have been edited, so it names no file."""
    if isinstance(source, Recording):
        return {"name": source.name, "files": [], "read_with": None, "signed_by": []}
    if original.provenance or read_table(source.paths[0]).context.is_export:
        settings = asdict(replace(flags, pattern=None, description=None))  # no description applies to these
    else:
        planned = described.plan(source, flags)
        settings = asdict(replace(planned.overrides, sensor=planned.source.sensor or flags.sensor))
    windows = original.provenance.windows if original.provenance else []
    return {
        "name": source.name,
        "files": [{"name": path.name, "sha256": digest(path)} for path in source.paths],
        "read_with": {
            name: value for name, value in settings.items() if value is not None and name != "keys"
        },
        "signed_by": sorted({one.header.identity.hex() for one in windows if one.header}),
    }


def record_of(
    mended: Recording, source: Record, rounds: Sequence[Round], body: Mapping[str, str] | None
) -> Record:
    emg = mended.signals.emg
    return {
        "format": MENDED_FORMAT,
        "version": VERSION,
        "written_by": f"s2s-host {version('s2s-host')}",
        "signed": False,
        "source": source,
        "steps": [step for one in rounds for step in one.steps],
        "mended": [{"code": own.code, "message": own.message} for one in rounds for own in one.mended],
        "known_faults": [asdict(one) for one in mended.known_faults],
        "origin_ns": mended.origin_ns,
        "units": {"t": "s", "accel": "m/s^2", "gyro": "rad/s", "emg": mended.units.get("emg", "")},
        "emg_kind": emg.kind if emg else None,
        "reading": {"has_gravity": bool(mended.has_gravity)},
        "segment": mended.segment,
        "domain": mended.domain,
        "body": body,
        "annotations": [one._asdict() for one in mended.annotations],
        "metadata": dict(mended.metadata),
    }


def write_copy(mended: Recording, record: Record, file: BinaryIO) -> None:
    signals, arrays = mended.signals, dict[str, Any]()
    if signals.has_imu:
        arrays = {"t": signals.t, "accel": signals.accel, "gyro": signals.gyro}
    if signals.emg:
        arrays |= {"emg_t": signals.emg.t, "emg": signals.emg.channels}
    plain: dict[str, Any] = {
        name: np.ascontiguousarray(array, "<f8") for name, array in arrays.items() if array is not None
    }
    np.savez(file, metadata=np.array(json.dumps(record)), **plain)
