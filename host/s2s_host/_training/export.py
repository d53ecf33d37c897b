"""Writes an audited recording in formats that other tools read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from s2s_host._audit.result import Audit
from s2s_host._core import files
from s2s_host._core.extras import require
from s2s_host._core.files import digest
from s2s_host._core.provenance import Header, Summary
from s2s_host._io import ros
from s2s_host._io import writers as tables
from s2s_host._laws.versions import laws_of
from s2s_host._stream.recording import read_member
from s2s_host._training.selection import Selection

FORMATS = (".csv", ".npz", ".parquet", ".mcap")
_LONGEST_STEM = 150


def check_output(out: Path, inputs: Sequence[Path], force: bool) -> None:
    """Refuse whatever can be known to fail before the slow work of reading."""
    suffix = out.suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(f"cannot tell the format of {out}: end --out with one of {', '.join(FORMATS)}")
    if suffix == ".parquet":
        require("pyarrow.parquet", "parquet", "Parquet")
    elif suffix == ".mcap":
        require("mcap.writer", "mcap", "MCAP")
        require("rosbags.typesys", "mcap", "MCAP")
    files.check_targets([out], inputs, force)


def targets_for(names: Sequence[str], out: Path, suffix: str) -> list[Path]:
    """A file for each recording: beside `out` if that has a format's ending, and else inside it."""
    targets: list[Path] = []
    taken: set[str] = set()
    for name in names:
        stem = re.sub(r"(\.imu|\.emg)?\.[A-Za-z0-9]{1,7}(?=:|$)", "", name)
        stem = unique = re.sub(r"[^\w.-]+", "_", stem).strip("._")[-_LONGEST_STEM:] or "recording"
        for number in count(2):
            if unique.lower() not in taken:
                break
            unique = f"{stem}-{number}"
        taken.add(unique.lower())
        beside = out.suffix.lower() in FORMATS
        targets.append(
            out.with_name(f"{out.stem}.{unique}{out.suffix}") if beside else out / f"{unique}{suffix}"
        )
    return targets


def on_the_takes_timeline(audit: Audit) -> Audit:
    """One board of a take, with its times counted from the start of the take, as the other boards' are."""
    recording = audit.recording
    member = read_member(recording.paths[0]) if recording.provenance else None
    if member is None or not 0 < member.began.utc_ns < 2**62:
        return audit
    shift_s, signals = (recording.origin_ns - member.began.utc_ns) / 1e9, recording.signals
    emg = signals.emg and replace(signals.emg, t=signals.emg.t + shift_s)
    moved = replace(
        recording, signals=replace(signals, t=signals.t + shift_s, emg=emg), origin_ns=member.began.utc_ns
    )
    spans = (
        one._replace(start_s=one.start_s + shift_s, stop_s=one.stop_s + shift_s) for one in moved.annotations
    )
    moved = replace(moved, annotations=tuple(spans))
    windows = [
        replace(one, start_s=one.start_s + shift_s, stop_s=one.stop_s + shift_s) for one in audit.windows
    ]
    return replace(audit, recording=moved, windows=windows)


def write(selection: Selection, out: Path, force: bool, originals: Collection[Path] = ()) -> list[Path]:
    """Returns the files written, `out` first. `originals` are other recordings' resolved paths."""
    suffix, metadata, emg = out.suffix.lower(), describe(selection), selection.content.emg
    content = selection.content
    stem = out.stem.removesuffix(".imu")
    emg_path = out.with_name(f"{stem}.emg{out.suffix}")
    writers: dict[Path, files.Writer] = {}
    if suffix == ".npz":
        writers[out] = partial(tables.write_npz, content, metadata)
    elif suffix == ".mcap":
        writers[out] = partial(ros.write_mcap, content, metadata)
    else:
        for path, table in ((out, content.imu), (emg_path, emg)) if len(content.imu.t) else ((out, emg),):
            if table and suffix == ".csv":
                writers[path] = partial(tables.write_csv, content, table)
            elif table:
                writers[path] = partial(tables.write_parquet, content, table, metadata)
        if suffix == ".csv":
            writers[out.with_name(f"{stem}.meta.json")] = partial(tables.write_json, metadata)
        if not emg and emg_path.exists():
            raise ValueError(
                f"{emg_path} would pass for this export's EMG, and it has none: move it, or change --out"
            )
    inputs = [*selection.audit.recording.paths, *(path for path in writers if path.resolve() in originals)]
    files.check_targets(writers, inputs, force)
    files.write_all(writers, force)
    return list(writers)


