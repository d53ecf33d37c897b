"""What exactly produced a window: its signed header, held against what this host knows."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from s2s_host._audit.result import window_json
from s2s_host._audit.trust import authenticity, marked
from s2s_host._core.provenance import Header
from s2s_host._core.recording import Recording, Window, is_forged
from s2s_host._device.flashes import FlashLog
from s2s_host._device.mpy import compiled_digest
from s2s_host._laws.versions import CURRENT, RELEASED
from s2s_host._trust.ledger import utc_text
from s2s_host._trust.store import KeyStore

_JITTER_S = 0.25  # uneven delays on the line leave slivers of the host's time between windows


def trace(recording: Recording, keys: Sequence[bytes], at: float | datetime | None) -> dict[str, Any]:
    """Every stream, or the window at a time and its stream. `keys` are those it was read with."""
    if recording.provenance is None:
        raise ValueError(f"{recording.name} is not an s2s recording, so nothing says what produced it")
    windows, findings = authenticity(recording)
    windows, held = marked(windows)
    chosen = None if at is None else _window_at(windows, at)
    streams: dict[bytes, tuple[Header, list[Window]]] = {}
    for window in windows:
        if window.header:
            streams.setdefault(window.header.stream_id, (window.header, []))[1].append(window)
    if chosen and chosen.header:
        streams = {chosen.header.stream_id: streams[chosen.header.stream_id]}
    findings += held
    return {
        "name": recording.name,
        "quarantined": _is_held(chosen) if chosen else any(one.state == "quarantined" for one in findings),
        "findings": [{"code": one.code, "message": one.message} for one in findings],
        "metadata": dict(recording.metadata),
        "labels": dict(Counter(one.label for one in recording.annotations)),
        "streams": [_stream(header, spans, keys) for header, spans in streams.values()],
        "window": _window(chosen) if chosen else None,
    }


def _is_held(window: Window) -> bool:
    return bool(window.marks) or is_forged(window)


def _window_at(windows: list[Window], at: float | datetime) -> Window:
    if isinstance(at, datetime):
        return _window_dated(windows, at)
    for window in windows:
        if round(window.start_s, 6) <= at < round(window.stop_s, 6):  # as `check` prints them
            return window
    end_s = max(window.stop_s for window in windows)
    if 0 <= at < round(end_s, 6):
        raise ValueError(f"no readable window holds {at:g} s: it was lost or altered, or the board was away")
    raise ValueError(f"no window holds {at:g} s: the recording runs from 0 to {end_s:.2f} s")


def _window_dated(windows: list[Window], at: datetime) -> Window:
    periods = [(window.utc_s, window) for window in windows if window.utc_s]
    if not periods:
        raise ValueError("nothing reliable dates this recording: give --at in seconds from its start")
    at_s = at.timestamp()
    for (start_s, stop_s), window in reversed(periods):
        if start_s <= at_s < stop_s + _JITTER_S:
            return window
    first, last = _utc(periods[0][0][0]), _utc(periods[-1][0][1])
    raise ValueError(f"no window holds {utc_text(at)}: the recording runs from {first} to {last}")


def _utc(seconds: float) -> str:
    return utc_text(datetime.fromtimestamp(seconds, UTC))


def _window(window: Window) -> dict[str, Any]:
    return {
        "sequence": window.sequence,
        "start_utc": _utc(window.utc_s[0]) if window.utc_s else None,
        "quarantined": _is_held(window),
        **window_json(window),
    }


def _stream(header: Header, windows: list[Window], keys: Sequence[bytes]) -> dict[str, Any]:
    # A sender may write NaN, which would make our output invalid JSON.
    fields = json.loads(json.dumps(header.fields), parse_constant=str)
    first, last = windows[0], windows[-1]
    device, key = _signer(header, keys)
    return {
        "stream_id": header.stream_id.hex(),
        "start_s": round(first.start_s, 6),
        "stop_s": round(last.stop_s, 6),
        "start_utc": _utc(first.utc_s[0]) if first.utc_s else None,
        "windows": len(windows),
        "tiers": dict(Counter(window.verdict.tier for window in windows)),
        "device": device,
        "key": key,
        "board": fields.get("board"),
        "boot_count": header.boot_count,
        "sensors": fields.get("sensors"),
        "setup": fields["setup"],
        "emg_uv_per_count": header.setup.emg_uv_per_count or None,
        "firmware": _firmware(header, fields.get("firmware_sha256")),
        "limits": {
            "sha256": fields.get("limits_sha256"),
            "same_as_host": _are_our_limits(header.laws_version, fields.get("limits_sha256")),
        },
        "laws_version": header.laws_version,
        "calibration": fields.get("calibration"),
        "quarantined_windows": sum(map(_is_held, windows)),
        "marks": [asdict(mark) for mark in dict.fromkeys(m for window in windows for m in window.marks)],
    }


def _are_our_limits(laws_version: int, sha256: object) -> bool:
    """A real board digests the compiled file, whose bytes also depend on the release that compiled it."""
    laws = RELEASED.get(laws_version)
    if laws is None:
        return False
    if sha256 in laws.limits_digests or any(one.limits_sha256 == sha256 for one in FlashLog().entries()):
        return True
    return laws is CURRENT and sha256 == compiled_digest("s2s/limits.py")


def _signer(header: Header, keys: Sequence[bytes]) -> tuple[str | None, dict[str, Any]]:
    store = KeyStore()
    entry = next((entry for entry in store.entries() if entry.identity == header.identity), None)
    key = store.trust(only=keys)(header.identity)
    return entry.name if entry else None, {
        "id": header.identity.hex(),
        "algorithm": header.algorithm,
        "trusted": key is not None and not key.revoked and key.algorithm == header.algorithm,
        "revoked_at": entry.revoked_at if entry else None,
    }


def _firmware(header: Header, sha256: object) -> dict[str, Any]:
    ours = (header.flash_id, header.identity.hex())
    flash = next((one for one in FlashLog().entries() if (one.flash_id, one.key_id) == ours), None)
    return {
        "sha256": sha256,
        "flash_id": header.flash_id,
        "flashed_at": flash.flashed_at if flash else None,
        "flashed_here": flash is not None and flash.firmware_sha256 == sha256,
    }
