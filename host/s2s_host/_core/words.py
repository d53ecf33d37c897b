"""Numbers and header fields as messages give them."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from s2s_host._core.signals import Floats

_MOST_MOMENTS = 3
_LONGEST_FIELD = 600  # a header's fields are the sender's, and may be any size


def counted(count: int, noun: str, spec: str = "") -> str:
    return f"{count:{spec}} {noun}{'' if count == 1 else 's'}"


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


def percent(share: float) -> str:
    return f"{100 * share:.0f} %" if share >= 0.1 else f"{100 * share:.2g} %"


def duration(seconds: float) -> str:
    if seconds and seconds < 0.9995:  # or it would round to 1e+03
        return f"{1000 * seconds:.3g} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def moments(times_s: Sequence[float]) -> str:
    """The first few of these times."""
    more = len(times_s) - _MOST_MOMENTS
    shown = ", ".join(f"{time_s:.1f} s" for time_s in times_s[:_MOST_MOMENTS])
    return shown + (f" and {more} more" if more > 0 else "")


def stated(field: object, absent: str = "not stated") -> str:
    """A field of a signed header, on one line. It is the sender's text, so escape it."""
    if field is None or field == {}:
        return absent
    if isinstance(field, dict):
        text = "; ".join(f"{name}: {_flat(item)}" for name, item in field.items() if item is not None)
    else:
        text = _flat(field)
    return text if len(text) <= _LONGEST_FIELD else text[:_LONGEST_FIELD] + "..."


def spelled_out(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that are not UTF-8."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def command_line(*words: str) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _flat(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def natural_order(text: str) -> tuple[tuple[int, str], ...]:
    """A key that sorts "S2" before "S10"."""
    parts = re.split(r"([0-9]+)", text)
    return tuple(
        (len(part.lstrip("0")), part.lstrip("0")) if at % 2 else (0, part) for at, part in enumerate(parts)
    )


def when(spans: Sequence[tuple[float, float]], t: "Floats") -> str:
    """Such as "from 1.0 to 2.5 s", for spans of a recording that was sampled at the times `t`."""
    if len(spans) == 1 and spans[0][1] - spans[0][0] > 0.97 * (t[-1] - t[0]):
        return "throughout"
    more = f" and in {counted(len(spans) - _MOST_MOMENTS, 'more span')}" if spans[_MOST_MOMENTS:] else ""
    return ", ".join(f"from {start:.1f} to {stop:.1f} s" for start, stop in spans[:_MOST_MOMENTS]) + more