# The lineage that goes with every export. It holds no clock reading, so equal exports say the same.

FORMAT, VERSION = "s2s-export", 1
_FROM_HEADER = (
    "board",
    "sensors",
    "setup",
    "firmware_sha256",
    "limits_sha256",
    "laws_version",
    "calibration",
    "flash_id",
    "boot_count",
)


def describe(selection: Selection) -> dict[str, Any]:
    audit, recording = selection.audit, selection.audit.recording
    laws = laws_of(audit.laws_version)
    headers = {h.stream_id: h for number in selection.kept if (h := audit.windows[number].header)}
    units = {"t": "s"} | ({"accel": "m/s^2"} if recording.signals.has_imu else {})
    if recording.signals.gyro is not None:
        units["gyro"] = "rad/s"
    if selection.content.emg:
        units["emg"] = recording.reading.units.get("emg") or "unknown"
    return {
        "format": FORMAT,
        "version": VERSION,
        "exported_by": f"s2s-host {version('s2s-host')}",
        "sources": [{"name": path.name, "sha256": digest(path)} for path in recording.paths],
        "signed": recording.provenance is not None,
        "verification": _verification(recording.provenance.summary) if recording.provenance else None,
        "streams": [_stream(header) for header in headers.values()],
        "host": {"laws_version": laws.version, "limits_sha256": laws.limits_digests[-1]},
        "reading": asdict(recording.reading),
        "origin_ns": recording.origin_ns,
        "units": units,
        "emg_kind": recording.signals.emg.kind if selection.content.emg and recording.signals.emg else None,
        "segment": audit.segment,
        "state": audit.state,
        "findings": [{"code": finding.code, "message": finding.message} for finding in audit.findings],
        "min_tier": selection.policy.min_tier,
        "include_unverified": selection.policy.include_unverified,
        "left_out": [asdict(omission) for omission in selection.left_out],
        "windows": [_window(selection, number, list(headers)) for number in selection.kept],
        **(
            {"annotations": [one._asdict() for one in recording.annotations]} if recording.annotations else {}
        ),
        **({"metadata": dict(recording.metadata)} if recording.metadata else {}),
    }


def _verification(summary: Summary) -> dict[str, Any]:
    """Less what the metadata says for each stream and window, and what is about a card if none had a part."""
    said = summary.to_json()
    for name in ("laws_versions", "causes", "bad_channels"):
        del said[name]
    if not (summary.logged or summary.fetched):
        del said["logged"], said["fetched"], said["windows"]["logged"]
    return said


def _stream(header: Header) -> dict[str, Any]:
    signer = {
        "stream_id": header.stream_id.hex(),
        "key": header.identity.hex(),
        "algorithm": header.algorithm,
    }
    return signer | {name: header.fields.get(name) for name in _FROM_HEADER}


def _window(selection: Selection, number: int, streams: list[bytes]) -> dict[str, Any]:
    span = selection.audit.windows[number]
    return {
        "window": number,
        "start_s": float(span.start_s),
        "stop_s": float(span.stop_s),
        "score": span.verdict.score,
        "tier": span.verdict.tier,
        "authenticity": str(selection.content.authenticity[number]),
        "laws_failed": span.verdict.laws_that("failed"),
        **({"bad_emg": [f"emg{channel}" for channel in span.bad_emg]} if span.bad_emg else {}),
        "stream": streams.index(span.header.stream_id) if span.header else None,
        "sequence": span.sequence,
    }
