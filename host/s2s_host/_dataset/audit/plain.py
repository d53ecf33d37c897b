"""An audit as plain data, for `check --json` and for certificates."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from s2s_host._dataset.model import Audit, Span
from s2s_host._tiers import TIERS


def overview(audit: Audit) -> dict[str, Any]:
    """Everything but the windows."""
    windows = audit.windows
    tiers = Counter(window.result["tier"] for window in windows)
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


def window_json(window: Span) -> dict[str, Any]:
    status = None if window.status is None else window.status.value
    times = {"start_s": round(window.start_s, 6), "stop_s": round(window.stop_s, 6)}
    return times | {"authenticity": status, "marks": [mark.number for mark in window.marks]} | window.result
