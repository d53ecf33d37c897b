"""The lineage that goes with every export. It holds no clock reading, so equal exports say the same."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from s2s_host import _firmware
from s2s_host._dataset.certificate import digest
from s2s_host._dataset.export.selection import Selection
from s2s_host._stream.messages import Header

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
    audit, loaded = selection.audit, selection.audit.loaded
    headers = {h.stream_id: h for number in selection.kept if (h := audit.windows[number].header)}
    limits = _firmware.load("s2s.limits")
    units = {"t": "s", "accel": "m/s^2"}
    if loaded.signals.gyro is not None:
        units["gyro"] = "rad/s"
    if selection.emg:
        units["emg"] = loaded.reading.units.get("emg") or "unknown"
    return {
        "format": FORMAT,
        "version": VERSION,
        "exported_by": f"s2s-host {version('s2s-host')}",
        "sources": [{"name": path.name, "sha256": digest(path)} for path in loaded.paths],
        "signed": loaded.signed is not None,
        "verification": loaded.signed.summary.to_json() if loaded.signed else None,
        "streams": [_stream(header) for header in headers.values()],
        "host": {"laws_version": limits.LAWS_VERSION, "limits_sha256": digest(Path(str(limits.__file__)))},
        "reading": asdict(loaded.reading),
        "origin_ns": loaded.origin_ns,
        "units": units,
        "emg_kind": loaded.signals.emg.kind if selection.emg and loaded.signals.emg else None,
        "segment": audit.segment,
        "state": audit.state,
        "findings": [{"code": finding.code, "message": finding.message} for finding in audit.findings],
        "min_tier": selection.min_tier,
        "include_unverified": selection.include_unverified,
        "left_out": [asdict(omission) for omission in selection.left_out],
        "windows": [_window(selection, number, list(headers)) for number in selection.kept],
    }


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
        "score": int(selection.scores[number]),
        "tier": str(selection.tiers[number]),
        "authenticity": str(selection.authenticity[number]),
        "laws_failed": span.result["laws_failed"],
        "stream": streams.index(span.header.stream_id) if span.header else None,
        "sequence": span.sequence,
    }
