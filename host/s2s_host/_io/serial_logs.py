"""Makes plain rows of the lines that loggers and serial monitors write. No line is added or removed."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

Tidier = Callable[[str], str]

_MONITOR_TIME = r"(\d\d:\d\d:\d\d[.:]\d{3}) -?> ?"  # as Arduino's monitor writes it, or PlatformIO's
_MONITORED = re.compile(rf"^{_MONITOR_TIME}(.*)$", re.MULTILINE)
_MONITOR_COLUMN = "monitor_time"
_LINE = re.compile(r"^.+$", re.MULTILINE)
_PAIR = re.compile(
    r"([^\W\d][^\s:=,;|]{0,40}) ?[:=] *([-+]?[\d.]+(?:e[-+]?\d+)?|nan)(?:[\s,;|]+|$)", re.IGNORECASE
)
_ONLY_LAST_SEMICOLON = re.compile(r"^[^;,]*,[^;]*; *$")


def line_tidier(lines: list[str]) -> tuple[Tidier, list[str]]:
    """A function for any block of this file's lines, and the columns' names if every line spells them."""
    last = [line for line in lines if line.strip()][-60:]

    def is_usual(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.search(line)) for line in last) > len(last)

    for names, count in Counter(tuple(_pairs(line)) for line in last).most_common(1):
        if len(names) > 1 and 2 * count > len(last):
            return partial(_LINE.sub, partial(_values, list(names))), list(names)
    if is_usual(_MONITORED):
        return partial(_MONITORED.sub, _with_time_last), []
    if is_usual(_ONLY_LAST_SEMICOLON):
        return partial(re.compile(r"; *$", re.MULTILINE).sub, ""), []
    return str, []


def _pairs(line: str) -> dict[str, str]:
    """Such as `ax:0.1,ay:0.2`, which a serial plotter takes. Empty unless the line holds nothing else."""
    monitored = _MONITORED.match(line)
    text, at, pairs = (monitored[2] if monitored else line).strip(), 0, {}
    while (pair := _PAIR.match(text, at)) and pair[1] not in pairs:
        pairs[pair[1]], at = pair[2], pair.end()
    if not pairs or at < len(text):
        return {}
    return pairs | ({_MONITOR_COLUMN: monitored[1]} if monitored else {})


def _values(names: list[str], line: re.Match[str]) -> str:
    """Any other line becomes a comment, which the reader counts as passed over."""
    pairs = _pairs(line[0])
    if pairs.keys() == set(names):
        return ",".join(pairs[name] for name in names)
    return f"# {line[0]}" if line[0].strip() else ""


def _with_time_last(line: re.Match[str]) -> str:
    """So the other columns keep their numbers, and a clock among them is preferred."""
    time, text = line[1], line[2].rstrip(" \t,;|")
    if not text:
        return ""
    delimiter = next((mark for mark in "\t;|," if mark in text), " ")
    has_number = re.search(r"(?<![^\s,;|])[-+]?[\d.]+(?![^\s,;|])", text)
    return f"{text}{delimiter}{time if has_number else _MONITOR_COLUMN}"
